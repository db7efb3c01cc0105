import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../support/programs.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { prefixOf, run, SDK } from "./cpp.js";

const filesLike = (pattern: RegExp) =>
  readdirSync(SDK, { recursive: true, encoding: "utf8" })
    .filter((file) => pattern.test(file))
    .map((file) => join(SDK, file));

test("clang-format has nothing to change", async () => {
  expect(
    await run(await findProgram("clang-format"), ["--dry-run", "-Werror", ...filesLike(/\.(h|cpp)$/)]),
  ).toBe("");
});

test("clang-tidy finds nothing in the SDK", async () => {
  // As one unit, since most of the time goes on the standard headers.
  const all = filesLike(/^(src|curl)\/.*\.cpp$/).map((file) => `#include "${file}"\n`);
  const unit = join(
    scratchFolder({ "all.cpp": `${all.join("")}#include "matchfleet/typed.h"\n` }),
    "all.cpp",
  );
  const [curl, json] = [await prefixOf("libcurl"), await prefixOf("nlohmann-json")];
  const flags = ["-std=c++17", "-fno-exceptions", "-fno-rtti", `-I${SDK}/include`, `-I${SDK}/src`];
  flags.push(`-isystem${curl}/include`, `-idirafter${json}/include`);
  const tidy = await findProgram("clang-tidy");
  expect(await run(tidy, ["--quiet", `--config-file=${SDK}/.clang-tidy`, unit, "--", ...flags])).toBe("");
});

test("no name in the SDK is a macro of Unreal's or of Windows'", () => {
  const called = /\b(check|checkf|verify|ensure|min|max|Yield|TEXT)\s*\(/;
  const named =
    /\b(ERROR|DELETE|IN|OUT|PI|near|far|small|interface|(Get|Send|Post)Message|GetObject|GetCurrentTime)\b/;
  const files = filesLike(/^(include|src|curl)\/.*\.(h|cpp)$/);
  expect(files.length).toBeGreaterThan(50);
  for (const file of files) {
    const code = readFileSync(file, "utf8").replaceAll(/"(\\.|[^"\\\n])*"|\/\/.*/g, "");
    expect([file, called.exec(code)?.[0] ?? named.exec(code)?.[0]]).toEqual([file, undefined]);
  }
});
