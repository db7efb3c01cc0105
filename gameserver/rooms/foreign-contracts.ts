import { InputCodec, ViewCodec } from "../../protocol/codec/index.js";
import { converts } from "../../protocol/contracts/compare.js";
import type { Contract } from "../../protocol/contracts/contract.js";
import { InputConverter } from "../../protocol/contracts/convert-input.js";
import { ViewConverter } from "../../protocol/contracts/convert-view.js";
import { messageOf } from "../../protocol/errors.js";
import type { KeptContract } from "../../runtime/link/messages.js";
import { MAX_CONTRACTS, readContract } from "../../runtime/read-contract.js";

/** More than the fleet keeps, so that one which it drops still serves the players who are here or on their way. */
const MAX_FOREIGN_CONTRACTS = 2 * MAX_CONTRACTS;

/** A build's own contract, with its codecs. */
interface Own {
  readonly contract: Contract;
  readonly input: InputCodec;
  readonly view: ViewCodec;
}

/** Another build's contract, and the conversions between it and this build's. */
export class ForeignContract {
  readonly view: ViewCodec;
  /** From its inputs to the host's. */
  readonly inputs: InputConverter;
  /** From the host's views to its own. */
  readonly views: ViewConverter;

  constructor(
    public contract: Contract,
    own: Own,
  ) {
    this.view = new ViewCodec(contract.view);
    this.inputs = new InputConverter(new InputCodec(contract.input), own.input);
    this.views = new ViewConverter(own.view, this.view);
  }
}

/** The contracts other than its own that a build serves, on one thread. They come only from the control plane. */
export class ForeignContracts {
  /** As the control plane last sent them. */
  kept: readonly KeptContract[] = [];
  /** By view version, in the order in which they were last sent. */
  private readonly served = new Map<string, ForeignContract>();

  constructor(private readonly own: Own) {}

  get isEmpty(): boolean {
    return this.served.size === 0;
  }

  get(viewVersion: string | undefined): ForeignContract | undefined {
    return viewVersion === undefined ? undefined : this.served.get(viewVersion);
  }

  /** Returns why any were left out, as those of a newer control plane may be. */
  learn(kept: readonly KeptContract[]): string[] {
    const complaints: string[] = [];
    this.kept = kept.slice(0, MAX_CONTRACTS);
    for (const { json } of this.kept) {
      try {
        this.add(readContract(JSON.parse(json)));
      } catch (error) {
        complaints.push(messageOf(error));
      }
    }
    for (const id of this.served.keys()) if (this.served.size > MAX_FOREIGN_CONTRACTS) this.served.delete(id);
    return complaints;
  }

  private add(contract: Contract): void {
    const { viewVersion } = contract;
    if (!converts(this.own.contract, contract)) throw new Error(`this build does not convert ${viewVersion}`);
    // Under the same id only the messages can differ, so the players who are connected keep their codecs.
    const foreign = this.served.get(viewVersion) ?? new ForeignContract(contract, this.own);
    foreign.contract = contract;
    this.served.delete(viewVersion);
    this.served.set(viewVersion, foreign);
  }
}
