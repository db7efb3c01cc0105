import { defineGame, t } from "matchfleet/game";

/** Which fault this build has, if any. */
const flaw = process.env.LEDGER_FLAW;
const TICK_RATE = 20;
/** About a tenth of a millisecond for each step. */
const WORK = flaw === "slow" ? 500_000 : 50_000;
const count = t.int(0, 1_000_000);

/** Players buy, and a job bills each purchase and prints its key. The hosts of the cluster tests run it from /tmp. */
export default defineGame({
  name: "ledger",
  stateVersion: flaw === "late" ? 2 : 1,
  upgrade: (saved) => ({ ...saved, age: 0 }),
  tickRate: TICK_RATE,
  input: { x: t.int(-1, 1), rare: t.press() },
  view: { wallets: t.collection({ bought: count, billed: count }) },
  commands: { buy: {} },
  replies: { buy: { bought: count } },

  create: () => ({ wallets: new Map(), noise: 1, ...(flaw === "shape" && { perks: [] }) }),
  addSeat(state, seat) {
    state.wallets.set(seat.id, { bought: 0, billed: 0 });
  },
  removeSeat() {},
  onCommand: {
    buy(state, seat, _args, { startJob }) {
      const bought = ++state.wallets.get(seat.id).bought;
      startJob("bill", { seat: seat.id, bought });
      return { bought };
    },
  },
  jobs: {
    bill: async ({ seat, bought }, { key }) => (console.log("bill %s %d/%d", key, seat, bought), null),
  },
  onJob(state, { args }) {
    state.wallets.get(args.seat).billed++;
  },

  step(state, inputs) {
    let { noise } = state;
    for (let turn = 0; turn < WORK; turn++) noise = (Math.imul(noise, 1_103_515_245) + 12_345) | 0;
    state.noise = noise;
    if (!flaw) return;
    state.age = (state.age ?? 0) + 1;
    if (flaw === "late" && state.age > 10 * TICK_RATE) throw new Error("the tenth second");
    if (flaw === "rare" && [...inputs.values()].some(({ rare }) => rare)) throw new Error("a rare input");
    if (flaw === "shape") state.perks.length = 0;
    if (flaw === "hang") while (state.age > 5 * TICK_RATE) state.noise++;
  },
});
