import { describe, expect } from "vitest";
import { Fleet, throughGateway, type Replica } from "./fleet.js";
import { present, releases, type Release } from "./installation.js";
import { arrivedAt, checkpointed, finish, playRound, signIn, type Player } from "./players.js";
import { eventually, freePort, test } from "./sandbox.js";

const CONFIG = {
  playlists: { squad: { teamSize: 2, botFillSeconds: 600, rules: { countdownSeconds: 0 } } },
  fleet: { settleSeconds: 0 },
  host: { moves: { spreadSeconds: 0 } },
};

/** Moves one match from a released host to a present one and back, and then does the same by crashes. */
async function playAcrossHosts(
  fleet: Fleet,
  release: Release,
  replicas: Replica[],
  players: Player[],
): Promise<void> {
  const [first, last] = [replicas[0]!, replicas.at(-1)!];
  const released = await fleet.host(release, "released", first);
  const rooms = await Promise.all(players.map(({ client }) => client.queue("squad")));
  expect(new Set(rooms.map(({ id }) => id)).size).toBe(1);
  await playRound(rooms);

  const upgraded = await fleet.host(present, "present", last);
  for (const [from, to] of [
    [released, upgraded],
    [upgraded, released],
  ] as const) {
    await last.api.call(`POST /v1/admin/hosts/${from.id}/drain`);
    await arrivedAt(to.id, rooms);
    await playRound(rooms);
    await first.api.hostBecomes(from.id, "drained");
    await first.api.call(`DELETE /v1/admin/hosts/${from.id}/drain`);
  }
  for (const { stats } of rooms)
    expect(stats).toMatchObject({ moves: 2, disconnects: 0, inputsLost: 0, rewinds: 0 });

  await checkpointed(rooms[0]!);
  await released.child.stop("SIGKILL");
  await arrivedAt(upgraded.id, rooms);
  await playRound(rooms);

  const [rolledBack] = await Promise.all([fleet.host(release, "rolled-back", last), checkpointed(rooms[0]!)]);
  await upgraded.child.stop("SIGKILL");
  await arrivedAt(rolledBack.id, rooms);
  const presses = await playRound(rooms);
  expect(presses).toBe(5 * players.length);
  for (const { stats } of rooms) expect(stats.rewinds).toBe(2);

  const result = await finish(players[0]!, rooms);
  expect(result).toMatchObject({ outcome: "finished", data: { presses } });
  for (const { client } of players)
    expect(await client.result(result.roomId)).toMatchObject({ data: { presses } });
  expect(fleet.errors).toEqual([]);
}

describe.for(releases)("beside release $name", (release) => {
  const versions = [release, present];

  for (const version of versions) {
    test.concurrent(
      `under ${version.name} replicas, both SDKs play on both hosts, by WebSocket and UDP`,
      async ({ sandbox }) => {
        const fleet = await Fleet.start(sandbox, CONFIG);
        const replica = await fleet.replica(version);
        const players = await Promise.all(
          versions.flatMap((sdk) => [signIn(sdk, replica.api, "ws"), signIn(sdk, replica.api, "udp")]),
        );
        await playAcrossHosts(fleet, release, [replica], players);
      },
    );

    test.concurrent(
      `with both replicas, led by ${version.name}, both SDKs play through both gateways`,
      async ({ sandbox }) => {
        const fleet = await Fleet.start(sandbox, CONFIG);
        const other = version === present ? release : present;
        const replicas: Replica[] = [];
        // Each replica has a gateway of the other version.
        for (const [ofReplica, ofGateway] of [
          [version, other],
          [other, version],
        ] as const) {
          const port = await freePort();
          const replica = await fleet.replica(ofReplica, throughGateway(port));
          await fleet.gateway(ofGateway, port, replica);
          replicas.push(replica);
          await eventually(async () =>
            expect(await (await replicas[0]!.api.send("GET /metrics")).text()).toMatch(
              /^matchfleet_leader 1$/m,
            ),
          );
        }
        const players = await Promise.all(
          versions.flatMap((sdk) => replicas.map(({ api }) => signIn(sdk, api))),
        );
        await playAcrossHosts(fleet, release, replicas, players);
      },
    );
  }

  test.concurrent(
    "a room's state is refused with the cause, until host and replica are both present",
    async ({ sandbox }) => {
      const fleet = await Fleet.start(sandbox, { ...CONFIG, playlists: { solo: { teams: 1 } } });
      const [older, linked, asked] = await Promise.all([
        fleet.replica(release),
        fleet.replica(present),
        fleet.replica(present),
      ]);
      let host = await fleet.host(release, "released", linked);
      const room = await (await signIn(present, asked.api)).client.queue("solo");
      const read = () => asked.api.call(`GET /v1/admin/rooms/${room.id}/state`);
      const moveBehind = async (replica: Replica, id: string): Promise<void> => {
        const next = await fleet.host(present, id, replica);
        await asked.api.call(`POST /v1/admin/hosts/${host.id}/drain`);
        await arrivedAt((host = next).id, [room]);
      };
      await expect(read()).rejects.toThrow(/released runs an older Matchfleet/);
      await moveBehind(older, "behind-older");
      await expect(read()).rejects.toThrow(/linked to an older replica/);
      await moveBehind(linked, "present");
      expect(await read()).toMatchObject({ hostId: "present", value: { seats: { size: 1 } } });
      expect(fleet.errors).toEqual([]);
    },
  );
});
