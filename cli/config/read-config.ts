import { Value } from "@sinclair/typebox/value";
import { DEFAULT_PLAYLISTS, type ControlPlaneSettings } from "../../control-plane/core/settings.js";
import type { HostSettings } from "../../gameserver/core/settings.js";
import type { GatewayContext } from "../../gateway/core/context.js";
import { Failure } from "../core/failure.js";
import { findDisagreements } from "./agreement.js";
import { checkSettings } from "./check-settings.js";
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
  /** These two are used unless the file sets them under `host.rooms`. */
  readonly replayPercent?: number;
  readonly fillNewFields?: boolean;
  /** The container's memory limit, or 0. It lowers `host.standby.maxBytes`, unless the file sets that. */
  readonly memoryBytes?: number;
}

const MAX_FILE_BYTES = 128 * 1024;
const MAX_MISTAKES_SHOWN = 50;
const MAX_LINE_CHARACTERS = 500;

/** Reads matchfleet.yaml, or gives the defaults if there is no file. Reports every mistake at once. */
export function readConfig(
  file: string | undefined,
  { capacity, guestsPerMinute, replayPercent, fillNewFields, memoryBytes }: Adjustments = {},
): Config {
  const source = parseYaml(file === undefined ? "" : readTextFile(file, MAX_FILE_BYTES));
  if (source.tree === undefined) throw refusal(file, source.mistakes);

  const { given, mistakes: refused } = checkSettings(source.tree);
  const settings = Value.Default(ConfigFile, {
    playlists: Value.Clone(DEFAULT_PLAYLISTS),
    ...given,
    api: { guestsPerMinute, ...given?.api },
  }) as ConfigFile;
  const mistakes = [...refused, ...findDisagreements(settings, capacity)].map(({ path, cause }) => ({
    line: source.lineOf(path),
    cause: path.length > 0 ? `${path.join(".")}: ${cause}` : cause,
  }));
  if (mistakes.length + source.mistakes.length > 0) throw refusal(file, [...source.mistakes, ...mistakes]);
  const { host, gateway, ...controlPlane } = settings;
  if (replayPercent !== undefined) host.rooms.replayPercent ??= replayPercent;
  if (fillNewFields) host.rooms.fillNewFields = given?.host?.rooms?.fillNewFields ?? true;
  if (memoryBytes && given?.host?.standby?.maxBytes === undefined)
    host.standby.maxBytes = Math.min(host.standby.maxBytes, Math.floor(memoryBytes / 4));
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
