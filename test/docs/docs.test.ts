import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const PAGES = [
  "README.md",
  "k8s/README.md",
  ...readdirSync("docs", { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const GIVEN = "../../test/docs/given.fixture.js";

const read = (page) => readFileSync(page, "utf8");
const prose = (page) => read(page).replaceAll(/^```[^]*?^```/gm, "");

/** A fragment that ends in a comma shows members of a game. */
function asModule(code) {
  if (!code.trimEnd().endsWith(",")) return `${code}\nexport {};`;
  return `import { defineGame, t } from "matchfleet/game";\nimport { surroundings } from "${GIVEN}";\nexport default defineGame({ ...surroundings, ${code} });`;
}

test("the code in the docs compiles", () => {
  // Inside the checkout, so that it finds the packages.
  const folder = "test-output/docs-code";
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const write = (name, text) => writeFileSync(join(folder, name), text);
  for (const page of PAGES) {
    for (const { 1: language, 2: code, index } of read(page).matchAll(/^```(ts|js)\n([^]*?)^```/gm)) {
      const line = read(page).slice(0, index).split("\n").length;
      write(`${basename(page, ".md")}-${line}.${language}`, asModule(code));
      const [, game] = /name: "(\w+)",\n +stateVersion/.exec(code) ?? [];
      if (game) write(`${game}.ts`, code);
    }
  }
  for (const map of ["docks", "dunes"]) write(`${map}.json`, '{ "walls": [[0, 0]], "spawns": [[1, 1]] }');
  write("game.ts", `export { default } from "${GIVEN}";`);
  const compilerOptions = { allowJs: true, noUnusedLocals: false, noUnusedParameters: false };
  write(
    "tsconfig.json",
    JSON.stringify({ extends: "../../tsconfig.json", compilerOptions, include: ["."], exclude: [] }),
  );

  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", folder], { encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
  expect(readdirSync(folder).length).toBeGreaterThan(10);
});

function anchorsOf(page) {
  return Array.from(prose(page).matchAll(/^#+ (.+)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link between pages leads somewhere", () => {
  const broken = PAGES.flatMap((page) =>
    Array.from(prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page for users, and the architecture page those for contributors", () => {
  const isListed = (page) =>
    page.startsWith("docs/contributing/")
      ? read("docs/architecture.md").includes(`(${relative("docs", page)})`)
      : read("README.md").includes(`(${page})`);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !isListed(page))).toEqual([]);
});

test("the files and folders that the docs name exist", () => {
  const parts = readdirSync(".").filter((name) => !["dist", "node_modules", "test-output"].includes(name));
  const missing = PAGES.flatMap((page) =>
    Array.from(prose(page).matchAll(/`(([\w-]+)(?:\/[\w./-]*|\.ts))`/g))
      // The other pages also name files of the reader's own game.
      .filter(
        ([, , first]) => parts.includes(first) || (page === "docs/architecture.md" && first !== "matchfleet"),
      )
      .filter(([, path]) => !existsSync(path))
      .map(([span]) => `${page}: ${span}`),
  );
  expect(missing).toEqual([]);
});

test("the architecture page names every folder of the source", () => {
  const folders = ["protocol", "client", "runtime", "gameserver", "control-plane", "gateway", "cli"].flatMap(
    (part) =>
      readdirSync(part, { withFileTypes: true })
        .filter((entry) => entry.isDirectory())
        .map(({ name }) => `\`${part}/${name}/\``),
  );
  expect(folders.filter((folder) => !read("docs/architecture.md").includes(folder))).toEqual([]);
});
