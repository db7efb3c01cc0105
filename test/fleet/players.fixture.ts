import { expect, onTestFinished } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { SimPlayer } from "../simulator/sim-player.js";

const KEY = "the-operator-key";

/** The real routes in front of a simulated fleet, whose game shows its seats. Players' ids begin with `user-`. */
export async function openFleet(playlists, options = {}) {
  const seatsByRoom = new Map();
  const added = [];
  const game = {
    ...walkers,
    addSeat(state, seat, context) {
      added.push(structuredClone(seat));
      walkers.addSeat(state, seat, context);
    },
    step(state, inputs, context) {
      seatsByRoom.set(context.room.id, context.seats);
      walkers.step(state, inputs, context);
    },
  };
  const fleet = new SimFleet({ game, settings: { playlists }, ...options });
  fleet.addHost();
  const api = await createApi(fleet.replicas[0].replica, { adminKey: KEY, guests: true });
  onTestFinished(() => api.close());
  onTestFinished(() => expect(fleet.errors).toEqual([]));
  await api.ready();
  await fleet.settled();

  async function call(token, method, url, body?, headers = {}) {
    let answer;
    void api
      .inject({ method, url, body, headers: { authorization: `Bearer ${token}`, ...headers } })
      .then((response) => (answer = response));
    await fleet.until(`${method} ${url} is answered`, () => answer, 40_000, 2);
    return answer.body && answer.json();
  }

  /** Resolves once the player is in the room that `find` gives, and the game has stepped with them. */
  async function enter(name, find = (client) => client.rejoin(), isSeated = seatOf) {
    const player = new SimPlayer(fleet, `user-${name}`, walkers).enter(find);
    await fleet.until(`${name} plays`, () => player.error ?? (player.isPlaying && isSeated(player)));
    if (player.error) throw player.error;
    return player;
  }
  const seatsIn = (roomId) => [...(seatsByRoom.get(roomId)?.values() ?? [])];
  const seatOf = ({ name, room }) => seatsIn(room.id).find(({ playerId }) => playerId === name);

  return {
    fleet,
    added,
    enter,
    seatOf,
    /** So that `seatOf` shows only what a later step finds. */
    forgetSeats: () => seatsByRoom.clear(),
    backend: call.bind(null, KEY),
    /** The simulator's token is the player as JSON. */
    as: (name, claims?) => call.bind(null, JSON.stringify({ id: `user-${name}`, name, claims })),
  };
}
