import type { Contract } from "../../protocol/contracts/contract.js";
import { MAX_CONTRACT_FILE_BYTES, readContract } from "../../runtime/read-contract.js";
import { causeOf, Failure } from "../core/failure.js";
import { readTextFile } from "./text-file.js";

export function readContractFile(file: string): Contract {
  const text = readTextFile(file, MAX_CONTRACT_FILE_BYTES);
  if (text.trim() === "") throw new Failure(`${file} is empty; write it with matchfleet contract export`);
  try {
    return readContract(JSON.parse(text));
  } catch (error) {
    const cause = causeOf(error).replaceAll(/\p{Cc}+/gu, " ");
    throw new Failure(`${file} is not ${error instanceof SyntaxError ? "JSON" : "a contract"}: ${cause}`);
  }
}
