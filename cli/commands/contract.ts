import { Console } from "node:console";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { worstOf } from "../../protocol/contracts/compare.js";
import type { Contract } from "../../protocol/contracts/contract.js";
import { MAX_CONTRACT_BYTES } from "../../runtime/read-contract.js";
import { readContractFile } from "../config/contract-file.js";
import { causeOf, EXIT, Failure } from "../core/failure.js";
import { findGame } from "../game/find-game.js";
import { loadGame } from "../game/load-game.js";
import { checkAgainst, checkAgainstFleet, formatFindings } from "../operator/check-contracts.js";
import { adminClientFor, type OperatorFlags } from "./operator.js";

export interface CheckFlags extends Partial<OperatorFlags> {
  readonly game?: string;
  readonly allowLossy?: boolean;
}

export async function exportContract(gamePath: string | undefined): Promise<void> {
  finish(JSON.stringify(await contractOfGame(gamePath), null, 2), 0);
}

export async function checkContracts(file: string | undefined, flags: CheckFlags): Promise<void> {
  const { url } = flags;
  if (file === undefined && url === undefined) throw new Failure("give a contract's file, or --url");
  const client = file === undefined ? undefined : readContractFile(file);
  const build = await contractOfGame(flags.game);
  const contracts = client
    ? [checkAgainst(client, build)]
    : await checkAgainstFleet(adminClientFor({ ...flags, url: url! }), build);
  const verdict = worstOf(contracts);
  const report = { viewVersion: build.viewVersion, verdict, contracts };
  const exitCodes = { safe: 0, lossy: flags.allowLossy ? 0 : EXIT.lossy, breaking: EXIT.failed };
  finish(flags.json ? JSON.stringify(report, null, 2) : formatFindings(contracts), exitCodes[verdict]);
}

export async function addContract(file: string, flags: OperatorFlags): Promise<void> {
  const contract = readContractFile(file);
  await adminClientFor(flags).addContract(contract);
  confirm(contract.viewVersion, flags, "is added. Status shows how many hosts serve it.");
}

export async function retireContract(viewVersion: string, flags: OperatorFlags): Promise<void> {
  await adminClientFor(flags).retireContract(viewVersion);
  confirm(viewVersion, flags, "is retired. Its clients finish their matches, and get no new ones.");
}

function confirm(viewVersion: string, { json }: OperatorFlags, outcome: string): void {
  console.log(json ? JSON.stringify({ viewVersion }, null, 2) : `Contract ${viewVersion} ${outcome}`);
}

export async function contractOfGame(gamePath: string | undefined): Promise<Contract> {
  // What the game prints as it loads must stay out of the JSON.
  globalThis.console = new Console(process.stderr);
  const { game } = await loadGame(findGame(gamePath).entry);
  try {
    const { contract, contractJson, warnings } = buildGame(game);
    for (const warning of warnings) console.error(`warning: ${warning}`);
    if (contractJson === undefined)
      throw new Error(`the game's contract takes over ${MAX_CONTRACT_BYTES} bytes`);
    return contract;
  } catch (error) {
    throw new Failure(causeOf(error));
  }
}

/** The game's module may have left a timer running. */
export function finish(text: string, exitCode: number): void {
  process.stdout.write(`${text}\n`, () => process.exit(exitCode));
}
