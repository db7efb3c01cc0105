import { Counter, type Registry } from "prom-client";
import { every, sleep, type CancelTimer, type Clock } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { Duty, HostStatus } from "../../runtime/link/messages.js";
import type { Logger } from "../../runtime/logger.js";
import type { Host, Standing } from "../hosting/host.js";
import { planDuty } from "./plan-duty.js";
import type { GameServerView, Sidecar, SidecarConnection, StateCall } from "./sidecar.js";

const PING_MS = 2000;
const POLL_MS = 1000;
/** A call that has had no effect for this long was lost. */
const REPEAT_CALL_MS = 3000;
/** An empty host that has been shut down for this long has missed its SIGTERM. */
const MISSED_SIGNAL_MS = 3000;
const FIND_SIDECAR_MS = 60_000;
const FIND_RETRY_MS = 250;

/** Each write costs the cluster an update of the GameServer, and a counter's an Event too. */
export const COUNTER_PERIOD_MS = 10_000;
const LABEL_PERIOD_MS = 2000;
const COUNTERS = ["rooms", "players", "load"] as const;

export interface AgentOptions {
  readonly host: Pick<Host, "standing" | "status" | "setReady" | "observe">;
  readonly sidecar: Sidecar;
  /** Whether the step loop runs. */
  readonly isHealthy: () => boolean;
  /** A container's first process ignores a signal that comes before Node has started. This stands in for it. */
  readonly terminate: () => void;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly registry: Registry;
}

/** The name of the GameServer that this process runs in. Waits for a sidecar that is still starting. */
export async function gameServerName(sidecar: Sidecar, clock: Clock): Promise<string> {
  const deadlineMs = clock.elapsed() + FIND_SIDECAR_MS;
  for (;;) {
    try {
      return (await sidecar.call((sdk) => sdk.read())).name;
    } catch (error) {
      if (clock.elapsed() >= deadlineMs) {
        const what = `Agones' sidecar did not answer within ${FIND_SIDECAR_MS / 1000} s`;
        throw new Error(`${what}: ${messageOf(error)}`, { cause: error });
      }
      await sleep(clock, FIND_RETRY_MS);
    }
  }
}

/**
 * Keeps a listening host's GameServer in the state that its duty asks for, and lets the host take rooms
 * only while it is Allocated. While Agones does not answer, the host stays as it is.
 */
export class AgonesAgent {
  private readonly board: StatusBoard;
  private readonly calls: Counter<"call" | "outcome">;
  private readonly cleanUps: CancelTimer[];
  private generation = 0;
  private generationAtLastPoll = 0;
  private lastCall: { call: StateCall; atMs: number } | undefined;
  private shutDownAtMs: number | undefined;
  private isReturning = false;
  private isReconciling = false;
  private isWoken = false;
  private isFailing = false;
  private isStopped = false;
  private leaving: Promise<unknown> | undefined;

  constructor(private readonly options: AgentOptions) {
    const { host, clock, registry } = options;
    this.board = new StatusBoard(clock);
    this.calls = new Counter({
      name: "matchfleet_host_agones_calls_total",
      help: "Calls to Agones' sidecar, by whether it answered them.",
      labelNames: ["call", "outcome"],
      registers: [registry],
    });
    let { standing } = host;
    this.cleanUps = [
      every(clock, PING_MS, () => this.ping()),
      every(clock, POLL_MS, () => this.poll()),
      host.observe(() => {
        if (host.standing !== standing) this.wake();
        standing = host.standing;
      }),
    ];
    this.ping();
    this.wake();
  }

  /** Has Agones start a replacement now, rather than when this pod exits. It does not wait for the answer. */
  leave(): void {
    this.leaving ??= this.request("shutdown");
  }

  /** Resolves within the deadline of one call. */
  async stop(): Promise<void> {
    this.isStopped = true;
    for (const cleanUp of this.cleanUps) cleanUp();
    await this.leaving;
    this.options.sidecar.close();
  }

  private get duty(): Duty | undefined {
    return this.leaving ? "shutdown" : this.options.host.standing.duty;
  }

  private ping(): void {
    if (this.options.isHealthy()) void this.attempt("health", (sdk) => sdk.ping());
  }

  private poll(): void {
    if (!this.isFailing) this.options.sidecar.keepWatching(this.generationAtLastPoll, () => this.wake());
    this.generationAtLastPoll = this.generation;
    this.wake();
  }

  /** One pass at a time, so that calls reach the sidecar in the order in which they were decided. */
  private wake(): void {
    this.isWoken = true;
    if (this.isReconciling || this.isStopped) return;
    this.isReconciling = true;
    this.isWoken = false;
    void this.reconcile().finally(() => {
      this.isReconciling = false;
      if (this.isWoken) this.wake();
    });
  }

  private async reconcile(): Promise<void> {
    const { host } = this.options;
    const server = (await this.attempt("read", (sdk) => sdk.read()))?.result;
    // A restarted sidecar may serve an older GameServer, and acting on that could undo an allocation.
    if (!server || server.generation < this.generation || this.isStopped) return;
    this.generation = server.generation;
    await this.followDuty(server);
    for (const write of this.board.dueWrites(server, host.status(), host.standing)) {
      if (this.isStopped || !(await this.attempt("show", write))) return;
    }
  }

  private async followDuty({ state }: GameServerView): Promise<void> {
    const { host, clock } = this.options;
    const { rooms, handoffs } = host.status();
    if (state !== "Allocated") this.isReturning = false;
    this.shutDownAtMs = state === "Shutdown" ? (this.shutDownAtMs ?? clock.elapsed()) : undefined;
    const isOverdue = clock.elapsed() - (this.shutDownAtMs ?? Infinity) >= MISSED_SIGNAL_MS;
    if (isOverdue && rooms + handoffs === 0 && !this.leaving) this.options.terminate();
    const { duty, isReturning } = this;
    const { takesRooms, call } = planDuty({ state, duty, isReturning, isEmpty: rooms + handoffs === 0 });
    if (takesRooms !== undefined) host.setReady(takesRooms);
    if (call === "ready" && state === "Allocated") this.isReturning = true;

    const { lastCall } = this;
    if (!call) this.lastCall = undefined;
    else if (call !== lastCall?.call || clock.elapsed() - lastCall.atMs >= REPEAT_CALL_MS) {
      await this.request(call);
    }
  }

  private request(call: StateCall): Promise<unknown> {
    const { clock, logger } = this.options;
    if (call !== this.lastCall?.call) logger.info({ call }, "calling Agones");
    this.lastCall = { call, atMs: clock.elapsed() };
    return this.attempt(call, (sdk) => sdk.request(call));
  }

  /** Undefined if the call failed. An outage is logged when it begins and when it ends. */
  private async attempt<Result>(
    call: StateCall | "health" | "read" | "show",
    action: (sdk: SidecarConnection) => Promise<Result>,
  ): Promise<{ result: Result } | undefined> {
    const { sidecar, logger } = this.options;
    try {
      const result = await sidecar.call(action);
      this.calls.inc({ call, outcome: "ok" });
      if (this.isFailing) logger.info("Agones' sidecar answers again");
      this.isFailing = false;
      return { result };
    } catch (error) {
      this.calls.inc({ call, outcome: "failed" });
      if (!this.isFailing && !this.isStopped) {
        logger.warn({ call, reason: messageOf(error) }, "a call to Agones' sidecar failed; retrying");
      }
      this.isFailing = true;
      return undefined;
    }
  }
}

type Write = (connection: SidecarConnection) => Promise<void>;

/** Shows a host's figures and its drain on its GameServer. They are for people and autoscalers only. */
class StatusBoard {
  private countedAtMs = -Infinity;
  private labelledAtMs = -Infinity;

  constructor(private readonly clock: Clock) {}

  /** Compares with the GameServer, not with what was sent, so that a write which was lost is made again. */
  dueWrites(server: GameServerView, status: HostStatus, standing: Standing): Write[] {
    const nowMs = this.clock.elapsed();
    const labels = nowMs - this.labelledAtMs >= LABEL_PERIOD_MS ? labelWrites(server, status, standing) : [];
    const counts = nowMs - this.countedAtMs >= COUNTER_PERIOD_MS ? counterWrites(server, status) : [];
    if (labels.length > 0) this.labelledAtMs = nowMs;
    if (counts.length > 0) this.countedAtMs = nowMs;
    return [...labels, ...counts];
  }
}

function labelWrites({ labels }: GameServerView, status: HostStatus, standing: Standing): Write[] {
  const drain = standing.drained ? "drained" : standing.draining || status.terminating ? "draining" : "none";
  return labels.get("agones.dev/sdk-drain") === drain ? [] : [(sdk) => sdk.setLabel("drain", drain)];
}

/** Agones refuses a counter that the Fleet does not declare, and a count above its capacity. */
function counterWrites({ counters }: GameServerView, status: HostStatus): Write[] {
  return COUNTERS.flatMap((name): Write[] => {
    const shown = counters.get(name);
    const count = Math.min(status[name], shown?.capacity ?? 0);
    return !shown || shown.count === count ? [] : [(sdk) => sdk.setCounter(name, count)];
  });
}
