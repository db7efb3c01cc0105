import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { readContractFile } from "../config/contract-file.js";
import { Failure, whyUnreadable } from "../core/failure.js";
import { LANGUAGES } from "../generate/languages.js";
import { contractOfGame, finish } from "./contract.js";

export interface GenerateFlags {
  readonly lang: string;
  readonly out?: string;
  readonly namespace?: string;
  readonly contract?: string;
}

export async function generate(gamePath: string | undefined, flags: GenerateFlags): Promise<void> {
  const { lang, out, namespace } = flags;
  const contract =
    flags.contract === undefined ? await contractOfGame(gamePath) : readContractFile(flags.contract);
  if (contract.frames)
    throw new Failure(`${contract.name} is in frame mode, which only the TypeScript SDK can play`);
  const write = await LANGUAGES[lang]!();
  const code = write(contract, { namespace }).trimEnd();
  if (out === undefined) return finish(code, 0);
  try {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, `${code}\n`);
  } catch (error) {
    throw new Failure(`cannot write ${out}: ${whyUnreadable(error)}`);
  }
  finish(`Wrote ${out}, for contract ${contract.viewVersion}`, 0);
}
