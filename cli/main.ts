#!/usr/bin/env node
import { runProgram } from "./core/run-program.js";
import { createProgram } from "./program.js";

await runProgram(createProgram());
