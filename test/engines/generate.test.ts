import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LANGUAGES } from "../../cli/generate/languages.js";
import { Processes } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";

const processes = new Processes();
const STARTER = "examples/starter";

test.for(Object.keys(LANGUAGES))(
  "generate --lang %s writes the same from a game and from its contract",
  async (lang) => {
    const generate = (...args) =>
      processes.run(["generate", "--lang", lang, "--namespace", "Studio", ...args]);
    const exported = (await processes.run(["contract", "export", STARTER])).stdout;
    const folder = scratchFolder({ "contract.json": exported });
    const [contract, out] = [join(folder, "contract.json"), join(folder, "new/game")];
    const [printed, written] = await Promise.all([
      generate(STARTER),
      generate("--contract", contract, "--out", out),
    ]);
    expect([printed.code, written.code]).toEqual([0, 0]);
    expect(printed.stdout).toContain(JSON.parse(exported).viewVersion);
    expect(printed.stdout).toContain("namespace Studio");
    expect(readFileSync(out, "utf8")).toBe(printed.stdout);

    writeFileSync(join(folder, "empty.json"), "");
    for (const [args, cause] of [
      [["--contract", join(folder, "empty.json")], /is empty/],
      [["--contract", contract, "--out", folder], /cannot write .* it is a folder/],
      [["--contract", contract, STARTER], /not both/],
      [["--contract", contract, "--namespace", "a b"], /identifiers/],
      [["examples/turf"], /frame mode/],
    ])
      expect(await generate(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
  },
);

test("generate refuses a language that it does not know", async () => {
  const refusal = await processes.run(["generate", "--lang", "cobol", STARTER]);
  expect(refusal).toMatchObject({ code: 2, stderr: expect.stringMatching(/'cobol' is invalid/) });
});
