import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "./programs.js";
import { scratchFolder } from "./scratch-folder.js";

const PROGRAM = "#!/bin/sh\n";
const machineWith = (files, env = {}) => {
  const folder = scratchFolder(files);
  return { folder, env: { PATH: folder, ...env }, toolsFolder: join(folder, "tools"), isRoot: false };
};

test("finds a program under any of its names, or where its variable says", async () => {
  const machine = machineWith({ "google-chrome": PROGRAM, mine: PROGRAM });
  expect(await findProgram("chromium", machine)).toBe(join(machine.folder, "google-chrome"));
  machine.env.MATCHFLEET_TEST_CHROMIUM = join(machine.folder, "mine");
  expect(await findProgram("chromium", machine)).toBe(join(machine.folder, "mine"));
  machine.env.MATCHFLEET_TEST_CHROMIUM = machine.folder;
  await expect(findProgram("chromium", machine)).rejects.toThrow(/MATCHFLEET_TEST_CHROMIUM .* not a program/);
});

test("tries the next package manager when one fails", async () => {
  const machine = machineWith({
    "apt-get": PROGRAM,
    sudo: '#!/bin/sh\necho "sudo $*" >> "$PATH/calls"; exit 1',
    micromamba:
      '#!/bin/sh\necho "$*" >> "$PATH/calls"; /bin/mkdir -p "$4/bin"; /bin/cp "$0" "$4/bin/redis-server"',
  });
  expect(await findProgram("redis-server", machine)).toBe(
    join(machine.toolsFolder, "redis-server/bin/redis-server"),
  );
  expect(readFileSync(join(machine.folder, "calls"), "utf8")).toMatch(
    /sudo -n .*apt-get .*install .*redis-server\n.*--override-channels -c conda-forge redis-server/,
  );
});

test("names the program that it cannot get, and never installs from a worker", async () => {
  await expect(findProgram("helm", machineWith({}))).rejects.toThrow(/need helm, and there is no micromamba/);
  const worker = machineWith({ micromamba: PROGRAM }, { VITEST_WORKER_ID: "1" });
  await expect(findProgram("helm", worker)).rejects.toThrow(/This test needs helm/);
});
