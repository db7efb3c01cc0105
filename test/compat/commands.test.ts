import { describe, expect } from "vitest";
import { unaccepted } from "./accepted.js";
import { present, releases, type Installation } from "./installation.js";
import { test, type Sandbox } from "./sandbox.js";

/** The entries under one heading of a help text, each as its term and its description. */
function entriesUnder(heading: string, help: string): { term: string; description: string }[] {
  const section = new RegExp(`^${heading}:\\n((?: .*\\n)*)`, "m").exec(help)?.[1] ?? "";
  return section
    .split(/^ {2}(?=\S)/m)
    .slice(1)
    .map((entry) => {
      const [term = "", ...lines] = entry.trim().split(/\s{2,}/);
      return { term, description: lines.join(" ") };
    });
}

/** A variable, choices and a default, where that is a value and not prose. */
function traitsIn(description: string): string[] {
  const choices = /choices: ((?:"[^"]*"(?:, )?)+)/.exec(description)?.[1]?.match(/"[^"]*"/g) ?? [];
  return [
    ...choices.map((choice) => `choice: ${choice}`),
    ...(description.match(/env: \w+|default: (?:"[^"]*"|\[.*?\]|\d+)/g) ?? []),
  ];
}

/** All that a script may rely on in a command and those below it, and the arguments that it must give. */
async function surfaceOf(
  sandbox: Sandbox,
  installation: Installation,
  [bin = "", ...path]: string[],
): Promise<{ offers: string[]; demands: string[] }> {
  const command = [bin, ...path].join(" ");
  const help = await sandbox.node(installation.bin(bin), ...path, "--help").succeeded();
  const [offers, demands] = [[command], [] as string[]];
  const parameters = /^Usage: .*/.exec(help)?.[0].match(/<.*?>|\[(?!options|command).*?\]/g) ?? [];
  for (const [index, parameter] of parameters.entries()) {
    const argument = `${command} argument ${index + 1}`;
    const description = entriesUnder("Arguments", help)[index]?.description ?? "";
    offers.push(argument, ...traitsIn(description).map((trait) => `${argument} (${trait})`));
    if (parameter.startsWith("<")) demands.push(argument);
  }
  for (const { term, description } of entriesUnder("Options", help)) {
    const value = term.includes("<") ? " VALUE" : "";
    for (const flag of term.match(/(?<!\S)-[\w-]+/g) ?? []) {
      const usage = `${command} ${flag}${value}`;
      offers.push(usage, ...traitsIn(description).map((trait) => `${usage} (${trait})`));
    }
  }
  for (const { term } of entriesUnder("Commands", help)) {
    const [name = ""] = term.split(/[ |]/);
    if (name === "help") continue;
    const below = await surfaceOf(sandbox, installation, [bin, ...path, name]);
    offers.push(...below.offers);
    demands.push(...below.demands);
  }
  return { offers, demands };
}

describe.for(releases)("since release $name", (release) => {
  test.for(Object.keys(release.manifest.bin))(
    "the commands, flags and variables of %s have only grown",
    async (bin, { sandbox }) => {
      const [before, after] = await Promise.all([
        surfaceOf(sandbox, release, [bin]),
        surfaceOf(sandbox, present, [bin]),
      ]);
      expect(before.offers).toContain(`${bin} drain --wait (env: MATCHFLEET_WAIT)`);
      const isOfReleasedCommand = (demand: string): boolean =>
        before.offers.includes(demand.split(" argument ")[0]!);
      const breaks = [
        ...before.offers.filter((offer) => !after.offers.includes(offer)).map((offer) => `${offer} is gone`),
        ...after.demands
          .filter((demand) => isOfReleasedCommand(demand) && !before.demands.includes(demand))
          .map((demand) => `${demand} is now required`),
      ];
      expect(unaccepted(breaks)).toEqual([]);
    },
  );
});
