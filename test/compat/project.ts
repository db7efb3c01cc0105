import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { present, type Release } from "./installation.js";
import type { Sandbox } from "./sandbox.js";

/** Makes the sandbox a studio's project: the release's examples and tools, with today's Matchfleet installed. */
export function upgradeProject(sandbox: Sandbox, release: Release): void {
  sandbox.write("package.json", JSON.stringify({ type: "module" }));
  cpSync(release.path("examples"), join(sandbox.folder, "examples"), { recursive: true });
  const modules = join(sandbox.folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(present.root, join(modules, "matchfleet"));
  for (const name of ["@types", "vitest"])
    symlinkSync(release.path("node_modules", name), join(modules, name));
}

/** Gives the errors, with the release's compiler and its settings. */
export async function typeCheck(
  sandbox: Sandbox,
  release: Release,
  include: readonly string[],
): Promise<string> {
  const compilerOptions = { paths: {}, noErrorTruncation: true, noUnusedLocals: false };
  const project = {
    extends: release.path("tsconfig.json"),
    compilerOptions,
    include,
    exclude: ["**/*.test.ts"],
  };
  const tsc = sandbox.node(
    release.path("node_modules/.bin/tsc"),
    "-p",
    sandbox.write("tsconfig.json", JSON.stringify(project)),
  );
  const code = await tsc.exitCode;
  return code === 0 ? "" : tsc.output || `tsc exited with ${code}`;
}

/** What each module's types have lost, and any other error in the sandbox's `checks` folder. */
export async function typeBreaks(
  sandbox: Sandbox,
  release: Release,
  modules: readonly { before: string; after: string }[],
): Promise<string[]> {
  sandbox.write("checks/type-breaks.ts", readFileSync(new URL("type-breaks.ts", import.meta.url), "utf8"));
  // The compiler prints the breaks, as the type that it cannot assign. The prefix makes it spell them out.
  const assignments = modules.map(
    ({ before, after }, index) =>
      `declare const found${index}: \`>\${Breaks<typeof import("${before}"), typeof import("${after}"), "${after}">}\`;
      const none${index}: 0 = found${index};`,
  );
  sandbox.write(
    "checks/compare.ts",
    ['import type { Breaks } from "./type-breaks.js";', ...assignments].join("\n"),
  );
  const errors = (await typeCheck(sandbox, release, ["checks"])).match(/^\S.*/gm) ?? [];
  // Each member of the union is in quotes, or in backticks if its path has an index signature.
  return errors.flatMap((line) => line.match(/(?<=[' ]["`]>).+?(?=["`](?: \| ["`]>|' is not))/g) ?? line);
}
