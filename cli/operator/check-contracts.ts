import { compareContracts, worstOf, type Change, type Verdict } from "../../protocol/contracts/compare.js";
import type { Contract } from "../../protocol/contracts/contract.js";
import type { ContractListing } from "../../protocol/rest.js";
import { readContract } from "../../runtime/read-contract.js";
import { EXIT, Failure } from "../core/failure.js";
import type { AdminClient } from "./admin-client.js";
import { table } from "./format.js";

/** What a build would do to the clients of one contract. */
export interface Finding {
  readonly viewVersion: string;
  readonly verdict: Verdict;
  /** Absent for a file. */
  readonly players?: number;
  readonly changes: readonly Change[];
}

export function checkAgainst(client: Contract, build: Contract): Finding {
  return findingOf(client.viewVersion, compareContracts(client, build), build);
}

/** Leaves out retired contracts, and those of another number that no host serves any more. */
export async function checkAgainstFleet(admin: AdminClient, build: Contract): Promise<Finding[]> {
  const listings = await admin.contracts();
  if (!listings)
    throw new Failure("this control plane keeps no contracts; upgrade it, or check a file", EXIT.usage);
  const matters = ({ state, servedBy, game, contractVersion }: ContractListing): boolean =>
    state !== "retired" &&
    (servedBy > 0 || (game === build.name && contractVersion === (build.contractVersion ?? 1)));
  return Promise.all(
    listings.filter(matters).map(async ({ viewVersion, state, players }) => {
      const finding =
        state === "unknown"
          ? findingOf(viewVersion, viewVersion === build.viewVersion ? [] : [UNREPORTED], build)
          : checkAgainst(readContract(await admin.contract(viewVersion)), build);
      return { ...finding, players };
    }),
  );
}

const UNREPORTED: Change = {
  path: "contract",
  verdict: "breaking",
  reason: "its hosts have not reported it; export it from that build's source, and run contract add",
};
const UNDETECTED: Change = {
  path: "contractVersion",
  verdict: "breaking",
  reason:
    "input and view are the same, so hosts cannot tell these clients from new ones; raise it to refuse them",
};

function findingOf(viewVersion: string, changes: Change[], build: Contract): Finding {
  const verdict = worstOf(changes);
  const isUndetected = verdict === "breaking" && viewVersion === build.viewVersion;
  return { viewVersion, verdict, changes: isUndetected ? [...changes, UNDETECTED] : changes };
}

export function formatFindings(findings: readonly Finding[]): string {
  if (findings.length === 0) return "The fleet serves no contract, so there is none to break.";
  return findings.map(formatFinding).join("\n\n");
}

function formatFinding({ viewVersion, verdict, players, changes }: Finding): string {
  const title = `Clients of ${viewVersion}${players === undefined ? "" : ` (${players} playing)`}: ${verdict}`;
  if (changes.length === 0) return `${title}, nothing has changed`;
  return `${title}\n${table(changes.map((change) => [`  ${change.verdict}`, change.path, change.reason]))}`;
}
