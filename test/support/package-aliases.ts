import { fileURLToPath } from "node:url";

const source = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Examples import the package by name. In tests, that is its source. */
export const PACKAGE_ALIASES = {
  "matchfleet/game": source("protocol/index.ts"),
  "matchfleet/client": source("client/index.ts"),
  "matchfleet/udp": source("client/udp/index.ts"),
  "matchfleet/server": source("gameserver/index.ts"),
  "matchfleet/testing": source("gameserver/testing/index.ts"),
};
