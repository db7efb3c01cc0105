import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { generateCpp } from "../../cli/generate/cpp.js";
import starter from "../../examples/starter/game.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { eventually } from "../support/eventually.js";
import { serve, writeCertificate } from "../support/front.js";
import { Processes } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { build, buildProgram, OUTPUT, prefixOf, ROOT, run } from "./cpp.js";
import { PATIENT_HOST } from "./patient-host.js";

const { contract } = buildGame(starter);
const processes = new Processes();
let url;

beforeAll(async () => {
  const config = join(OUTPUT, "matchfleet.yaml");
  const duel = { teams: 2, teamSize: 1, botFillSeconds: 0, backfill: false, rules: { countdownSeconds: 0 } };
  mkdirSync(OUTPUT, { recursive: true });
  writeFileSync(config, JSON.stringify({ playlists: { duel }, host: PATIENT_HOST }));
  ({ url } = await processes.dev({
    game: join(ROOT, "examples/starter"),
    args: ["--hosts", "1", "--config", config],
  }));
});
afterAll(() => processes.stopAll());

test("the guide's program, built by the guide's commands, plays the starter game to its end", async () => {
  const guide = readFileSync(join(ROOT, "docs/cpp.md"), "utf8");
  const blockOf = (language) => new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``).exec(guide)![1];
  expect(blockOf("cpp").trimEnd().split("\n").length).toBeLessThan(40);
  const game = scratchFolder({
    "package.json": '{"type":"module"}',
    "game.ts": readFileSync(join(ROOT, "examples/starter/game.ts")),
    "node_modules/.bin/matchfleet": `#!/bin/sh\nexec node ${ROOT}dist/cli/main.js "$@"\n`,
    "client/CMakeLists.txt": blockOf("cmake"),
    "client/main.cpp": blockOf("cpp"),
  });
  symlinkSync(ROOT, join(game, "node_modules/matchfleet"));
  const PATH = dirname(await findProgram("cmake")) + delimiter + process.env.PATH;
  const env = { ...process.env, PATH, CURL_ROOT: await prefixOf("libcurl"), npm_config_offline: "true" };
  const commands = blockOf("sh").replace("http://127.0.0.1:7700", url);
  expect(commands).toContain(url);
  const output = await run("sh", ["-ec", commands], { cwd: join(game, "client"), env });
  expect(output).toMatch(/^The match is finished, and I took [1-9]\d? coins$/m);
});

test("the engines' sample pings, chats, enters a match and moves", async () => {
  const shown = await run(await buildProgram("sample", { "coins.h": generateCpp(contract, {}) }), [url]);
  expect(shown).toMatch(/^Pong: \d+\nJoined as \S+\nAda: Hello!\nEntered \S+\n$/);
});

/** Stands in for a control plane behind TLS, and notes what reaches it. */
async function startTlsServer() {
  const { certFile, keyFile } = writeCertificate(scratchFolder(), "fleet");
  const reached = [];
  const server = createServer(
    { cert: readFileSync(certFile), key: readFileSync(keyFile) },
    (request, response) => {
      reached.push(request.url);
      response.end('{"playerId":"p","token":"t"}');
    },
  );
  new WebSocketServer({ server }).on("connection", (socket) => {
    reached.push("socket");
    socket.on("pong", (payload) => reached.push(`pong ${payload.toString()}`));
    // In fragments, with a ping between them, and larger than one read.
    socket.send(`{"type":"JoinRes",${" ".repeat(100_000)}`, { fin: false });
    socket.ping("7");
    socket.send('"actorId":"a"}');
  });
  return { port: await serve(server), certFile, reached };
}

async function startDriver(opening, ...orders) {
  const child = spawn(join(await build("plain", "driver"), "driver"), { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const answers = {};
  createInterface(child.stdout).on("line", (line) => (answers[JSON.parse(line).id] = JSON.parse(line)));
  for (const order of [{ do: "contract", contract }, { do: "open", ...opening }, ...orders])
    child.stdin.write(`${JSON.stringify({ id: order.do, ...order })}\n`);
  return (order) => eventually(`an answer to ${order}`, () => answers[order], 60_000);
}

test("libcurl's transport speaks TLS, joins fragments and answers pings", async () => {
  const { port, certFile, reached } = await startTlsServer();
  const opening = { url: `https://127.0.0.1:${port}`, caFile: certFile };
  const answerTo = await startDriver(opening, { do: "signIn", name: "Ada" }, { do: "chat", name: "Ada" });
  expect((await answerTo("signIn")).value).toEqual({ playerId: "p" });
  expect((await answerTo("chat")).value).toEqual({ actorId: "a" });
  await eventually("a pong", () => reached.includes("pong 7"));
});

test("it refuses a certificate that nobody vouches for, and one for another name", async () => {
  const { port, certFile, reached } = await startTlsServer();
  const refusalAt = async (opening) => {
    const answerTo = await startDriver(opening, { do: "signIn", name: "Ada" }, { do: "chat", name: "Ada" });
    return async () => (await answerTo("signIn")).error.message;
  };
  const unknown = await refusalAt({ url: `https://127.0.0.1:${port}` });
  const misnamed = await refusalAt({ url: `https://localhost:${port}`, caFile: certFile });
  expect(await unknown()).toMatch(/self.signed certificate/);
  expect(await misnamed()).toMatch(/subject name/);
  expect(reached).toEqual([]);
});
