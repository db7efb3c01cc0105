import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { unaccepted } from "./accepted.js";
import { present, releases } from "./installation.js";
import { typeBreaks, upgradeProject } from "./project.js";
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
    const modules = Array.from(release.entryPoints, ([specifier, { types, code }]) => {
      const names = namesDeclaredIn(types).join(", ");
      sandbox.write(`checks/${specifier}.ts`, `export type { ${names} } from "${specifier}";`);
      // By its path, since the compiler takes two packages of one name and version for the same.
      return { before: code, after: specifier };
    });
    const breaks = await typeBreaks(sandbox, release, modules);
    expect(unaccepted(breaks)).toEqual([]);
  });
});
