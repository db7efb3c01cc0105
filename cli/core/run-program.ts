import { CommanderError, type Command } from "commander";
import { EXIT, Failure, causeOf } from "./failure.js";
import { tidyEnvironment } from "./flags.js";

/** Runs the command that the process was given, and turns a failure into a message and an exit code. */
export async function runProgram(program: Command): Promise<void> {
  // A reader that stops early, such as head, is no error.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });

  try {
    // Commander reads the variables of the program's own flags before any hook could tidy them.
    tidyEnvironment(program, process.env);
    await program.parseAsync();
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
}
