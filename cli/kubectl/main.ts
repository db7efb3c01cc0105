#!/usr/bin/env node
import { runProgram } from "../run-program.js";
import { createPlugin } from "./plugin.js";

await runProgram(createPlugin());
