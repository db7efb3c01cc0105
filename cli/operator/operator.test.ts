import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { adminKeyFor } from "../commands/operator.js";
import { EXIT } from "../core/failure.js";
import { DEVELOPMENT_ADMIN_KEY } from "../core/loopback.js";
import { AdminClient } from "./admin-client.js";
import { Operator } from "./operator.js";

const drain = { reason: "operator", started: false, blockedBy: "no room elsewhere", secondsLeft: null };
const host = (fields = {}) => ({
  id: "host-1",
  state: "ready",
  rooms: 1,
  load: 1,
  capacity: 9,
  players: 2,
  version: "v1",
  drain,
  ...fields,
});
const listed = (fields = {}) => ({ status: 200, body: host(fields) });
const problem = (status, code) => ({ status, body: { code, detail: "No." } });

function operate(request) {
  const [clock, results, progress] = [new VirtualClock(), [], []];
  const output = {
    json: false,
    result: (text) => results.push(text),
    progress: (text) => progress.push(text),
  };
  return { clock, results, progress, operator: new Operator(new AdminClient(request), clock, output) };
}

test("status reads every page and shows what blocks a drain", async () => {
  const pages = {
    "/v1/admin/hosts": { items: [host({ id: "host-10", drain: null, version: "\u001bc" })], next: "a&b" },
    "/v1/admin/hosts?after=a%26b": {
      items: [
        host({ id: "host-2", arrivingRooms: 2, node: "n1", unprotectedRooms: 1, nondeterministic: true }),
      ],
      next: null,
    },
    "/v1/admin/queues": { items: [{ playlist: "duel", waiting: 3 }], next: null },
  };
  const { operator, results } = operate(async (_, path) =>
    pages[path] ? { status: 200, body: pages[path] } : problem(404, "not_found"),
  );
  await operator.status();
  expect(results[0].split("\n")).toEqual([
    "HOST      STATE   ROOMS   PLAYERS   LOAD   VERSION   NODE   UNPROTECTED   DRAIN",
    "host-2    ready   1+2     2         1/9    v1        n1     1             waiting (operator), blocked: no room elsewhere",
    "host-10   ready   1       2         1/9    ?c        -      -             -",
    "",
    "PLAYLIST   WAITING",
    "duel       3",
    "",
    "Build v1 is not deterministic, so a crash rewinds its rooms. See the log of host-2.",
  ]);
});

test.each([
  ["the host drains", [listed({ state: "drained", rooms: 0 })], 0],
  ["the host has gone", [problem(404, "host_not_found")], 0],
  ["a replica restarts", [problem(503, "unavailable"), { status: 502 }, listed({ state: "drained" })], 0],
  ["the outage lasts", [problem(503, "unavailable")], EXIT.unreachable],
  ["the drain is cancelled", [listed({ drain: null })], EXIT.failed],
  ["the host is lost", [listed({ state: "lost" })], EXIT.failed],
  ["the key is revoked", [problem(401, "unauthorized")], EXIT.unauthorized],
  ["something else answers", [{ status: 404 }], EXIT.failed],
  ["it stays blocked", [listed()], EXIT.timedOut],
])("drain --wait ends when %s", async (_, later, exitCode) => {
  const replies = [listed(), listed(), ...later];
  const { operator, clock, progress } = operate(async () =>
    replies.length > 1 ? replies.shift() : replies[0],
  );
  const outcome = operator.drain("host-1", 60).then(
    () => 0,
    (error) => error.exitCode,
  );
  await clock.advance(61_000);
  expect(await outcome).toBe(exitCode);
  expect(progress).toEqual([expect.stringContaining("blocked: no room elsewhere")]);
});

const rollout = (fields = {}) => ({
  status: 200,
  body: { generation: 2, currentHosts: 2, outdatedHosts: 0, shortage: null, ...fields },
});
const underWay = rollout({ outdatedHosts: 1 });

test.each([
  ["is complete", false, [rollout()], 0],
  ["is under way", false, [underWay, rollout()], EXIT.failed],
  ["completes", true, [underWay, problem(503, "unavailable"), problem(404, "not_found"), rollout()], 0],
  ["was complete only before this deploy", false, [rollout({ generation: 1 }), underWay], EXIT.failed],
  ["has no host yet", true, [rollout({ currentHosts: 0 })], EXIT.timedOut],
  ["stays blocked", true, [underWay], EXIT.timedOut],
])("a rollout that %s, watched: %s", async (_name, watch, replies, exitCode) => {
  const { operator, clock, progress } = operate(async (_, path) => {
    if (path === "/v1/admin/hosts") return { status: 200, body: { items: [host()], next: null } };
    return replies.length > 1 ? replies.shift() : replies[0];
  });
  const outcome = operator.rollout({ generation: 2, watch, timeoutSeconds: 60 }).then(
    () => 0,
    (error) => error.exitCode,
  );
  await clock.advance(61_000);
  expect(await outcome).toBe(exitCode);
  expect(progress).toEqual(
    watch ? [expect.stringMatching(/^Rolling out/), expect.stringContaining("blocked")] : [],
  );
});

test("the development key is offered to loopback URLs only", () => {
  for (const url of ["http://localhost:1", "http://127.0.0.1", "http://[::1]:1"]) {
    expect(adminKeyFor({ url })).toBe(DEVELOPMENT_ADMIN_KEY);
  }
  for (const url of ["https://play.example", "http://127.0.0.1.example", "http://localhost.example"]) {
    expect(() => adminKeyFor({ url })).toThrow(/MATCHFLEET_ADMIN_KEY is required/);
    expect(adminKeyFor({ url, adminKey: "key\n" })).toBe("key");
  }
});
