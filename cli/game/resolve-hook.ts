import type { ResolveHook } from "node:module";
import { PUBLIC_MODULE } from "../installation.js";

/** Resolves the public entry points as if this file had imported them. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, PUBLIC_MODULE.test(specifier) ? { ...context, parentURL: import.meta.url } : context);
