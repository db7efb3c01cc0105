import type { Contract } from "../../protocol/contracts/contract.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import type { ContractListing } from "../../protocol/rest.js";
import { readContract } from "../../runtime/read-contract.js";
import type { Context } from "../core/context.js";
import { isServing, readFleet, servesAll, type HostView } from "./host.js";
import { transact, type Transaction } from "../store/transaction.js";
import { Catalog, contracts } from "./contract-catalog.js";

type Subject = Pick<ContractListing, "viewVersion" | "game" | "contractVersion" | "state">;

/** Those that the fleet remembers, oldest first, and then any others that hosts run. */
export function listContracts({ store }: Pick<Context, "store">): Promise<ContractListing[]> {
  return transact(store, async (tx) => {
    const [{ entries }, fleet] = await Promise.all([Catalog.read(tx), liveHosts(tx)]);
    const stored = await tx.peekMany(
      contracts,
      entries.map(({ viewVersion }) => viewVersion),
    );
    const subjects = new Map<string, Subject>();
    for (const [position, { viewVersion, retired }] of entries.entries()) {
      if (!stored[position]) continue;
      const { name: game, contractVersion = 1 } = JSON.parse(stored[position].json) as Contract;
      subjects.set(viewVersion, {
        viewVersion,
        game,
        contractVersion,
        state: retired ? "retired" : "active",
      });
    }
    for (const { build } of fleet) {
      const { viewVersion, game, contractVersion = 1 } = build;
      if (!subjects.has(viewVersion))
        subjects.set(viewVersion, { viewVersion, game, contractVersion, state: "unknown" });
    }
    return Array.from(subjects.values(), (subject) => listingOf(subject, fleet));
  });
}

export async function findContract(
  { store }: Pick<Context, "store">,
  viewVersion: string,
): Promise<Contract> {
  const stored = await transact(store, (tx) => tx.peek(contracts, viewVersion));
  if (!stored) throw unknownContract(viewVersion);
  return JSON.parse(stored.json) as Contract;
}

/** Returns its view version. Safe to repeat. */
export async function addContract(
  { store, clock, logger }: Pick<Context, "store" | "clock" | "logger">,
  json: unknown,
): Promise<string> {
  const contract = fromRequest(json);
  const { viewVersion } = contract;
  await transact(store, async (tx) =>
    (await Catalog.read(tx)).add({ viewVersion, json: JSON.stringify(contract) }, clock.now()),
  );
  logger.info({ viewVersion }, "contract added");
  return viewVersion;
}

/** Safe to repeat. */
export async function retireContract(
  { store, logger }: Pick<Context, "store" | "logger">,
  viewVersion: string,
): Promise<void> {
  await transact(store, async (tx) => {
    const [catalog, fleet] = await Promise.all([Catalog.read(tx), liveHosts(tx)]);
    const runner = fleet.find(({ build }) => build.viewVersion === viewVersion);
    if (runner) {
      const message = `Host ${runner.id} runs a build with this contract; deploy another build first.`;
      throw new MatchfleetError("contract_in_use", message);
    }
    const entry = catalog.find(viewVersion);
    if (!entry) throw unknownContract(viewVersion);
    catalog.retire(entry);
  });
  logger.info({ viewVersion }, "contract retired");
}

function fromRequest(json: unknown): Contract {
  try {
    return readContract(json);
  } catch (error) {
    throw new MatchfleetError("invalid_request", `The body is not a contract: ${messageOf(error)}.`);
  }
}

function unknownContract(viewVersion: string): MatchfleetError {
  return new MatchfleetError("not_found", `The fleet has no contract ${viewVersion}.`);
}

async function liveHosts(tx: Transaction): Promise<HostView[]> {
  return (await readFleet(tx)).filter(({ heartbeat }) => heartbeat);
}

function listingOf(subject: Subject, fleet: readonly HostView[]): ContractListing {
  const { viewVersion } = subject;
  return {
    ...subject,
    hosts: fleet.filter(({ build }) => build.viewVersion === viewVersion).length,
    servedBy: fleet.filter((host) => isServing(host) && servesAll(host, [viewVersion])).length,
    players: fleet.reduce((sum, host) => sum + playersOn(host, viewVersion), 0),
  };
}

function playersOn({ build, heartbeat }: HostView, viewVersion: string): number {
  const { players, foreignPlayers = {} } = heartbeat!.status;
  if (build.viewVersion !== viewVersion) return foreignPlayers[viewVersion] ?? 0;
  return Object.values(foreignPlayers).reduce((own, others) => own - others, players);
}
