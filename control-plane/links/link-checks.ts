import type { Static, TObject, TUnion } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { GatewayMessage } from "../../runtime/link/gateway-messages.js";
import { HostMessage } from "../../runtime/link/messages.js";

type Check<Message> = (message: unknown) => Message | undefined;

export const checkHostMessage: Check<HostMessage> = checkerOf(HostMessage, "host");
export const checkGatewayMessage: Check<GatewayMessage> = checkerOf(GatewayMessage, "gateway");

/** A message of an unknown type comes from a later release, and is skipped so that its link holds. */
function checkerOf<Schema extends TUnion<TObject[]>>(schema: Schema, role: string): Check<Static<Schema>> {
  const checkers = new Map(
    schema.anyOf.map((kind) => [kind.properties.type?.const, TypeCompiler.Compile(kind)]),
  );
  return (message) => {
    const type = (message as { type?: unknown } | null | undefined)?.type;
    if (typeof type !== "string") throw new Error(`a ${role} message must be an object with a type`);
    const checker = checkers.get(type);
    if (!checker) return undefined;
    if (checker.Check(message)) return message as Static<Schema>;
    throw new Error(
      `a ${role}'s ${type} is not valid at ${checker.Errors(message).First()?.path.slice(0, 100)}`,
    );
  };
}
