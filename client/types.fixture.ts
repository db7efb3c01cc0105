import { defineGame, t } from "../protocol/index.js";
import { Matchfleet, type MatchfleetError, type Room } from "./index.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function check<_Holds extends true>(): void;

const game = defineGame({
  name: "typed",
  stateVersion: 1,
  tickRate: 30,
  input: { x: t.int(-1, 1), fire: t.press(), weapon: t.choice("gun", "mine") },
  view: { open: t.bool(), ships: t.collection({ x: t.fixed(0, 1, 0.1) }) },
  events: {} as { hit: { seat: number }; said: string },
  create: () => ({ open: true, secret: 1, ships: new Map<number, { x: number }>() }),
  addSeat() {},
  removeSeat() {},
  step() {},
});

const room = await new Matchfleet({ url: "http://fleet", game }).queue("duel");

check<Same<Parameters<typeof room.setInput>[0], { x?: number; fire?: boolean; weapon?: "gun" | "mine" }>>();
check<Same<keyof typeof room.view, "open" | "ships">>();
check<Same<ReturnType<typeof room.view.ships.get>, { readonly x: number } | undefined>>();
room.on("event", (event) => {
  check<Same<typeof event.name, "hit" | "said">>();
  if (event.name === "hit") check<Same<typeof event.data, { seat: number }>>();
  else check<Same<typeof event.data, string>>();
});
room.on("closed", (error) => check<Same<typeof error, MatchfleetError | null>>());
export const anyRoom: Room = room;

const shop = defineGame({
  name: "shop",
  stateVersion: 1,
  tickRate: 30,
  input: {},
  view: { cart: t.list(t.object({ name: t.text(9) }), 4) },
  commands: { buy: { item: t.choice("ore", "ice"), note: t.optional(t.text(9)) }, pay: {} },
  replies: { pay: { change: t.int(0, 9) } },
  events: { sold: { items: t.list(t.text(9), 4) } },
  create: () => ({ cart: [] }),
  addSeat() {},
  removeSeat() {},
  step() {},
  onCommand: {
    buy: (state, _seat, { item }, { refuse }) =>
      item === "ice" ? refuse("melted") : { count: state.cart.push({ name: item }) },
    pay: () => ({ change: 1 }),
  },
});

const till = await new Matchfleet({ url: "http://fleet", game: shop }).queue("duel");
const [bought, paid] = [await till.call("buy", { item: "ore" }), await till.call("pay")];
check<Same<typeof bought, { count: number }>>();
check<Same<typeof paid, { change: number }>>();
check<Same<typeof till.view.cart, readonly { readonly name: string }[]>>();
till.on("event", ({ data }) => check<Same<typeof data, { items: string[] }>>());
export const anyTill: Room = till;
