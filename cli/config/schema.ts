import { Type, type Static, type TSchema } from "@sinclair/typebox";
import { ControlPlaneSettings } from "../../control-plane/core/settings.js";
import { HostSettings } from "../../gameserver/core/settings.js";
import { GatewaySettings } from "../../gateway/core/settings.js";

export const ConfigFile = Type.Object({
  ...ControlPlaneSettings.properties,
  host: HostSettings,
  gateway: GatewaySettings,
});
export type ConfigFile = Static<typeof ConfigFile>;

export type KeyPath = readonly (string | number)[];

export interface Mistake {
  readonly path: KeyPath;
  readonly cause: string;
}

/** The words that a setting chooses between, if it is a choice. */
export function choicesOf(schema: TSchema): string[] | undefined {
  const options = "const" in schema ? [schema] : (schema.anyOf as TSchema[] | undefined);
  return options?.every((option) => typeof option.const === "string")
    ? options.map((option) => option.const as string)
    : undefined;
}
