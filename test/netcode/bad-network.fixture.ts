import { onTestFinished, vi } from "vitest";
import { LossyLink } from "../../client/room/lossy-link.js";
import { LiveRoom } from "../../gameserver/hosting/live-room.js";
import { LossyFeed } from "../../gameserver/replication/feeds.js";
import type { SimFleet } from "../simulator/sim-fleet.js";

export const isPlayer = (machine) => machine.name.startsWith("player");

export const BAD = { roundTripMs: 150, jitterMs: 30, loss: 0.1, duplication: 0.05 };

export interface Weather {
  roundTripMs: number;
  /** Each way, a packet is up to this much early or late. */
  jitterMs: number;
  loss: number;
  duplication: number;
}

/**
 * Gives players what a datagram transport gives them: snapshots and inputs travel as datagrams, and
 * the rest on a stream, where a loss shows as a retransmission that holds up all behind it.
 */
export class BadNetwork {
  readonly counts = { sent: 0, lost: 0, duplicated: 0, reordered: 0 };
  /** Players to whom no datagram gets through. */
  readonly unreachable = new Set();
  /** By player id, the newest socket at either end. */
  private readonly hostEnds = new Map();
  private readonly clientEnds = new Map();

  constructor(
    private readonly fleet: SimFleet,
    readonly weather: Weather,
    hasDatagrams = true,
  ) {
    fleet.network.latencyMs = (from, to) => {
      if (!isPlayer(from) && !isPlayer(to)) return 1;
      return this.delayMs() + (fleet.random() < weather.loss ? weather.roundTripMs : 0);
    };
    if (!hasDatagrams) return;
    const { admit } = LiveRoom.prototype;
    const attach = (viewer) => this.attach(viewer);
    const spy = vi.spyOn(LiveRoom.prototype, "admit").mockImplementation(function (session, player, ...rest) {
      attach({ session, player });
      admit.call(this, session, player, ...rest);
    });
    onTestFinished(() => spy.mockRestore());
  }

  async addPlayer() {
    const player = this.fleet.addPlayer();
    const signIn = player.client.signInAsGuest(player.name);
    await this.fleet.time.advance(1000);
    const { playerId } = await signIn;
    const { setup } = player.client;
    const { openSocket } = setup.environment;
    const listeners = new Map();
    setup.environment.openSocket = (url, listener) => {
      listeners.set(url, listener);
      return openSocket(url, listener);
    };
    setup.lossyLinkTo = (url) => {
      const viewer = this.hostEnds.get(playerId);
      const listener = listeners.get(url);
      this.clientEnds.set(viewer, (message) => this.unreachable.has(player) || listener.onMessage(message));
      const post = this.path();
      return new LossyLink((snapshotId, inputs) =>
        post(() => viewer.session.lossyMessage(snapshotId, inputs)),
      );
    };
    return player;
  }

  private attach(viewer): void {
    const post = this.path();
    // A datagram that overtakes the welcome finds nobody.
    viewer.session.lossy = new LossyFeed(
      (message) => post(() => this.clientEnds.get(viewer)?.(message)),
      this.fleet.time,
    );
    this.hostEnds.set(viewer.player.id, viewer);
  }

  private path(): (deliver: () => void) => void {
    const { fleet, weather, counts } = this;
    let newest = 0;
    return (deliver) => {
      const serial = ++counts.sent;
      if (fleet.random() < weather.loss) {
        counts.lost++;
        return;
      }
      const arrive = () => {
        if (serial < newest) counts.reordered++;
        newest = Math.max(newest, serial);
        deliver();
      };
      fleet.time.after(this.delayMs(), arrive);
      if (fleet.random() >= weather.duplication) return;
      counts.duplicated++;
      fleet.time.after(this.delayMs() + weather.roundTripMs * fleet.random(), arrive);
    };
  }

  private delayMs(): number {
    return this.weather.roundTripMs / 2 + (this.fleet.random() * 2 - 1) * this.weather.jitterMs;
  }
}
