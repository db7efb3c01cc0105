import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { OUTCOMES } from "../../protocol/messages.js";
import type { MemoryUse } from "../store/store.js";

const ABORT_CAUSES = [
  "unavailable",
  "incompatible",
  "failed",
  "hung",
  "timeout",
  "unsavable",
  "expired",
  "host_gone",
  "cancelled",
  "unready",
] as const;

/** Why a room's start, move or restore was given up. */
export type AbortCause = (typeof ABORT_CAUSES)[number];

/** One replica's metrics. Gauges of the whole fleet come from the leader alone, so that they can be summed. */
export class Metrics {
  readonly registry = new Registry();
  private readonly fleetGauges: Gauge[] = [];

  readonly leader = this.gauge("leader", "1 on the replica that drains, restores and scales the fleet.");
  readonly links = this.gauge("host_links", "Hosts linked to this replica.");
  readonly feeds = this.gauge("event_sockets", "Players' event sockets on this replica.");
  readonly chats = this.gauge("chat_sockets", "Chat sockets on this replica.");
  readonly gateways = this.gauge("gateway_links", "Gateways linked to this replica.");
  readonly hosts = this.fleetGauge("fleet_hosts", "Hosts by state.", "state");
  readonly capacity = this.fleetGauge("fleet_capacity", "Capacity of the hosts that take rooms.");
  readonly load = this.fleetGauge("fleet_load", "Load on the hosts that are not lost.");
  readonly parkedRooms = this.fleetGauge("fleet_parked_rooms", "Saved rooms that wait for a host.");
  readonly sleepingRooms = this.fleetGauge("sleeping_rooms", "Rooms that are asleep in the archive.");
  readonly blockedRooms = this.fleetGauge(
    "sleeping_rooms_blocked",
    "Those of them that could not wake, or could not go on.",
  );
  readonly unprotectedRooms = this.fleetGauge(
    "fleet_unprotected_rooms",
    "Running rooms that a crash of their host would rewind.",
    "cause",
  );
  readonly blockedDrains = this.fleetGauge("fleet_blocked_drains", "Drains that something holds up.");
  readonly waiting = this.fleetGauge("players_waiting", "Players in the queue.", "playlist");
  readonly oldestTicket = this.fleetGauge(
    "oldest_ticket_seconds",
    "The age of the queue's oldest ticket.",
    "playlist",
  );
  readonly players = this.fleetGauge("fleet_players", "Players connected to hosts.");
  readonly rooms = this.fleetGauge(
    "fleet_rooms",
    "Rooms that hosts own, lost hosts too, by their build.",
    "version",
  );
  readonly roomsToMove = this.fleetGauge("fleet_rooms_to_move", "Rooms on hosts that drain, or wait to.");
  readonly rolloutHosts = this.fleetGauge("rollout_hosts", "Ready or Allocated GameServers.", "template");
  readonly rolloutHalted = this.fleetGauge("rollout_halted", "1 while a new build's trial is halted.");
  readonly rolloutPercent = this.fleetGauge(
    "rollout_percent",
    "The share of all rooms that the trial's step gives the new build; 0 outside a step.",
  );
  readonly buildHosts = this.fleetGauge("build_hosts", "Hosts that are not lost, by their build.", "version");
  readonly buildFailedRooms = this.fleetGauge(
    "build_failed_rooms",
    "Rooms that have failed on the build's present hosts, those that then returned too.",
    "version",
  );
  readonly buildStep = this.fleetGauge(
    "build_step_seconds",
    "The median time of one room's step, on the build's median host.",
    "version",
  );
  readonly shortage = this.fleetGauge(
    "fleet_shortage",
    "1 while hosts are needed and none can be allocated.",
  );
  readonly outbox = this.fleetGauge("archive_outbox", "Results that wait in Redis for the archive.");
  readonly outboxAge = this.fleetGauge(
    "archive_outbox_seconds",
    "How long the oldest of them has waited; 0 if there is none.",
  );
  private readonly storeUsed = this.fleetGauge(
    "store_memory_bytes",
    "Redis' memory in use; 0 if it does not tell.",
  );
  private readonly storeLimit = this.fleetGauge(
    "store_memory_limit_bytes",
    "Redis' `maxmemory`; 0 if it has none, or does not tell.",
  );
  private readonly storeFull = this.fleetGauge(
    "store_full",
    "1 while Redis refuses writes for lack of memory.",
  );

  readonly tickets = this.counter("tickets_total", "Tickets by how they ended.", "playlist", "status");
  readonly arrivals = this.counter(
    "arrivals_total",
    "Room starts, moves, takeovers, restores, returns and wakes.",
    "kind",
    "outcome",
  );
  readonly silenceReports = this.counter(
    "silence_reports_total",
    "What came of rooms reported silent.",
    "verdict",
  );
  readonly results = this.counter("results_total", "Results recorded.", "playlist", "outcome");
  readonly resultsEvicted = this.counter(
    "results_evicted_total",
    "Results deleted early, to free Redis' memory.",
  );
  readonly lost = this.counter("matches_lost_total", "Matches cut short, not by their players.", "cause");
  readonly rewinds = this.counter("rewinds_total", "Rooms restored from a periodic checkpoint.");
  readonly webhookAttempts = this.counter(
    "webhook_attempts_total",
    "Results posted to the webhook.",
    "outcome",
  );
  readonly webhookDropped = this.counter("webhook_dropped_total", "Results that the webhook never accepted.");
  readonly failures = this.counter("background_failures_total", "Background work that threw.", "work");

  readonly ticketWait = new Histogram({
    name: "matchfleet_ticket_wait_seconds",
    help: "From a ticket's creation to its assignment.",
    labelNames: ["playlist"],
    buckets: [0.1, 0.25, 0.5, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160],
    registers: [this.registry],
  });
  readonly handover = new Histogram({
    name: "matchfleet_handover_seconds",
    help: "From a room's export, or the loss of its host, to the commit of its next owner.",
    labelNames: ["kind"],
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 120],
    registers: [this.registry],
  });
  readonly requests = new Histogram({
    name: "matchfleet_http_request_seconds",
    help: "REST requests. Long polls count their wait.",
    labelNames: ["method", "route", "status"],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 30],
    registers: [this.registry],
  });

  /** Starts series at zero, because Prometheus misses the first event of one that does not. */
  constructor(playlists: readonly string[] = []) {
    for (const playlist of playlists) {
      this.ticketWait.zero({ playlist });
      for (const status of ["matched", "cancelled", "expired"]) this.tickets.inc({ playlist, status }, 0);
      for (const outcome of OUTCOMES) this.results.inc({ playlist, outcome }, 0);
    }
    for (const kind of ["start", "move", "restore"])
      for (const outcome of ["committed", ...ABORT_CAUSES]) this.arrivals.inc({ kind, outcome }, 0);
    for (const kind of ["takeover", "return", "wake"]) this.arrivals.inc({ kind, outcome: "committed" }, 0);
    for (const kind of ["move", "takeover", "restore", "return", "wake"]) this.handover.zero({ kind });
    for (const cause of ["unrestored", "forced", "failed"]) this.lost.inc({ cause }, 0);
    for (const verdict of ["ask", "heard", "dismiss", "restore"]) this.silenceReports.inc({ verdict }, 0);
    this.webhookAttempts.inc({ outcome: "delivered" }, 0);
    this.failures.inc({ work: "lease" }, 0);
  }

  setStoreMemory({ isFull, bytes }: MemoryUse): void {
    this.storeUsed.set(bytes?.used ?? 0);
    this.storeLimit.set(bytes?.limit ?? 0);
    this.storeFull.set(Number(isFull));
  }

  clearFleetGauges(): void {
    for (const gauge of this.fleetGauges) gauge.reset();
  }

  private fleetGauge(name: string, help: string, ...labelNames: string[]): Gauge {
    const gauge = this.gauge(name, help, ...labelNames);
    this.fleetGauges.push(gauge);
    return gauge;
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `matchfleet_${name}`, help, labelNames, registers: [this.registry] });
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `matchfleet_${name}`, help, labelNames, registers: [this.registry] });
  }
}
