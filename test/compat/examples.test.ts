import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, inject } from "vitest";
import { parse } from "yaml";
import { ADMIN_KEY } from "./fleet.js";
import { present, releases, type Release } from "./installation.js";
import { typeCheck, upgradeProject } from "./project.js";
import { test, type Sandbox } from "./sandbox.js";

async function startDev(sandbox: Sandbox, release: Release, example: string): Promise<string> {
  upgradeProject(sandbox, release);
  const dev = sandbox.node(
    present.bin("matchfleet"),
    "dev",
    `examples/${example}`,
    "--port",
    "0",
    "--admin-key",
    ADMIN_KEY,
  );
  return (await dev.printed(/is running at (\S+)\n/))[1]!;
}

describe.for(releases)("the examples of release $name, with today's Matchfleet", (release) => {
  const games = readdirSync(release.path("examples")).filter((name) =>
    existsSync(release.path("examples", name, "game.ts")),
  );

  test("compile", async ({ sandbox }) => {
    upgradeProject(sandbox, release);
    expect(await typeCheck(sandbox, release, ["examples"])).toBe("");
  });

  test("pass their own tests", async ({ sandbox }) => {
    upgradeProject(sandbox, release);
    const bin = (name: string): string => release.path("node_modules/.bin", name);
    const flags = ["--testTimeout", "60000", "--maxWorkers", "1"];
    expect(
      await sandbox
        .node(bin("vitest"), "run", "--dir", "examples", ...flags, "--exclude", "starter")
        .succeeded(),
    ).toMatch(/passed/);
    expect(await sandbox.node(bin("tsx"), "--test", "examples/starter/game.test.ts").succeeded()).toMatch(
      /pass [1-9]/,
    );
  });

  test.for(games)("%s is served by dev, and played by the released SDK", async (example, { sandbox }) => {
    const url = await startDev(sandbox, release, example);
    expect(await (await fetch(url)).text()).toContain("main.js");
    // A page that cannot be bundled is served as a script that throws the cause.
    expect(await (await fetch(`${url}/main.js`)).text()).not.toMatch(/^throw /);

    const folder = release.path("examples", example);
    const [playlist = ""] = Object.keys(parse(readFileSync(`${folder}/matchfleet.yaml`, "utf8")).playlists);
    const flags = [
      "--url",
      url,
      "--playlist",
      playlist,
      "--players",
      "2",
      "--seconds",
      "2",
      "--strict",
      "--json",
    ];
    const report = JSON.parse(
      await sandbox.node(release.bin("matchfleet"), "load", folder, ...flags).succeeded(),
    );
    expect(report).toMatchObject({ players: 2, inputsLost: 0 });
    expect(report.errors).toEqual({});
    expect(report.inputsSent).toBeGreaterThan(0);
  });

  test("the Python client plays in JSON, through a drain by the released command", async ({ sandbox }) => {
    const url = await startDev(sandbox, release, "arena");
    const { program, env } = inject("programs").python;
    const clients = ["ann", "bob"].map((name) =>
      sandbox.spawn(program, ["-u", "examples/python/client.py", name, url], { PYTHONPATH: env.PYTHONPATH }),
    );
    for (const client of clients) await client.printed(/^tick \d+, acknowledged [1-9]/m);
    const [, hostId = ""] = await clients[0]!.printed(/^seat \S+ of room \S+ on (\S+),/m);

    const operate = (...args: string[]): Promise<string> =>
      sandbox.node(release.bin("matchfleet"), ...args, "--url", url, "--admin-key", ADMIN_KEY).succeeded();
    expect(await operate("status")).toContain(hostId);
    await operate("drain", hostId, "--wait");
    for (const client of clients)
      await client.printed(new RegExp(`^seat \\S+ of room \\S+ on (?!${hostId},)[^]*^tick`, "m"));
    await Promise.all(clients.map((client) => client.stop("SIGINT")));
    for (const client of clients)
      expect(await client.succeeded()).toMatch(/^stopped: sent (\d+), acknowledged \1, lost 0$/m);
  });
});
