import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { generateCsharp } from "../../cli/generate/csharp.js";
import starter from "../../examples/starter/game.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { Processes } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { compile, pathOf, run, SDK_SOURCES } from "./csharp-build.js";

const PACKAGE = pathOf("sdks/csharp/package");
const NO_NUGET = "<configuration><packageSources><clear /></packageSources></configuration>";
const read = (path) => readFileSync(pathOf(path), "utf8");

function copySdk(to) {
  cpSync(pathOf("sdks/csharp"), to, { recursive: true, filter: (path) => !/\/(bin|obj)$/.test(path) });
}

// Unity ignores a file of an installed package that has no .meta. `vitest --update` writes those that are missing.
test("each asset of the Unity package has its .meta, and no .meta is left over", async () => {
  const paths = readdirSync(PACKAGE, { recursive: true, encoding: "utf8" }).filter(
    (path) => !path.startsWith("Samples~"),
  );
  for (const path of paths.filter((each) => !each.endsWith(".meta"))) {
    const guid = createHash("sha256").update(`com.matchfleet.client/${path}`).digest("hex").slice(0, 32);
    const folder = statSync(join(PACKAGE, path)).isDirectory() ? "folderAsset: yes\n" : "";
    await expect(`fileFormatVersion: 2\nguid: ${guid}\n${folder}`).toMatchFileSnapshot(
      join(PACKAGE, `${path}.meta`),
    );
  }
  expect(paths.filter((path) => !existsSync(join(PACKAGE, path.replace(/\.meta$/, ""))))).toEqual([]);
});

test("the Unity package has the project's version", () => {
  expect(JSON.parse(read("sdks/csharp/package/package.json")).version).toBe(
    JSON.parse(read("package.json")).version,
  );
});

test("the samples have the starter game's present code", async () => {
  const code = generateCsharp(buildGame(starter).contract, {});
  await expect(code).toMatchFileSnapshot(join(PACKAGE, "Samples~/FirstMatch/Coins.cs"));
});

test("the SDK, generated code and the sample stay within .NET Standard 2.1", async () => {
  const sample = ["Coins.cs", "FirstMatch.cs"].map((name) => join(PACKAGE, "Samples~/FirstMatch", name));
  const library = await compile(".NET Standard", "Matchfleet.dll", [...SDK_SOURCES, ...sample]);
  expect(existsSync(library)).toBe(true);
  // Mono and .NET both have this class.
  const beyond = scratchFolder({ "Beyond.cs": "using static System.Runtime.ProfileOptimization;" });
  await expect(compile(".NET Standard", "Beyond.dll", [join(beyond, "Beyond.cs")])).rejects.toThrow("CS0234");
});

test("the project passes .NET's recommended analyzers, and its formatting rules", async () => {
  const folder = scratchFolder({ "nuget.config": NO_NUGET });
  copySdk(folder);
  const strict = ["-warnaserror", "-p:AnalysisMode=Recommended", "-p:EnforceCodeStyleInBuild=true"];
  expect(await run(await findProgram("dotnet"), ["build", ...strict], { cwd: folder })).toContain(
    "0 Warning(s)",
  );
});

test("the guide's program, built by the guide's commands, plays the starter game to its end", async () => {
  const [setUp, program, start] = Array.from(
    read("docs/csharp.md").matchAll(/```\w+\n(.*?)```/gs),
    ([, code]) => code,
  );
  expect(program.split("\n").length).toBeLessThan(40);
  const game = scratchFolder({
    "package.json": '{ "type": "module" }',
    "nuget.config": NO_NUGET,
    "game.ts": read("examples/starter/game.ts"),
    "matchfleet.yaml":
      "playlists: { duel: { teams: 2, teamSize: 1, botFillSeconds: 0, rules: { countdownSeconds: 0 } } }",
    "node_modules/.bin/matchfleet": `#!/bin/sh\nexec node "${pathOf("dist/cli/main.js")}" "$@"\n`,
  });
  copySdk(join(game, "node_modules/matchfleet/sdks/csharp"));
  const processes = new Processes();
  onTestFinished(() => processes.stopAll());
  const { url } = await processes.dev({ game, args: ["--hosts", "1"] });
  const path = `PATH="${dirname(await findProgram("dotnet"))}:$PATH"`;
  await run("sh", ["-ec", `${path}; mkdir player; cd player; ${setUp}`], { cwd: game });
  writeFileSync(join(game, "player/Program.cs"), program);
  const said = await run("sh", ["-ec", `${path}; ${start.replace("http://127.0.0.1:7700", url)}`], {
    cwd: join(game, "player"),
  });
  expect(said).toMatch(/^Team [01] won, and I took ([1-9]|10) coins$/m);
});
