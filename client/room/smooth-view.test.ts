import { describe, expect, test } from "vitest";
import { blend } from "../../protocol/blend.js";
import { t } from "../../protocol/fields.js";
import { Interpolator } from "./interpolator.js";
import { Predictor } from "./predictor.js";

const schema = {
  ships: t.collection({
    x: t.fixed(-1000, 1000, 0.1, { snapAbove: 100 }),
    heading: t.fixed(0, 360, 1, { period: 360 }),
    health: t.int(0, 5),
  }),
};
const viewOf = (...ships) => ({
  ships: new Map(ships.map((ship, id) => [id, { x: 0, heading: 0, health: 5, ...ship }])),
});

describe("interpolation", () => {
  const start = () => new Interpolator({ tickRate: 10, view: schema });

  function halfway(before, after) {
    const interpolator = start();
    interpolator.add(100, before);
    interpolator.advance(0);
    interpolator.add(102, after);
    return interpolator.advance(100).ships;
  }

  test("a fixed number glides, an angle takes the short way, and a whole number steps", () => {
    const ship = halfway(viewOf({ heading: 350 }), viewOf({ x: 20, heading: 10, health: 1 })).get(0);
    expect(ship).toEqual({ x: expect.closeTo(10, 1), heading: expect.closeTo(0, 0), health: 1 });
  });

  test("a jump and a new entity are shown where they land", () => {
    const ships = halfway(viewOf({}), viewOf({ x: -500 }, { x: 7 }));
    expect([...ships.values()].map(({ x }) => x)).toEqual([-500, 7]);
  });

  test("it waits at the last snapshot, and follows a room that went back", () => {
    const interpolator = start();
    interpolator.add(100, viewOf({}));
    interpolator.advance(0);
    interpolator.add(102, viewOf({ x: 20 }));
    expect(interpolator.advance(5000).ships.get(0).x).toBe(20);
    interpolator.add(70, viewOf({ x: -30 }));
    expect(interpolator.advance(10).ships.get(0).x).toBe(-30);
  });

  test("it works off the delay that a burst of snapshots leaves", () => {
    const interpolator = start();
    let behind;
    for (let tick = 0; tick < 400; tick++) {
      interpolator.add(tick, viewOf({ x: tick }));
      if (tick >= 20) behind = tick - interpolator.advance(100).ships.get(0).x;
    }
    expect(behind).toBeLessThan(1);
  });
});

describe("prediction", () => {
  const RIGHT = Int32Array.of(10);

  /** Ship 0 is the player's, who has sent two inputs to the right and then let go. */
  function start() {
    const predictor = new Predictor(schema, (view, input = Int32Array.of(0)) => ({
      ships: { 0: { x: view.ships.get(0).x + input[0] }, 9: { x: 1 } },
    }));
    predictor.reconcile(viewOf({}, {}), [RIGHT]);
    predictor.apply(RIGHT);
    const draw = (passedMs) => {
      const view = viewOf({ x: -1 }, { x: -1 });
      predictor.drawInto(view, 0, passedMs);
      return [...view.ships.values()].map(({ x }) => x);
    };
    return { predictor, draw };
  }

  test("inputs that the host has yet to apply are replayed, on the player's own entities alone", () => {
    const { predictor, draw } = start();
    expect(draw(0)).toEqual([20, -1]);
    const snapshot = viewOf({ x: 10 }, { x: 50 });
    predictor.reconcile(snapshot, [RIGHT]);
    expect([draw(0), predictor.corrections]).toEqual([[20, -1], 0]);
    expect(snapshot).toEqual(viewOf({ x: 10 }, { x: 50 }));
  });

  test("a correction is counted once, and fades in", () => {
    const { predictor, draw } = start();
    predictor.reconcile(viewOf({ x: 40 }), [RIGHT]);
    expect(draw(0)[0]).toBe(20);
    expect(draw(100)[0]).toBeCloseTo(50 - 30 / Math.E);
    predictor.reconcile(viewOf({ x: 50 }), []);
    expect(draw(0)[0]).toBeCloseTo(50 - 30 / Math.E);
    expect([draw(2000)[0], predictor.corrections]).toEqual([expect.closeTo(50), 1]);
  });

  test("a correction beyond snapAbove is shown at once", () => {
    const { predictor, draw } = start();
    predictor.reconcile(viewOf({ x: 500 }), []);
    expect(draw(0)[0]).toBe(500);
  });
});

describe("nested fields", () => {
  const at = t.object({ x: t.float({ snapAbove: 100 }), turn: t.float({ period: 360 }) });
  const nested = {
    wind: t.optional(t.float()),
    ships: t.collection({
      at,
      trail: t.list(t.fixed(0, 99, 1), 4),
      aim: t.optional(at),
      name: t.text(9),
      fuel: t.float(),
    }),
  };
  const ship = { at: { x: 0, turn: 0 }, trail: [0, 10], aim: null, name: "old", fuel: 7 };
  const viewWith = (changes = {}, wind = null) => ({ wind, ships: new Map([[0, { ...ship, ...changes }]]) });

  test.each([
    ["an object's numbers glide", { at: { x: 10, turn: 340 } }, { at: { x: 5, turn: 350 } }],
    ["a jump is shown at once", { at: { x: 101, turn: 0 } }, {}],
    ["a list of the same length glides", { trail: [10, 30] }, { trail: [5, 20] }],
    ["a list of another length is the newer one", { trail: [10, 30, 50] }, {}],
    ["a value that has just come is shown where it is", { aim: { x: 10, turn: 10 } }, {}],
    ["a text is the newer one", { name: "new" }, {}],
  ])("%s", (_, changes, drawn) => {
    expect(blend(nested, viewWith(), viewWith(changes), 0.5)).toEqual(viewWith({ ...changes, ...drawn }));
  });

  test("an optional number glides while it is there", () => {
    const halfway = (from, to) => blend(nested, viewWith({}, from), viewWith({}, to), 0.5).wind;
    expect([halfway(0, 4), halfway(null, 4), halfway(4, null)]).toEqual([2, 4, null]);
  });

  test("a drawn view shares nothing with its snapshot", () => {
    const interpolator = new Interpolator({ tickRate: 10, view: nested });
    interpolator.add(1, structuredClone(viewWith()));
    const drawn = interpolator.advance(0).ships.get(0);
    drawn.at.x = drawn.trail.push(1);
    expect(interpolator.advance(0)).toEqual(viewWith());
  });

  /** Each input moves the ship and its trail by 10. One is under way. */
  function predicting(predictOthers = () => ({})) {
    const predictor = new Predictor(nested, (view, [by] = [0]) => {
      const { at: place, trail } = view.ships.get(0);
      const moved = { at: { ...place, x: place.x + by }, trail: trail.map((x) => x + by) };
      return { ships: { 0: { ...moved, ...predictOthers() } } };
    });
    predictor.reconcile(viewWith(), [Int32Array.of(10)]);
    const draw = (passedMs) => {
      const view = viewWith();
      predictor.drawInto(view, 0, passedMs);
      return view.ships.get(0);
    };
    return { predictor, draw };
  }

  test("corrections inside objects and lists fade", () => {
    const { predictor, draw } = predicting();
    predictor.reconcile(viewWith({ at: { x: 40, turn: 0 }, trail: [10, 50] }), []);
    expect(draw(0)).toMatchObject({ at: { x: 10 }, trail: [10, 20] });
    const faded = (to) => expect.closeTo(to - 30 / Math.E);
    expect(draw(100)).toMatchObject({ at: { x: faded(40) }, trail: [10, faded(50)] });
    predictor.reconcile(viewWith({ at: { x: 40, turn: 0 }, trail: [1, 2, 3] }), []);
    expect(draw(0)).toMatchObject({ at: { x: faded(40) }, trail: [1, 2, 3] });
    expect(predictor.corrections).toBe(1);
  });

  test("a float's rounding is no correction", () => {
    const { predictor } = predicting();
    predictor.reconcile(viewWith({ at: { x: Math.fround(10.000001), turn: 0 }, trail: [10, 20] }), []);
    expect(predictor.corrections).toBe(0);
  });

  test("a field that is predicted only now and then starts with no correction", () => {
    let others = {};
    const { predictor, draw } = predicting(() => others);
    predictor.reconcile(viewWith(), []);
    others = { fuel: 7 };
    expect(draw(0).fuel).toBe(7);
  });
});
