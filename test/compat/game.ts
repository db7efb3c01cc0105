import { isDeepStrictEqual } from "node:util";
import { defineGame, t, type RoomModule } from "matchfleet/game";

/** One of every kind of value that a checkpoint can hold. */
function packCargo(): Record<string, unknown> {
  const buffer = Uint8Array.from({ length: 64 }, (_, at) => at).buffer;
  const shared = { name: "shared" };
  const cargo: Record<string, unknown> = {
    scalars: [null, undefined, true, -0, NaN, -Infinity, 2 ** 53, 0.1, 2n ** 70n, "é😀", "\ud800"],
    holes: Object.assign([], { 2: "third" }),
    bare: Object.assign(Object.create(null), { key: 1 }),
    awkwardKey: JSON.parse('{"__proto__": 1}'),
    map: new Map<unknown, unknown>([[shared, new Set([1, "1"])]]),
    date: new Date(1e12),
    views: [
      DataView,
      Int8Array,
      Uint8Array,
      Uint8ClampedArray,
      Int16Array,
      Uint16Array,
      Int32Array,
      Uint32Array,
      Float32Array,
      Float64Array,
      BigInt64Array,
      BigUint64Array,
    ].map(
      (View: new (buffer: ArrayBuffer, offset: number, length: number) => ArrayBufferView) =>
        new View(buffer, 8, 2),
    ),
    buffer,
    twice: [shared, shared],
  };
  cargo.itself = cargo;
  return cargo;
}

const CARGO = packCargo();

function isWhole(cargo: Record<string, unknown>): boolean {
  const [first, second] = cargo.twice as unknown[];
  const sharesBuffer = (cargo.views as ArrayBufferView[]).every(({ buffer }) => buffer === cargo.buffer);
  return first === second && sharesBuffer && cargo.itself === cargo && isDeepStrictEqual(cargo, CARGO);
}

const stepCounter: RoomModule<{ steps: number; whole: boolean }, { steps: number }> = {
  name: "step-counter",
  create: () => ({ steps: 0 }),
  afterStep(own, state) {
    state.whole &&= ++own.steps === state.steps;
  },
};

/** Counts presses, and shows in `whole` whether its state has always come back as it was saved. */
export default defineGame({
  name: "tally",
  stateVersion: 1,
  tickRate: 20,
  input: { press: t.press(), win: t.press() },
  view: { whole: t.bool(), presses: t.int(0, 1000), seats: t.collection({ team: t.int(0, 8) }) },
  events: {} as { pressed: { total: number } },
  create: () => ({
    whole: true,
    presses: 0,
    steps: 0,
    seats: new Map<number, { team: number }>(),
    cargo: packCargo(),
  }),
  modules: [stepCounter],
  // It never ends, so that every checkpoint holds a job in flight.
  jobs: { wait: () => new Promise(() => {}) },
  addSeat: (state, { id, team }) => state.seats.set(id, { team }),
  removeSeat: (state, { id }) => state.seats.delete(id),
  bot: () => ({ press: false, win: false }),
  step(state, inputs, { emit, end, seats, startJob }) {
    if (state.steps++ === 0) startJob("wait", { since: 0 });
    state.whole &&= isWhole(state.cargo);
    for (const [id, { press, win }] of inputs) {
      if (press) emit("pressed", { total: ++state.presses });
      if (win) end({ winner: seats.get(id)!.team, data: { presses: state.presses } });
    }
  },
});
