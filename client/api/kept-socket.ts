import type { CancelTimer } from "../../protocol/clock.js";
import type { Environment, TextSocket } from "../core/environment.js";
import { backoffMs } from "../core/waiting.js";
import type { SavedSession } from "./saved-session.js";

const OPEN_TIMEOUT_MS = 2000;
/** The first failures may only be a dead replica's, so the timeout grows after these. */
const QUICK_ATTEMPTS = 4;

export interface Conversation<In, Out> {
  readonly url: string;
  /** How long a socket that has been served may say nothing. */
  readonly silenceMs: number;
  subprotocols?(token: string | undefined): string[];
  /** The first message on each new socket. */
  greeting(token: string | undefined): Out;
  receive(message: In): void;
  lost?(): void;
}

/** A socket of JSON messages to the control plane, replaced whenever it closes or falls silent. */
export class KeptSocket<In, Out> {
  isReady = false;
  private socket: TextSocket | undefined;
  private failures = 0;
  /** Raised at each open and close, so that nothing of an earlier socket is heard. */
  private attempts = 0;
  private cancelTimer: CancelTimer = () => {};

  constructor(
    private readonly environment: Environment,
    private readonly session: SavedSession,
    private readonly conversation: Conversation<In, Out>,
  ) {}

  open(): void {
    const { conversation, session } = this;
    const attempt = ++this.attempts;
    const isCurrent = (): boolean => attempt === this.attempts;
    if (session.needsToken) {
      return void session
        .loadToken()
        .then(() => isCurrent() && this.open())
        .catch(() => isCurrent() && this.reopen());
    }
    const { token } = session;
    const socket = this.environment.openTextSocket(
      conversation.url.replace(/^http/i, "ws"),
      {
        onOpen: () => socket.send(JSON.stringify(conversation.greeting(token))),
        onMessage: (text) => isCurrent() && this.receive(text),
        onClose: () => isCurrent() && this.reopen(),
      },
      conversation.subprotocols?.(token),
    );
    this.socket = socket;
    this.expectWithin(OPEN_TIMEOUT_MS * (this.failures <= QUICK_ATTEMPTS ? 1 : 4));
  }

  /** Call it for each message that shows that the control plane is serving this socket. */
  confirm(): void {
    this.isReady = true;
    this.failures = 0;
    this.expectWithin(this.conversation.silenceMs);
  }

  send(message: Out): void {
    if (this.isReady) this.socket?.send(JSON.stringify(message));
  }

  reopen(atLeastMs = 0): void {
    const { clock, random } = this.environment;
    this.close();
    this.cancelTimer = clock.after(atLeastMs + backoffMs(this.failures++, random), () => this.open());
    this.conversation.lost?.();
  }

  close(): void {
    const { socket } = this;
    this.attempts++;
    this.socket = undefined;
    this.isReady = false;
    this.cancelTimer();
    socket?.close();
  }

  private receive(text: string): void {
    try {
      this.conversation.receive(JSON.parse(text) as In);
    } catch {
      this.reopen();
    }
  }

  private expectWithin(limitMs: number): void {
    this.cancelTimer();
    this.cancelTimer = this.environment.clock.after(limitMs, () => this.reopen());
  }
}
