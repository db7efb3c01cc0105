import { sleep } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Json } from "../../protocol/json.js";
import type { LiveState } from "../../protocol/rest.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import type { DescribeOrder, HostHello, RoomDescription } from "../../runtime/link/messages.js";
import type { BackgroundContext, Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { heartbeats, refuseIfPaused } from "../fleet/host.js";
import { ownerOf } from "../rooms/room-state.js";
import { rooms } from "../rooms/room.js";
import { channels } from "../store/channels.js";
import { Table } from "../store/table.js";
import { transact } from "../store/transaction.js";

/*
 * An operator may ask any replica for a room's state, but only one has the link of the room's host. So the
 * question goes to that replica as a notice, and the answer comes back as a record that soon expires.
 */

/** Longer than a hook may hang by default, so that the operator hears of that. */
const ANSWER_MS = 2000;
const POLL_MS = 25;
/** For each host, since each question holds up its steps for a moment. */
const RATE = { burst: 5, intervalMs: 500 };

type Answer = RoomDescription | { readonly code: "rate_limited"; readonly message: string };

const answers = new Table<Answer>({ name: "room-description", format: 1 });

export async function readLiveState(
  context: Pick<Context, "store" | "clock" | "newId">,
  roomId: string,
  { path = "", offset = 0 }: Partial<Pick<DescribeOrder, "path" | "offset">>,
): Promise<LiveState> {
  const { store, clock } = context;
  const order: DescribeOrder = { type: "describe", requestId: context.newId(), roomId, path, offset };
  const hostId = await transact(store, async (tx) => {
    const room = await tx.peek(rooms, roomId);
    if (!room) throw new MatchfleetError("room_not_found", `There is no room ${roomId}.`);
    const owner = ownerOf(room);
    if (!owner) throw unavailable("The room is not on a host: it is starting, or waits to be restored.");
    if (!(await tx.peek(heartbeats, owner.hostId))?.linked)
      throw unavailable(`The room's host, ${owner.hostId}, is not linked to the control plane.`);
    await refuseIfPaused(tx, owner.hostId);
    tx.notify(channels.describe(owner.hostId), JSON.stringify(order));
    return owner.hostId;
  });

  for (const endMs = clock.elapsed() + ANSWER_MS; clock.elapsed() < endMs;) {
    await sleep(clock, POLL_MS);
    const answer = await transact(store, (tx) => tx.peek(answers, order.requestId));
    if (!answer) continue;
    if ("code" in answer)
      throw new MatchfleetError(answer.code, answer.message, answer.code === "not_found" ? undefined : 1);
    const { tick, phase, saveError, json } = answer;
    return { roomId, hostId, tick, phase, saveError, path, value: JSON.parse(json) as Json };
  }
  throw unavailable(
    `${hostId} did not answer within ${ANSWER_MS / 1000} s. It is stalled, or linked to an older replica.`,
  );
}

function unavailable(message: string): MatchfleetError {
  return new MatchfleetError("unavailable", message, 1);
}

/** Passes operators' questions to one linked host, and stores its answers. */
export class RoomDescriptions {
  readonly stop: () => void;
  private readonly rate = new TokenBucket();
  /** The requests that the host may answer. */
  private readonly awaited = new Set<string>();

  constructor(
    private readonly context: BackgroundContext,
    private readonly host: Pick<HostHello, "hostId" | "describes">,
    private readonly send: (order: DescribeOrder) => void,
  ) {
    this.stop = context.store.subscribe(channels.describe(host.hostId), (order) =>
      this.ask(JSON.parse(order) as DescribeOrder),
    );
  }

  take(requestId: string, description: RoomDescription): void {
    if (this.awaited.delete(requestId)) this.answer(requestId, description);
  }

  private ask(order: DescribeOrder): void {
    const { clock } = this.context;
    const { hostId, describes } = this.host;
    if (!describes) {
      const message = `${hostId} runs an older Matchfleet, which cannot show a room's state.`;
      return this.answer(order.requestId, { code: "unavailable", message });
    }
    if (!this.rate.tryTake(RATE, clock.elapsed())) {
      const message = `A host shows ${1000 / RATE.intervalMs} states a second, and ${RATE.burst} at once.`;
      return this.answer(order.requestId, { code: "rate_limited", message });
    }
    this.awaited.add(order.requestId);
    clock.after(ANSWER_MS, () => this.awaited.delete(order.requestId));
    this.send(order);
  }

  private answer(requestId: string, answer: Answer): void {
    transact(this.context.store, async (tx) => tx.put(answers, requestId, answer, ANSWER_MS)).catch(
      (error: unknown) => reportFailure(this.context, "room", error),
    );
  }
}
