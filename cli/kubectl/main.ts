#!/usr/bin/env node
import { runProgram } from "../core/program-parts.js";
import { createPlugin } from "./plugin.js";

await runProgram(createPlugin());
