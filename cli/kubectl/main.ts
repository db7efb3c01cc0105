#!/usr/bin/env node
import { runProgram } from "../core/run-program.js";
import { createPlugin } from "./plugin.js";

await runProgram(createPlugin());
