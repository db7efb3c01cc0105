import { isRecord } from "../../protocol/codec/contract.js";

/**
 * An arrow function returns what its one expression happens to give, such as a count or an entity
 * just added. So only a value with the state's shape, which the state does not hold, is a new state.
 */
export function isNewState(returned: unknown, state: unknown): boolean {
  if (Object.is(returned, state) || typeof returned !== typeof state) return false;
  if (typeof state !== "object") return true;
  if (!isRecord(returned) || !isRecord(state)) return false;
  const isPartOf = (part: object, whole: object): boolean => {
    const keys = Object.keys(part);
    return keys.length > 0 && keys.every((key) => Object.hasOwn(whole, key));
  };
  if (ArrayBuffer.isView(returned) || !(isPartOf(returned, state) || isPartOf(state, returned))) return false;
  return !Object.values(state).some((value) => value === returned || holds(value, returned));
}

function holds(container: unknown, value: object): boolean {
  if (typeof container !== "object" || container === null || ArrayBuffer.isView(container)) return false;
  return (container instanceof Map ? [...container.values()] : Object.values(container)).includes(value);
}
