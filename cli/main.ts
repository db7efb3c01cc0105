#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, Failure, causeOf } from "./failure.js";
import { createProgram } from "./program.js";

// A reader that stops early, such as head, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
  else {
    const lines = causeOf(error).split("\n");
    // A part that was half started may hold the process open.
    process.stderr.write(lines.map((line) => `error: ${line}\n`).join(""), () => {
      process.exit(error instanceof Failure ? error.exitCode : EXIT.failed);
    });
  }
}
