import type { Hello } from "../../protocol/messages.js";
import { writeConfirmation } from "../../protocol/udp/parts.js";
import { textOf } from "../../runtime/relay/records.js";
import type { ConnectionListener, Packet, PlayerConnection } from "../../runtime/sockets/connection.js";
import type { SeatRequest } from "../sessions/authenticator.js";
import type { SessionListener } from "../sessions/gateway-relay.js";
import type { CloseCause, Session } from "../sessions/session.js";
import { Traffic, type SessionNote, type ToWorker } from "./messages.js";
import type { Pipe } from "./pipe.js";

/** The route to the session that stands for this connection in a worker. */
export interface Route {
  readonly pipe: Pipe<ToWorker>;
  readonly number: number;
  /** The worker has seated the player, or the session has ended. May come twice. */
  answered(): void;
  forget(): void;
}

/**
 * The main thread's end of one connection. Its own session handles the hello, and a second session in the
 * room's worker handles the rest. The first still applies the rate limit, which bounds what can queue for a
 * busy worker, and sends the refusals that cannot wait for the worker.
 */
export class Forwarder implements SessionListener {
  private route: Route | null = null;
  private readonly unwritten: Packet[] = [];
  private isClosedByWorker = false;

  constructor(
    readonly session: Session,
    private readonly connection: PlayerConnection,
  ) {}

  forward(route: Route, request: SeatRequest): void {
    const { session, connection } = this;
    const { format, left, relayed } = session;
    this.route = route;
    session.handTo({
      ended: (_, cause) => {
        route.answered();
        // A handoff lasts until the transport has let go.
        if (!this.isClosedByWorker) this.release(cause);
      },
    });
    route.pipe.note({
      type: "open",
      session: route.number,
      request,
      format,
      left,
      isLossy: connection.sendLossy !== undefined,
      relayed: relayed && { gateway: relayed.gateway, route: relayed.route, continues: relayed.continues },
    });
  }

  greet(hello: Hello): void {
    this.session.greet(hello);
  }

  message(packet: Packet): void {
    const { route } = this;
    if (!route) this.session.message(packet);
    else if (this.charge()) route.pipe.packet(route.number, packet);
  }

  lossyMessage(snapshotId: number, inputs?: Uint8Array): void {
    const { route } = this;
    if (!route) return this.session.lossyMessage(snapshotId, inputs);
    if (this.charge()) route.pipe.add(Traffic.lossy, route.number, writeConfirmation({ snapshotId, inputs }));
  }

  echo(probe: Uint8Array): void {
    if (this.charge()) this.route?.pipe.add(Traffic.echo, this.route.number, probe);
  }

  roundTrip(durationMs: number): void {
    this.route?.pipe.note({ type: "roundTrip", session: this.route.number, durationMs });
  }

  noise(): void {
    this.session.noise();
  }

  refuse(...refusal: Parameters<ConnectionListener["refuse"]>): void {
    this.session.refuse(...refusal);
  }

  closed(cause: CloseCause = "released"): void {
    this.session.closed(cause);
    this.release(cause);
  }

  /** Traffic from the worker. */
  send(kind: number, body: Uint8Array): void {
    if (kind === Traffic.binary) this.unwritten.push(body);
    else if (kind === Traffic.text) this.unwritten.push(textOf(body));
    else if (kind === Traffic.lossy) this.connection.sendLossy?.(body);
    else {
      this.connection.send(this.unwritten, body.length > 0 ? body : undefined);
      this.unwritten.length = 0;
    }
  }

  obey(note: SessionNote): void {
    const { session } = this;
    switch (note.type) {
      case "answered":
        return this.route?.answered();
      case "seated":
        return session.relayed?.seated(note.seat);
      case "moving":
        return session.relayed?.moving();
      case "moved":
        return session.relayed?.moved(note.token);
      case "close":
        this.isClosedByWorker = true;
        return session.close();
    }
  }

  private charge(): boolean {
    this.session.noise();
    return this.session.isOpen;
  }

  private release(cause: CloseCause): void {
    const { route } = this;
    this.route = null;
    route?.pipe.note({ type: "closed", session: route.number, cause });
    route?.forget();
  }
}
