import { expect, test } from "vitest";
import { createPlugin } from "./kubectl/plugin.js";
import { createProgram } from "./program.js";

test.each([createProgram, createPlugin])("every command's help has an example of it: %#", (create) => {
  const program = create();
  expect(program.commands.length).toBeGreaterThan(3);
  for (const command of program.commands) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toContain(`$ ${program.name()} ${command.name()}`);
  }
});
