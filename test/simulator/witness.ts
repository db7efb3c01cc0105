import type { Room } from "../../client/room/room.js";
import type { CommandError } from "../../protocol/errors.js";
import type { Mark } from "./lineage.js";
import type { Run } from "./run.js";
import type { Add, Added } from "./tally-game.js";

/** The SDK refuses a call when many more than this wait for their replies. */
const MAX_OPEN_CALLS = 8;

/** One player's stay in one room: it calls commands, and checks all that the SDK shows. */
export class Witness {
  private called = 0;
  private settled = 0;
  /** The last call that was answered, with the rewinds that the player had been told of when making it. */
  private answered = { number: 0, mark: 0, rewinds: 0 };
  private readonly refused = new Set<number>();
  private seen: { readonly tick: number; readonly mark: Mark; readonly rewinds: number } | undefined;

  constructor(
    private readonly scenario: Run,
    private readonly name: string,
    private readonly room: Room,
    private readonly caller: number,
  ) {
    const { invariants, counts } = scenario;
    counts.matches++;
    // Replies share the numbering of events, so the game numbers its shouts itself.
    let last: { shout: number; rewinds: number } | undefined;
    room.on("event", ({ data }) => {
      const [shout, { rewinds }] = [data as number, room.stats];
      this.require(
        last?.rewinds !== rewinds || shout === last.shout + 1,
        `got event ${shout} after ${last?.shout}`,
      );
      last = { shout, rewinds };
    });
    room.on("snapshot", () => this.onSnapshot());
    room.on("moved", () => counts.moves++);
    if (room.result) invariants.fates.onToldEnded(room.id, room.result.outcome);
    room.on("ended", ({ outcome }) => invariants.fates.onToldEnded(room.id, outcome));
  }

  call(startsJob: boolean): void {
    if (this.called - this.settled >= MAX_OPEN_CALLS) return;
    const { room, caller } = this;
    const { rewinds } = room.stats;
    const add: Add = { caller, number: ++this.called, startsJob };
    (room.call as (name: string, args: Add) => Promise<Added>)("add", add).then(
      (reply) => this.onReply(add.number, rewinds, reply),
      (error: CommandError) => this.onRejection(add.number, rewinds, error),
    );
  }

  private onReply(number: number, rewinds: number, { previous, mark, ...reply }: Added): void {
    const { room, answered } = this;
    const { outputs } = this.scenario.invariants;
    this.require(reply.number === number, `got the reply to command ${reply.number} for ${number}`);
    this.require(++this.settled === number, `got the reply to command ${number} out of turn`);
    this.require(!this.refused.has(previous), `was refused command ${previous}, which the room applied`);
    if (answered.rewinds === room.stats.rewinds)
      this.require(previous >= answered.number, `was not told that command ${answered.number} was undone`);
    this.answered = { number, mark, rewinds };
    outputs.onAnswer(room.id, room.hostId, mark);
  }

  private onRejection(number: number, rewinds: number, { code, reason }: CommandError): void {
    this.settled++;
    if (code === "command_refused") this.refused.add(number);
    const isExplained = reason === "room_closed" || this.room.stats.rewinds > rewinds;
    this.require(isExplained, `had command ${number} fail with "${reason}", and was told of no rewind`);
  }

  private onSnapshot(): void {
    const { room, seen, answered } = this;
    const { invariants, counts, profile } = this.scenario;
    const { lineage } = invariants.outputs;
    const { rewinds } = room.stats;
    const mark = (room.view as { mark: Mark }).mark;
    this.seen = { tick: room.tick, mark, rewinds };
    if (!seen) return;
    if (rewinds > seen.rewinds) {
      counts.rewinds += rewinds - seen.rewinds;
      return this.require(
        !invariants.unharmed.has(room.id),
        "was rewound by the kill of a protected room's host",
      );
    }
    this.require(
      room.tick >= seen.tick,
      `went back from tick ${seen.tick} to ${room.tick}, and was not told`,
    );
    if (lineage.includes(mark, seen.mark)) return;
    // Until its hosts find such a build out, a replay is known to differ only if a reply does.
    const keepsAnswers = answered.rewinds < rewinds || lineage.includes(mark, answered.mark);
    if (profile.isNondeterministic && keepsAnswers) counts.untoldDivergences++;
    else this.require(false, `saw at tick ${seen.tick} what the room no longer has, and was not told`);
  }

  private require(holds: boolean, violation: string): void {
    this.scenario.invariants.require(holds, `${this.name} in ${this.room.id} ${violation}`);
  }
}
