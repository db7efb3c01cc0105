import type { Clock } from "../../protocol/clock.js";
import { encodeJsonBody } from "../../protocol/codec/json-body.js";
import { CommandError, messageOf } from "../../protocol/errors.js";
import type { CommandTerms, Reply, Welcome } from "../../protocol/messages.js";
import { TokenBucket } from "../../protocol/token-bucket.js";

interface Call {
  readonly seq: number;
  readonly body: Uint8Array;
  readonly resolve: (value: unknown) => void;
  readonly reject: (error: CommandError) => void;
  /** Known, but kept back until a snapshot has reached `tick`. */
  answer?: { readonly tick: number; readonly value?: unknown; readonly error?: CommandError };
}

const refused = (reason: string, message: string): CommandError =>
  new CommandError("command_refused", reason, message);
const unanswered = (reason: string, message: string): CommandError =>
  new CommandError("command_unanswered", reason, message);

/** Numbers a player's commands, keeps each until it is answered, and settles them in order. */
export class Calls {
  /** Numbered up to `lastSeq`. */
  private readonly open: Call[] = [];
  private readonly rate = new TokenBucket();
  private terms: CommandTerms | undefined;
  private lastSeq = 0;
  /** Of the last snapshot since the welcome. */
  private tick = 0;
  private isClosed = false;

  /** `send` need not deliver: all that the room lacks is sent again after each welcome. */
  constructor(
    private readonly clock: Clock,
    private readonly send: (seq: number, body: Uint8Array) => void,
  ) {}

  call(name: string, args: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const body = this.encode(name, args);
      this.open.push({ seq: ++this.lastSeq, body, resolve, reject });
      this.send(this.lastSeq, body);
    });
  }

  onWelcome({ commands, rewound }: Welcome): void {
    const { open } = this;
    const { received = Infinity, nextReply = Infinity } = commands ?? {};
    this.terms = commands;
    this.tick = 0;
    for (const call of open) {
      if (received < open[0]!.seq - 1) {
        // It may rest on the commands that were undone.
        call.answer = {
          tick: 0,
          error: refused("rewound", "The room went back to before an earlier command."),
        };
      } else if (call.seq < nextReply || received > this.lastSeq) {
        call.answer ??= { tick: 0, error: unanswered("reply_lost", "The room no longer has the reply.") };
      } else if (rewound) call.answer = undefined;
    }
    this.settle();
    if (open.every((call) => call.answer)) this.lastSeq = commands?.received ?? 0;
    for (const { seq, body, answer } of open) if (seq > received && !answer) this.send(seq, body);
  }

  onReply(reply: Reply): void {
    const call = this.open.find(({ seq, answer }) => seq === reply.command && !answer);
    if (!call) return;
    const { tick } = reply;
    call.answer = reply.ok
      ? { tick, value: reply.value }
      : { tick, error: refused(reply.reason, reply.message) };
    this.settle();
  }

  onSnapshot(tick: number): void {
    this.tick = tick;
    this.settle();
  }

  /** Settles every call, and refuses later ones. */
  close(): void {
    this.isClosed = true;
    for (const call of this.open) {
      call.answer = {
        tick: 0,
        error: unanswered("room_closed", "The connection closed before the reply came."),
      };
    }
    this.settle();
  }

  /** Refuses what the host would, since too large or too many messages would close the socket. */
  private encode(name: string, args: unknown): Uint8Array {
    if (this.isClosed) throw refused("room_closed", "The connection to the room has closed.");
    if (!this.terms)
      throw refused("unknown_command", "A spectator, or a player on an older host, has no commands.");
    const { maxBytes, perSecond, burst } = this.terms;
    let body: Uint8Array;
    try {
      body = encodeJsonBody({ name, args });
    } catch (error) {
      throw refused("invalid_command", `The command is not JSON: ${messageOf(error)}`);
    }
    if (body.length > maxBytes) {
      throw refused("command_too_large", `The command takes ${body.length} bytes; the limit is ${maxBytes}.`);
    }
    if (
      this.open.length >= burst ||
      !this.rate.tryTake({ burst, intervalMs: 1000 / perSecond }, this.clock.elapsed())
    ) {
      throw refused(
        "too_many_commands",
        `The limit is ${perSecond} commands a second, and ${burst} at once.`,
      );
    }
    return body;
  }

  private settle(): void {
    const { open } = this;
    while (open[0]?.answer && open[0].answer.tick <= this.tick) {
      const { answer, resolve, reject } = open.shift()!;
      if (answer!.error) reject(answer!.error);
      else resolve(answer!.value);
    }
  }
}
