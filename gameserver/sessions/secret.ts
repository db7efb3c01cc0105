import { randomUUID } from "node:crypto";

export function randomSecret(): string {
  return randomUUID().replaceAll("-", "");
}
