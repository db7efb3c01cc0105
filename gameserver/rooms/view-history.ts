import { blend } from "../../protocol/blend.js";
import type { EntityFilter, Frame } from "../../protocol/codec/view-codec.js";
import type { Seat } from "../../protocol/context.js";
import type { ViewOf, ViewSchema } from "../../protocol/fields.js";
import { clampMoment, NO_MOMENT, partsOf } from "../../protocol/moment.js";
import type { GameBuild } from "./game-build.js";
import { callHook } from "./hooks.js";
import { currentMoment } from "./input-queue.js";
import type { Interest } from "./interest.js";
import { driverOf, type RoomData, type SavedHistory } from "./room-data.js";
import { viewKeyOf } from "./visibility.js";

/** A client works off a backlog by sending four inputs in five steps. */
const STEPS_PER_BACKLOGGED_INPUT = 6;

/** The views of one audience after each of the last steps, oldest first. */
interface Track {
  readonly frames: Frame[];
  shows?: EntityFilter;
}

/** For lag compensation: what each player was shown in the last steps. Without it, this keeps nothing. */
export class ViewHistory {
  /** By view key. Each ends at `tick`. */
  private tracks = new Map<number, Track>();
  private tick = 0;

  constructor(
    private readonly build: GameBuild,
    private readonly data: RoomData,
    private readonly interest: Interest,
  ) {
    const saved = data.history;
    delete data.history;
    // A host that knows nothing of histories passes an old one on.
    if (!saved || saved.tick !== data.tick || build.historySteps === 0) return;
    this.tick = saved.tick;
    for (const [key, views] of saved.views) {
      let base: Frame | undefined;
      const frames = views.map((bytes) => (base = build.view.decode(bytes, base)));
      this.tracks.set(key, { frames: frames.slice(-this.length) });
    }
  }

  /**
   * Inputs that were made while the room stood still wait in the queue afterwards, and so grow older than
   * `lagCompensation.seconds` through no fault of the player's. Until they are worked off, more is kept.
   */
  allowForBacklog(): void {
    const { build, data } = this;
    if (build.historySteps === 0 || data.tick === 0) return;
    data.backlogEndsAtTick = data.tick + STEPS_PER_BACKLOGGED_INPUT * data.limits.maxQueuedInputs;
  }

  /** Call it at the end of every step. Throws a HookError if the state does not fit the view. */
  record(): void {
    const { build, data } = this;
    if (build.historySteps === 0) return;
    const tracks = new Map<number, Track>();
    this.interest.invalidate();
    for (const seat of data.seats.values()) {
      const key = viewKeyOf(build.game, seat);
      if (seat.playerId === null || tracks.has(key)) continue;
      const track = this.tracks.get(key) ?? { frames: [] };
      track.shows ??= this.interest.filterFor(seat, "all");
      const [spare = build.view.createFrame()] = track.frames.splice(
        0,
        track.frames.length + 1 - this.length,
      );
      track.frames.push(this.capture({ ...spare, shows: track.shows }));
      tracks.set(key, track);
    }
    this.tracks = tracks;
    this.tick = data.tick;
  }

  seenBy(seat: Seat): ViewOf<ViewSchema> {
    const { game, view } = this.build;
    const player = driverOf(this.data, seat);
    const moment = player ? currentMoment(player.inputs) : NO_MOMENT;
    const frames = this.tracks.get(viewKeyOf(game, seat))?.frames;
    if (!frames || moment === NO_MOMENT) {
      this.interest.invalidate();
      return view.toView(this.capture(view.createFrame(this.interest.filterFor(seat, "all"))));
    }
    const oldest = this.tick - frames.length + 1;
    const { from, to, share } = partsOf(clampMoment(moment, oldest, this.tick));
    const viewAt = (tick: number): ViewOf<ViewSchema> => view.toView(frames[tick - oldest]!);
    return blend(game.view, viewAt(from), viewAt(to), share) as ViewOf<ViewSchema>;
  }

  save(): SavedHistory | undefined {
    // The step that closes a room records nothing, and a load would discard what is older.
    if (this.tracks.size === 0 || this.tick !== this.data.tick) return undefined;
    const views = new Map<number, Uint8Array[]>();
    for (const [key, { frames }] of this.tracks) {
      views.set(
        key,
        frames.map((frame, index) => this.build.view.encode(frame, frames[index - 1])),
      );
    }
    return { tick: this.tick, views };
  }

  private get length(): number {
    const { tick, backlogEndsAtTick = 0, limits } = this.data;
    return this.build.historySteps + (tick < backlogEndsAtTick ? limits.maxQueuedInputs : 0);
  }

  private capture(frame: Frame): Frame {
    return callHook("view", () => this.build.view.capture(this.data.state, frame));
  }
}
