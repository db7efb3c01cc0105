import { afterEach, expect, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import game from "../../examples/arena/game.js";
import { Processes } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";

const DEADLINE = { timeout: 30_000 };
const CONFIG = `
playlists:
  pairs: { teamSize: 2, rated: true, readyCheckSeconds: 60, rules: { countdownSeconds: 0, onLeave: abandon, onEmptyTeam: forfeit } }
`;

const processes = new Processes();
afterEach(() => processes.stopAll());

const next = (emitter, name) => new Promise((resolve) => emitter.on(name, resolve));

test("the SDK takes a party through a ready check, a rated match, and a private one that changes no rating", async () => {
  const config = `${scratchFolder({ "matchfleet.yaml": CONFIG })}/matchfleet.yaml`;
  const { url } = await processes.dev({ args: ["--hosts", "1", "--config", config] });
  const [ann, bob, cy, dee, eve] = Array.from({ length: 5 }, () => new Matchfleet({ url, game }));
  const [{ playerId }] = await Promise.all(
    [ann, bob, cy, dee, eve].map((each) => each.signInAsGuest("Pilot")),
  );
  const led = await ann.createLobby({ playlist: "pairs" });
  const party = [led, await bob.joinLobby(led.view.code)];
  for (const lobby of party) {
    lobby.on("ticket", ({ readyCheck }) => readyCheck?.accepted === false && void lobby.accept());
  }
  await party[1].choose({ ready: true });

  const attributes = { map: "rocks" };
  const elsewhere = new AbortController();
  const apart = eve.queue("pairs", { attributes: { map: "ice" }, signal: elsewhere.signal });
  await led.queue({ attributes });
  const asked = [];
  const onReadyCheck = (check, accept) => asked.push(check) && accept();
  const [ours, mate, ...theirs] = await Promise.all([
    ...party.map((lobby) => next(lobby, "room")),
    cy.queue("pairs", { attributes, onReadyCheck }),
    dee.queue("pairs", { attributes }),
  ]);
  expect([asked.length, mate.id, mate.team]).toEqual([1, ours.id, ours.team]);
  elsewhere.abort();
  await expect(apart).rejects.toMatchObject({ code: "ticket_cancelled" });

  await expect.poll(() => ours.roster.phase, DEADLINE).toBe("playing");
  await Promise.all([next(ours, "ended"), ...theirs.map((room) => room.leave())]);
  const { before, after } = (await ann.result(ours.id)).ratings.find((each) => each.playerId === playerId);
  expect(after).toBeGreaterThan(before);
  await expect.poll(() => party.map(({ view }) => view.state), DEADLINE).toEqual(["open", "open"]);

  await party[1].choose({ ready: true });
  const starting = Promise.all(party.map((lobby) => next(lobby, "room")));
  await led.start();
  const [own, rival] = await starting;
  await expect.poll(() => own.roster.phase, DEADLINE).toBe("playing");
  await Promise.all([own, rival].map((room) => room.leave()));
  await expect.poll(() => ann.result(own.id), DEADLINE).not.toHaveProperty("ratings");
  expect(await ann.ratings()).toMatchObject([{ playlist: "pairs", rating: after, matches: 1 }]);

  await led.leave();
  await expect.poll(() => party[1].view.members, DEADLINE).toHaveLength(1);
  expect([await ann.currentLobby(), await bob.currentLobby()]).toEqual([null, party[1]]);
  await party[1].leave();
});
