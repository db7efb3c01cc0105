import type { Contract } from "../../protocol/contracts/contract.js";

/** Gives the text of one file, which embeds the contract and types it. */
export type Writer = (contract: Contract, options: { namespace?: string }) => string;

/** What `matchfleet generate --lang` takes, and how to load each one's writer. */
export const LANGUAGES: Readonly<Record<string, () => Promise<Writer>>> = {
  cpp: async () => (await import("./cpp.js")).generateCpp,
  csharp: async () => (await import("./csharp.js")).generateCsharp,
};
