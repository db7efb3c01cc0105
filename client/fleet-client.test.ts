import { beforeEach, describe, expect, test } from "vitest";
import { viewVersionOf } from "../protocol/codec/index.js";
import { sleep } from "../protocol/clock.js";
import {
  assignment,
  event,
  game,
  listenTo,
  NEVER,
  problem,
  ScriptedFleet,
} from "./scripted-fleet.fixture.js";

let fleet;
beforeEach(() => {
  fleet = new ScriptedFleet();
});

const searching = () => ({ body: { id: "t1", status: "searching" } });
async function outcomeOf(promise, withinMs = 0) {
  const outcome = promise.catch((error) => error);
  await fleet.clock.advance(withinMs);
  return outcome;
}

describe("signing in", () => {
  test("a guest outlives a refresh", async () => {
    expect(await outcomeOf(fleet.client().queue("duel"))).toMatchObject({ code: "not_signed_in" });
    expect(await fleet.client().signInAsGuest("Ada")).toEqual({ playerId: "p1", token: "guest" });
    expect(fleet.client().signedIn).toBe(true);
  });

  test("a guest whom the fleet no longer knows is forgotten", async () => {
    const client = await fleet.signedIn();
    fleet.routes["GET /v1/me/room"] = () => problem(401, "unauthorized");
    expect(await client.rejoin()).toBeNull();
    expect([client.signedIn, fleet.stored.size]).toEqual([false, 0]);
  });

  test("a guest who gives another name shows their token, and keeps their seat", async () => {
    const tokenOf = (name) => `h.${Buffer.from(JSON.stringify({ name })).toString("base64url")}.s`;
    fleet.routes["POST /v1/guests"] = ({ body }) => ({ body: { playerId: "p1", token: tokenOf(body.name) } });
    await fleet.playing();
    await fleet.client().signInAsGuest("Zoë");
    void fleet.client().rejoin();
    expect(fleet.socket.open().hello.resume).toBe("resume-a");
    await fleet.client().signInAsGuest("Zoë");
    expect(fleet.callsTo("POST /v1/guests").map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      `Bearer ${tokenOf("Ada")}`,
      undefined,
    ]);
  });

  test("a double click makes one guest", async () => {
    const client = fleet.client();
    await Promise.all([client.signInAsGuest("Ada"), client.signInAsGuest("Ada")]);
    expect(fleet.calls).toHaveLength(1);
  });

  test("storage that throws or is garbled counts as empty", async () => {
    const broken = () => {
      throw new Error("quota");
    };
    const client = fleet.client({ storage: { getItem: () => "{", setItem: broken, removeItem: broken } });
    expect(client.signedIn).toBe(false);
    await client.signInAsGuest("Ada");
    expect(client.signedIn).toBe(true);
  });

  test("a bad url is refused at once", () => {
    expect(() => fleet.client({ url: "localhost:7700" })).toThrow("url must start with http");
  });
});

describe("REST calls", () => {
  test("a hang, a 429 and a proxy's 503 are retried, after Retry-After", async () => {
    const answers = [NEVER, () => problem(429, "rate_limited", "3"), () => ({ status: 503 })];
    const succeed = fleet.routes["POST /v1/guests"];
    fleet.routes["POST /v1/guests"] = () => (answers.shift() ?? succeed)();
    const guest = fleet.client().signInAsGuest("Ada");
    await fleet.clock.advance(8000);
    expect(fleet.calls).toHaveLength(2);
    expect(await outcomeOf(guest, 2000)).toMatchObject({ playerId: "p1" });
  });

  test("retries are bounded, and a refusal is not retried", async () => {
    fleet.routes = {};
    expect(await outcomeOf(fleet.client().signInAsGuest("Ada"), 15_000)).toMatchObject({
      code: "network",
      message: "POST http://fleet/v1/guests failed: unreachable",
    });
    fleet.routes["POST /v1/tickets"] = () => problem(409, "outdated_client");
    expect(await outcomeOf(fleet.client({ token: "jwt" }).queue("duel"))).toMatchObject({
      code: "outdated_client",
    });
  });
});

describe("queueing", () => {
  test("it polls, reports progress, and resolves after the first snapshot", async () => {
    const matched = fleet.routes["POST /v1/tickets"];
    const polls = [searching, matched];
    fleet.routes["POST /v1/tickets"] = searching;
    fleet.routes["GET /v1/tickets/t1"] = () => sleep(fleet.clock, 1000).then(polls.shift());
    const progress = [];
    const joining = (await fleet.signedIn()).queue("duel", {
      onProgress: ({ status }) => progress.push(status),
    });
    await fleet.clock.advance(2000);
    fleet.socket.open().welcome({ tick: 9 });

    const viewVersion = viewVersionOf(game);
    expect(await joining).toMatchObject({
      id: "r1",
      hostId: "a",
      seat: 3,
      team: 1,
      tick: 9,
      status: "connected",
    });
    expect(progress).toEqual(["searching", "searching", "matched"]);
    expect(fleet.callsTo("POST /v1/tickets")[0]).toMatchObject({
      body: { playlist: "duel", viewVersion },
      headers: { authorization: "Bearer guest" },
    });
    expect(fleet.socket.hello).toEqual({
      type: "hello",
      token: "for-a",
      viewVersion,
      acks: true,
      holds: true,
      tick: 0,
    });
  });

  test.each([
    [{}, "?wait=1"],
    [{ onProgress() {} }, ""],
    [{ signal: new AbortController().signal }, ""],
  ])("the first request waits only if nobody listens or can abort (%#)", async (options, query) => {
    fleet.routes["POST /v1/tickets"] = () => ({ body: { id: "t1", status: "expired" } });
    await outcomeOf((await fleet.signedIn()).queue("duel", options));
    expect(fleet.callsTo("POST /v1/tickets")).toMatchObject([{ query }]);
  });

  test("cancelSearch withdraws the ticket of a request that still waits", async () => {
    fleet.routes["POST /v1/tickets"] = () => sleep(fleet.clock, 1000).then(searching);
    fleet.routes["GET /v1/me/ticket"] = searching;
    fleet.routes["DELETE /v1/tickets/t1"] = () => ({ status: 204 });
    const client = await fleet.signedIn();
    const joining = client.queue("duel");
    await fleet.clock.advance(100);
    const cancelling = client.cancelSearch();
    await fleet.clock.advance(100);
    expect(fleet.callsTo("DELETE /v1/tickets/t1")).toHaveLength(1);
    expect(await outcomeOf(joining, 1000)).toMatchObject({ code: "ticket_cancelled" });
    await cancelling;
  });

  test("an expired ticket rejects", async () => {
    fleet.routes["POST /v1/tickets"] = searching;
    fleet.routes["GET /v1/tickets/t1"] = () => ({ body: { id: "t1", status: "expired" } });
    expect(await outcomeOf((await fleet.signedIn()).queue("duel"))).toMatchObject({ code: "ticket_expired" });
  });

  test.each([
    [{ status: 204 }, 0],
    [problem(409, "already_matched"), 1],
  ])("an abort withdraws the ticket, or gives up the seat (%#)", async (answer, seatsGivenUp) => {
    fleet.routes["POST /v1/tickets"] = searching;
    fleet.routes["GET /v1/tickets/t1"] = NEVER;
    fleet.routes["DELETE /v1/tickets/t1"] = () => answer;
    const abort = new AbortController();
    fleet.clock.after(100, () => abort.abort());
    const joining = (await fleet.signedIn()).queue("duel", { signal: abort.signal });
    expect(await outcomeOf(joining, 100)).toMatchObject({ code: "ticket_cancelled" });
    expect(fleet.callsTo("DELETE /v1/tickets/t1")).toHaveLength(1);
    expect(fleet.callsTo("DELETE /v1/me/room")).toHaveLength(seatsGivenUp);
  });

  test("an abort ends the retries of a search that never began", async () => {
    const client = await fleet.signedIn();
    fleet.routes = {};
    const abort = new AbortController();
    fleet.clock.after(100, () => abort.abort());
    expect(await outcomeOf(client.queue("duel", { signal: abort.signal }), 100)).toMatchObject({
      code: "ticket_cancelled",
    });
  });

  test("a control plane that cannot find searches has none", async () => {
    const client = await fleet.signedIn();
    fleet.routes["GET /v1/me/ticket"] = () => problem(404, "not_found");
    expect([await client.findSearch(), await client.resumeSearch(), await client.cancelSearch()]).toEqual([
      null,
      null,
      undefined,
    ]);
  });

  test("an abort while the socket opens gives up the seat", async () => {
    const abort = new AbortController();
    fleet.clock.after(100, () => abort.abort());
    const joining = (await fleet.signedIn()).queue("duel", { signal: abort.signal });
    expect(await outcomeOf(joining, 100)).toMatchObject({ code: "ticket_cancelled" });
    expect(fleet.socket.closed).toBe(true);
    expect(fleet.callsTo("DELETE /v1/me/room")).toHaveLength(1);
  });

  test("queueing straight after a match waits for the seat to be freed", async () => {
    const { client, socket } = await fleet.playing();
    socket.say({ type: "ended", outcome: "finished", winner: 0, data: null });
    const answers = [() => problem(409, "already_in_room"), fleet.routes["POST /v1/tickets"]];
    fleet.routes["POST /v1/tickets"] = () => answers.shift()();
    const joining = client.queue("duel");
    await fleet.clock.advance(250);
    fleet.socket.open().welcome();
    expect((await joining).status).toBe("connected");
  });
});

describe("after a refresh", () => {
  test("it resumes without the control plane, from its cursor and the host's ack", async () => {
    const { socket } = await fleet.playing();
    socket.say(event(1), event(2));
    fleet.routes = {};
    const joining = fleet.client().rejoin();
    const again = fleet.socket.open();
    expect(again.hello).toMatchObject({ resume: "resume-a", cursor: { event: 2, timeline: 1 } });
    again.welcome({ ack: 40, applied: 39, event: 1 }, event(2), event(3));
    const heard = listenTo(await joining);
    await fleet.clock.advance(50);
    expect(heard.event.map(({ seq }) => seq)).toEqual([3]);
    expect(again.inputs.map(({ seq }) => seq)).toEqual([41]);
  });

  test("with nothing saved it asks the control plane", async () => {
    const client = await fleet.signedIn();
    fleet.routes["GET /v1/me/room"] = () => problem(404, "no_room");
    expect(await client.rejoin()).toBeNull();
    fleet.routes["GET /v1/me/room"] = () => ({ body: { roomId: "r1" } });
    fleet.routes["POST /v1/me/rejoin"] = () => assignment("b");
    const joining = client.rejoin();
    await fleet.clock.advance(0);
    fleet.socket.open().welcome();
    expect((await joining).hostId).toBe("b");
    expect(await client.rejoin()).toBe(await joining);
  });

  test("a seat that is gone gives null", async () => {
    await fleet.playing();
    fleet.routes["GET /v1/me/room"] = () => problem(404, "no_room");
    const joining = fleet.client().rejoin();
    fleet.socket.open().refuse("seat_gone");
    expect(await joining).toBeNull();
  });

  test("a seat that is saved from before a reload does not keep a newer one from being given up", async () => {
    await fleet.playing();
    const matched = { id: "t2", status: "matched", assignment: { ...assignment("b").body, roomId: "r2" } };
    fleet.routes["POST /v1/tickets"] = () => ({ body: matched });
    fleet.routes["DELETE /v1/me/room"] = () => ({ status: 204 });
    const search = new AbortController();
    const queueing = fleet.client().queue("duel", { signal: search.signal });
    await fleet.clock.advance(0);
    search.abort();
    expect(await outcomeOf(queueing, 20_000)).toMatchObject({ code: "ticket_cancelled" });
    expect(fleet.callsTo("DELETE /v1/me/room")).toHaveLength(1);
  });

  test("another player does not inherit the saved seat", async () => {
    await fleet.playing();
    fleet.routes["GET /v1/me/room"] = () => problem(404, "no_room");
    expect(await fleet.client({ token: `h.${btoa('{"sub":"p2"}')}.s` }).rejoin()).toBeNull();
    expect(fleet.sockets).toHaveLength(1);
  });
});
