import { fileURLToPath } from "node:url";
import { afterEach, beforeAll, expect, test } from "vitest";
import { Child, Processes } from "../support/processes.js";
import { FIND_PYTHON_TIMEOUT_MS, findPython, type Python } from "../support/python.js";

const CLIENT = fileURLToPath(new URL("../../examples/python/client.py", import.meta.url));
const WELCOME = /^seat (?<seat>\S+) of room (?<room>\S+) on (?<host>\S+), /gm;
// Keeps inputs on their way when the room leaves, so that some must be sent again.
const LATENCY = ["--latency", "150"];

const processes = new Processes();
const clients: Child[] = [];
let python: Python;

beforeAll(async () => {
  python = await findPython();
}, FIND_PYTHON_TIMEOUT_MS);

afterEach(async () => {
  await Promise.all(clients.splice(0).map((client) => client.stop("SIGKILL")));
  await processes.stopAll();
});

function startClient(name: string, url: string) {
  const client = new Child(python.program, ["-u", CLIENT, name, url], { env: python.env });
  clients.push(client);
  return client;
}

const welcomes = (client: Child) => Array.from(client.stdout.matchAll(WELCOME), ({ groups }) => groups!);

const acknowledgedAbove = (client: Child, seq: number) =>
  client.waitFor(`an input above ${seq} was acknowledged`, () =>
    Array.from(client.stdout.matchAll(/^tick \d+, acknowledged (\d+):/gm)).find(
      ([, ack]) => Number(ack) > seq,
    ),
  );

test("two Python clients keep their seats and every input when their host is drained", async () => {
  const dev = await processes.dev({ args: LATENCY });
  const players = ["one", "two"].map((name) => startClient(name, dev.url));
  for (const player of players) {
    await player.waitForOutput(/^roster .*"phase": "playing"/m);
    await acknowledgedAbove(player, 30);
  }
  const [first, second] = players.map((player) => welcomes(player)[0]!);
  expect(second).toMatchObject({ room: first!.room, host: first!.host });
  expect(second!.seat).not.toBe(first!.seat);
  const otherHost = (await dev.admin.hosts()).find(({ id }) => id !== first!.host)!;

  await dev.admin.drain(first!.host!);

  for (const player of players) {
    const [, lastBeforeMove] = await player.waitForOutput(/^moved after input (\d+)\n/m);
    await acknowledgedAbove(player, Number(lastBeforeMove) + 30);
  }
  for (const player of players) player.signal("SIGINT");
  for (const player of players) {
    const [, sent, acknowledged, lost] = await player.waitForOutput(
      /^stopped: sent (\d+), acknowledged (\d+), lost (\d+)\n/m,
    );
    expect({ acknowledged, lost }).toEqual({ acknowledged: sent, lost: "0" });
    const [before, ...after] = welcomes(player);
    expect(after).toMatchObject([{ seat: before!.seat, room: before!.room, host: otherHost.id }]);
    expect(await player.exited).toMatchObject({ code: 0 });
    expect(player.stderr).toBe("");
  }
});

test("a machine without Python is told what is missing", async () => {
  await expect(findPython({ PATH: "/nowhere" }, "/nowhere")).rejects.toThrow(
    /websockets.*\npython3 is missing\.\nmicromamba is missing\./,
  );
});
