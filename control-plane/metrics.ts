import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** One replica's metrics. Gauges of the whole fleet come from the leader alone, so that they can be summed. */
export class Metrics {
  readonly registry = new Registry();

  readonly leader = this.gauge("leader", "1 on the replica that matches, places and drains.");
  readonly links = this.gauge("host_links", "Hosts linked to this replica.");
  readonly feeds = this.gauge("event_sockets", "Players' event sockets on this replica.");
  readonly chats = this.gauge("chat_sockets", "Chat sockets on this replica.");
  readonly gateways = this.gauge("gateway_links", "Gateways linked to this replica.");
  readonly hosts = this.gauge("fleet_hosts", "Hosts by state.", "state");
  readonly capacity = this.gauge("fleet_capacity", "Capacity of the hosts that take rooms.");
  readonly load = this.gauge("fleet_load", "Load on the hosts that are not lost.");
  readonly parkedRooms = this.gauge("fleet_parked_rooms", "Saved rooms that wait for a host.");
  readonly blockedDrains = this.gauge("fleet_blocked_drains", "Drains that something holds up.");
  readonly waiting = this.gauge("tickets_waiting", "Players in the queue.", "playlist");

  readonly tickets = this.counter("tickets_total", "Tickets by how they ended.", "playlist", "status");
  readonly arrivals = this.counter("arrivals_total", "Room starts, moves and restores.", "kind", "outcome");
  readonly doubts = this.counter("silence_reports_total", "What came of rooms reported silent.", "verdict");
  readonly results = this.counter("results_total", "Results recorded.", "playlist", "outcome");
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
  readonly requests = new Histogram({
    name: "matchfleet_http_request_seconds",
    help: "REST requests. Long polls count their wait.",
    labelNames: ["method", "route", "status"],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 30],
    registers: [this.registry],
  });

  clearFleetGauges(): void {
    for (const gauge of [
      this.hosts,
      this.capacity,
      this.load,
      this.parkedRooms,
      this.blockedDrains,
      this.waiting,
    ]) {
      gauge.reset();
    }
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `matchfleet_${name}`, help, labelNames, registers: [this.registry] });
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `matchfleet_${name}`, help, labelNames, registers: [this.registry] });
  }
}
