import { build } from "esbuild";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { Matchfleet } from "./index.js";
import { game, ScriptedSocket } from "./scripted-fleet.fixture.js";

const root = fileURLToPath(new URL("..", import.meta.url));

test("in Node it plays over real HTTP and a real socket", async () => {
  const server = createServer((_, response) => {
    const assignment = { roomId: "r1", url: `ws://${address}`, token: "join" };
    response.end(JSON.stringify({ id: "t1", status: "matched", assignment }));
  });
  const subprotocols = [];
  new WebSocketServer({ server, path: "/" }).on("connection", (socket) => {
    subprotocols.push(socket.protocol);
    const host = new ScriptedSocket("ws://a", { onMessage: (bytes) => socket.send(bytes) });
    host.onMessage = (kind) => {
      if (kind === "hello") host.welcome();
      if (kind === "inputs") host.snapshot({ ack: host.lastSeq, score: host.inputs.at(-1).x });
      if (kind === "leave") socket.close();
    };
    socket.on("message", (bytes) => host.send(bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const address = `127.0.0.1:${server.address().port}`;

  const room = await new Matchfleet({ url: `http://${address}`, game, token: "jwt" }).queue("duel");
  room.setInput({ x: 1 });
  await expect.poll(() => room.view.score, { timeout: 10_000 }).toBe(1);
  await room.leave();
  expect([subprotocols, room.status]).toEqual([["matchfleet.v1"], "closed"]);
});

test("a browser bundle holds no library and is under 27 kB gzipped", async () => {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["client/index.ts"],
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    write: false,
    metafile: true,
  });
  const sources = Object.entries(metafile.inputs).filter(([, { bytes }]) => bytes > 0);
  expect(sources.map(([path]) => path).filter((path) => !/^(client|protocol)\//.test(path))).toEqual([]);
  expect(sources.map(([path]) => path).filter((path) => path.includes("udp"))).toEqual([]);
  expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(27_000);
});

test("input, view and event types flow from the game", () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const command = ["node_modules/typescript/bin/tsc", ...flags, "client/types.fixture.ts"];
  const { status, stdout } = spawnSync(process.execPath, command, { cwd: root, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
