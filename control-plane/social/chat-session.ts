import type { ChatReply, ChatRequest } from "../../protocol/chat.js";
import type { CancelTimer } from "../../protocol/clock.js";
import { isRecord } from "../../protocol/codec/scalar.js";
import { MatchfleetError, type ApiErrorCode } from "../../protocol/errors.js";
import type { Channel } from "../../runtime/link/channel.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import { checkText, MAX_NAME_LENGTH } from "../auth/player-text.js";
import type { BackgroundContext, Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { transact } from "../store/transaction.js";
import { post, readersOf, type ChatChannels, type ChatAccess, type Post } from "./chat-channels.js";

const JOIN_WAIT_MS = 3000;
const MAX_TIME_LENGTH = 64;
/** The most requests that a socket may send at once, and the most that may wait to be handled. */
const MAX_REQUESTS = 256;
const WINDOW_MS = 10_000;
const REQUEST_RATE = { burst: MAX_REQUESTS, intervalMs: WINDOW_MS / MAX_REQUESTS };

export interface ChatParts {
  readonly context: BackgroundContext & Pick<Context, "newId">;
  readonly notices: PlayerNotices;
  readonly channels: ChatChannels;
}

/** One chat socket. It handles a request only when the one before is done, which keeps a sender's order. */
export class ChatSession {
  private readonly actorId: string;
  private readonly cleanUps: CancelTimer[] = [];
  private readonly requests = new TokenBucket();
  private turn = Promise.resolve();
  private name: string | undefined;
  private waiting = 0;
  private isOpen = true;

  constructor(
    private readonly parts: ChatParts,
    private readonly access: ChatAccess,
    private readonly socket: Channel<unknown, ChatReply>,
    private readonly onClosed: (session: ChatSession) => void,
  ) {
    const { context, notices } = parts;
    this.actorId = context.newId();
    if (access.lobbyId !== null && access.playerId !== null) {
      this.cleanUps.push(notices.listen(access.playerId, () => this.closeUnlessMember()));
    }
    socket.listen({ message: (message) => this.receive(message), closed: () => this.close() });
  }

  refuse(code: ApiErrorCode, message: string): void {
    this.socket.send({ type: "ErrorRes", code, message });
    this.close();
  }

  private close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    for (const cleanUp of this.cleanUps) cleanUp();
    this.socket.close();
    this.onClosed(this);
  }

  private receive(message: unknown): void {
    if (!this.isOpen) return;
    const isTooFast = this.requests.take(REQUEST_RATE, this.parts.context.clock.elapsed()) > 0;
    if (isTooFast || ++this.waiting > MAX_REQUESTS) {
      return this.refuse(
        "rate_limited",
        `The limit is ${MAX_REQUESTS} requests in ${WINDOW_MS / 1000} seconds.`,
      );
    }
    this.turn = this.turn
      .then(() => this.handle(message))
      .catch((error: unknown) => this.report(error))
      .finally(() => this.waiting--);
  }

  /** Also runs after the socket has closed, so that a sender's last lines are still posted. */
  private async handle(message: unknown): Promise<void> {
    const { context } = this.parts;
    const { actorId } = this;
    const request = readChatRequest(message, context.settings.chat.maxTextLength);
    switch (request.type) {
      case "PingReq":
        return this.socket.send({ type: "PingRes", sentAtUnixMs: request.sentAtUnixMs });
      case "JoinReq":
        if (this.name === undefined && this.isOpen) await this.startReading();
        this.name = request.name;
        return this.socket.send({ type: "JoinRes", actorId, name: this.name });
      case "ChatMsg":
        if (this.name === undefined) throw new MatchfleetError("not_joined", "Send a JoinReq first.");
        return post(context, this.access, { actorId, name: this.name, text: request.text });
    }
  }

  private async startReading(): Promise<void> {
    const { context, channels } = this.parts;
    await this.checkMembership();
    if (!this.isOpen) return;
    await new Promise<void>((resolve, reject) => {
      const giveUp = context.clock.after(JOIN_WAIT_MS, () => {
        stop();
        reject(new MatchfleetError("unavailable", "The channel cannot be reached; join again."));
      });
      const stop = channels.listen(
        this.access.lobbyId,
        (heard) => this.hear(heard),
        () => {
          giveUp();
          if (this.isOpen) this.cleanUps.push(stop);
          else stop();
          resolve();
        },
      );
    });
  }

  private hear({ actorId, name, text, readers }: Post): void {
    if (readers && !readers.includes(this.access.playerId ?? "")) this.closeUnlessMember();
    else if (this.name !== undefined) this.socket.send({ type: "ChatNotify", actorId, name, text });
  }

  private checkMembership(): Promise<unknown> {
    return transact(this.parts.context.store, (tx) => readersOf(tx, this.access));
  }

  private closeUnlessMember(): void {
    this.checkMembership().catch((error: unknown) =>
      error instanceof MatchfleetError
        ? this.report(error)
        : reportFailure(this.parts.context, "chat", error),
    );
  }

  private report(error: unknown): void {
    if (error instanceof MatchfleetError) {
      const { code, message } = error as MatchfleetError<ApiErrorCode>;
      return code === "forbidden"
        ? this.refuse(code, message)
        : this.socket.send({ type: "ErrorRes", code, message });
    }
    reportFailure(this.parts.context, "chat", error);
    const message = "Chat is out of service for now. Your last message may not have arrived.";
    this.socket.send({ type: "ErrorRes", code: "unavailable", message });
  }
}

/** Refuses with `invalid_request`. Fields that it does not know are ignored. */
export function readChatRequest(message: unknown, maxTextLength: number): ChatRequest {
  if (!isRecord(message)) throw invalid("A message must be a JSON object.");
  const { type } = message;
  const read = (field: string): string => {
    const value = message[field];
    if (typeof value !== "string") throw invalid(`${field}: must be a string.`);
    return value;
  };
  if (type === "PingReq") {
    const sentAtUnixMs = read("sentAtUnixMs");
    if (sentAtUnixMs.length <= MAX_TIME_LENGTH) return { type, sentAtUnixMs };
    throw invalid(`sentAtUnixMs: may have ${MAX_TIME_LENGTH} characters.`);
  }
  if (type === "JoinReq") {
    const name = read("name");
    checkText(name, { subject: "A name", maxLength: MAX_NAME_LENGTH });
    return { type, name };
  }
  if (type === "ChatMsg") {
    const text = read("text");
    checkText(text, { subject: "A message", maxLength: maxTextLength, isMultiline: true });
    return { type, text };
  }
  throw invalid("type: must be PingReq, JoinReq or ChatMsg.");
}

function invalid(cause: string): MatchfleetError {
  return new MatchfleetError("invalid_request", cause);
}
