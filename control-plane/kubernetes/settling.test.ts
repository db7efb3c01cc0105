import fc from "fast-check";
import { expect, test } from "vitest";
import { withDefaults } from "../../runtime/settings.js";
import { ControlPlaneSettings } from "../core/settings.js";
import { FleetModel } from "./fleet-model.fixture.js";

const between = (min, max) => fc.integer({ min, max });
const PACK_SECONDS = 5;

const setups = fc.record({
  minHosts: between(0, 3),
  headroomPercent: fc.constantFrom(1, 50, 100, 250),
  packRooms: fc.boolean(),
  maxConcurrentDrains: between(1, 3),
  largeLoad: between(1, 4),
  capacity: between(4, 12),
  spares: between(1, 3),
  maxHosts: fc.constantFrom(3, 6, 1000),
  lagSteps: between(0, 3),
  nodes: between(1, 4),
  takeoverReserve: fc.boolean(),
});

const HAPPENINGS = {
  queueSmall: (model, count) => model.waiting.push(...Array(count).fill(1)),
  queueLarge: (model, count) => model.waiting.push(...Array(count).fill(model.settings.playlists.large.load)),
  finish: (model, count) => model.hosts.forEach((host) => host.rooms.splice(0, count)),
  deploy: (model, count) => (model.template = count % 3),
  breakImage: (model) => (model.template = model.brokenTemplate),
  annotate: (model, count) =>
    Object.assign(model.hosts[count % model.hosts.length] ?? {}, { trigger: "annotation" }),
  unannotate: (model) => model.hosts.forEach((host) => (host.trigger = null)),
};
const happenings = fc.array(
  fc.tuple(fc.constantFrom(...Object.keys(HAPPENINGS)), between(1, 12), between(0, 8)),
  {
    maxLength: 12,
  },
);

/** Returns whether the plans came to do nothing for longer than any of their waits. */
function settles(model) {
  for (let [steps, quiet] = [0, 0]; steps < 500; steps++) {
    const { changes } = model;
    model.step();
    quiet = model.changes === changes ? quiet + 1 : 0;
    if (quiet > 3 * PACK_SECONDS) return true;
  }
  return false;
}

test("the plans settle, keep minHosts, finish every drain that can finish, and never let a busy host go", () => {
  const property = fc.property(setups, happenings, (setup, script) => {
    const {
      minHosts,
      headroomPercent,
      packRooms,
      takeoverReserve,
      maxConcurrentDrains,
      largeLoad,
      ...shape
    } = setup;
    const settings = withDefaults(ControlPlaneSettings, {
      playlists: { small: {}, large: { load: largeLoad } },
      fleet: { maxConcurrentDrains },
      kubernetes: {
        minHosts,
        headroomPercent,
        packRooms,
        takeoverReserve,
        giveBackAfterSeconds: 2,
        packAfterSeconds: PACK_SECONDS,
      },
    });
    const model = new FleetModel(settings, shape);
    for (const [what, count, steps] of script) {
      HAPPENINGS[what](model, count);
      for (let step = 0; step < steps; step++) model.step();
    }
    const matches = model.rooms.length + model.waiting.length;
    expect(settles(model)).toBe(true);
    expect(model.rooms.length + model.waiting.length).toBe(matches);

    const staying = model.hosts.filter(({ duty, drain }) => duty === "allocated" && !drain);
    const pool = model.hosts.filter(
      ({ state, template }) => state === "Ready" && template === model.template,
    );
    if (pool.length === 0) return;
    expect(staying.length).toBeGreaterThanOrEqual(minHosts);
    expect(model.waiting).toEqual([]);
    expect(model.hosts.filter(({ drain }) => drain)).toEqual([]);
    expect(model.rollout).toMatchObject({ outdatedHosts: 0, shortage: null });
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});

test("under load there comes to be room for any node's rooms, a deploy ends, and the room is given back after", () => {
  const shapes = fc.record({
    capacity: between(4, 12),
    spares: between(1, 3),
    lagSteps: between(0, 3),
    nodes: between(1, 4),
  });
  const property = fc.property(shapes, between(1, 40), (shape, rooms) => {
    const settings = withDefaults(ControlPlaneSettings, {
      kubernetes: { giveBackAfterSeconds: 2, packAfterSeconds: PACK_SECONDS },
    });
    const model = new FleetModel(settings, { ...shape, maxHosts: 1000 });
    const allocated = () => model.hosts.filter(({ duty }) => duty === "allocated");
    const placeOf = ({ id, node }) => (shape.nodes > 1 ? node : id);
    for (const happening of [HAPPENINGS.queueSmall, () => model.template++]) {
      happening(model, rooms);
      expect(settles(model)).toBe(true);
      expect(model.rollout).toMatchObject({ outdatedHosts: 0, shortage: null });
      for (const lost of allocated().map(placeOf)) {
        const left = allocated().filter((host) => placeOf(host) !== lost);
        // The controller cannot choose where Agones starts a spare.
        const couldGrow = model.hosts.some((host) => host.state === "Ready" && placeOf(host) !== lost);
        expect(left.length * shape.capacity >= rooms || !couldGrow).toBe(true);
      }
      expect(allocated().length).toBeLessThanOrEqual(2 * Math.ceil(rooms / shape.capacity));
    }
    HAPPENINGS.finish(model, rooms);
    expect([settles(model), allocated().length]).toEqual([true, 2]);
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});
