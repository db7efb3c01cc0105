import { DEFAULT_PLAYLISTS, type ControlPlaneSettings } from "../../control-plane/core/settings.js";
import type { HostSettings } from "../../gameserver/core/settings.js";
import type { GatewayContext } from "../../gateway/core/context.js";
import { withDefaults, type Overrides } from "../../runtime/settings.js";
import { Failure } from "../core/failure.js";
import { findDisagreements } from "./agreement.js";
import { Interpreter } from "./interpret.js";
import { ConfigFile } from "./schema.js";
import { readTextFile } from "./text-file.js";
import { parseYaml, type LineMistake } from "./yaml-source.js";

export interface Config {
  readonly controlPlane: ControlPlaneSettings;
  readonly host: HostSettings;
  /** Its own section, and the hosts' limits on sockets. */
  readonly gateway: GatewayContext["settings"];
}

export interface Adjustments {
  /** Takes the place of the file's `host.capacity`. */
  readonly capacity?: number;
  /** Used unless the file sets `api.guestsPerMinute`. */
  readonly guestsPerMinute?: number;
}

const MAX_FILE_BYTES = 128 * 1024;
const MAX_MISTAKES_SHOWN = 50;
const MAX_LINE_CHARACTERS = 500;

/** Reads matchfleet.yaml, or gives the defaults if there is no file. Reports every mistake at once. */
export function readConfig(
  file: string | undefined,
  { capacity, guestsPerMinute }: Adjustments = {},
): Config {
  const source = parseYaml(file === undefined ? "" : readTextFile(file, MAX_FILE_BYTES));
  if (source.tree === undefined) throw refusal(file, source.mistakes);

  const interpreter = new Interpreter(ConfigFile);
  const given = interpreter.read(source.tree) as Overrides<ConfigFile>;
  const playlists = given.playlists ?? DEFAULT_PLAYLISTS;
  const api = { ...given.api, guestsPerMinute: given.api?.guestsPerMinute ?? guestsPerMinute };
  const { host, gateway, ...controlPlane } = withDefaults(ConfigFile, { ...given, api, playlists });

  // One small host is no mistake in the file: others may take the heavy rooms.
  const largestHost = { ...host, capacity: Math.max(host.capacity, capacity ?? 0) };
  const disagreements = findDisagreements(
    { ...controlPlane, gateway, host: largestHost },
    interpreter.mistakes,
  );
  const mistakes = [...interpreter.mistakes, ...disagreements].map(({ path, cause }) => ({
    line: source.lineOf(path),
    cause: path.length > 0 ? `${path.join(".")}: ${cause}` : cause,
  }));
  if (mistakes.length + source.mistakes.length > 0) throw refusal(file, [...source.mistakes, ...mistakes]);
  return {
    controlPlane,
    host: { ...host, capacity: capacity ?? host.capacity },
    gateway: { ...gateway, sockets: host.sockets },
  };
}

function refusal(file: string | undefined, mistakes: readonly LineMistake[]): Failure {
  const lines = new Set(
    mistakes
      .toSorted((a, b) => a.line - b.line)
      .map(({ line, cause }) => `${file}:${line}: ${visible(cause.slice(0, MAX_LINE_CHARACTERS))}`),
  );
  const shown = [...lines].slice(0, MAX_MISTAKES_SHOWN);
  if (lines.size > shown.length) shown.push(`${file}: and ${lines.size - shown.length} more`);
  return new Failure(shown.join("\n"));
}

function visible(text: string): string {
  return text.replaceAll(/[\p{C}\u00a0]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
