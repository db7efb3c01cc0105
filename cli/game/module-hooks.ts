import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { PUBLIC_MODULE } from "../core/installation.js";

/** The text of a game's modules when it was built, by URL. */
let builtSources: Readonly<Record<string, string>> = {};

export const initialize: InitializeHook<typeof builtSources | undefined> = (sources = {}) => {
  builtSources = sources;
};

/** Resolves the public entry points as if this file had imported them. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, PUBLIC_MODULE.test(specifier) ? { ...context, parentURL: import.meta.url } : context);

/** Serves the text that was built, since under `dev` the file may have been saved again with a mistake. */
export const load: LoadHook = async (url, context, next) => {
  const loaded = await next(url, context);
  return loaded.format === "module" ? { ...loaded, source: builtSources[url] ?? loaded.source } : loaded;
};
