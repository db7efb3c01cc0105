#!/usr/bin/env node
import { runProgram } from "./core/program-parts.js";
import { createProgram } from "./program.js";

await runProgram(createProgram());
