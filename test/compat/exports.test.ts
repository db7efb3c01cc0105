import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { unaccepted } from "./accepted.js";
import { present, releases } from "./installation.js";
import { typeCheck, upgradeProject } from "./project.js";
import { test } from "./sandbox.js";

function namesDeclaredIn(file: string): string[] {
  const text = readFileSync(file, "utf8");
  expect(text, `${file} must name its exports`).not.toMatch(/^export (type )?\*/m);
  const listed = Array.from(
    text.matchAll(/^export (?:type )?\{([^}]*)\}/gm),
    ([, list = ""]) => list.match(/\w+(?=\s*(,|$))/g) ?? [],
  );
  const declared = Array.from(text.matchAll(/^export (?:declare )?\w+ (\w+)/gm), ([, name = ""]) => name);
  return [...listed.flat(), ...declared];
}

describe.for(releases)("since release $name", (release) => {
  test("every exported value is still exported", async () => {
    expect(Object.keys(present.manifest.exports)).toEqual(
      expect.arrayContaining(Object.keys(release.manifest.exports)),
    );
    for (const specifier of release.entryPoints.keys()) {
      const [before, after] = await Promise.all(
        [release, present].map(async (version) =>
          Object.entries(await version.import<object>(specifier)).map(
            ([name, value]) => `${typeof value} ${name}`,
          ),
        ),
      );
      expect(after, specifier).toEqual(expect.arrayContaining(before!));
    }
  });

  test("exported types, with their members, arguments and error codes, have only grown", async ({
    sandbox,
  }) => {
    upgradeProject(sandbox, release);
    sandbox.write("checks/type-breaks.ts", readFileSync(new URL("type-breaks.ts", import.meta.url), "utf8"));
    for (const [specifier, { types }] of release.entryPoints) {
      const modules = [specifier.replace("matchfleet", "released"), specifier].map(
        (name) => `typeof import("${name}")`,
      );
      // The compiler prints the breaks, as the type that it cannot assign.
      sandbox.write(
        `checks/${specifier}.ts`,
        `export type { ${namesDeclaredIn(types).join(", ")} } from "${specifier}";
        declare const breaks: { found: import("../type-breaks.js").Breaks<${modules.join(", ")}, "${specifier}"> };
        const none: 0 = breaks.found;`,
      );
    }
    const errors = (await typeCheck(sandbox, release, ["checks"]))
      .split("\n")
      .filter((line) => /^\S/.test(line));
    const breaks = errors.flatMap(
      (line) => line.match(/(?<=["`])matchfleet\/[^"`]* [^"`]*(?=["`](?: \||'))/g) ?? line,
    );
    expect(unaccepted(breaks)).toEqual([]);
  });
});
