import {
  InputCodec,
  PlayerMessageWriter,
  readHostMessage,
  ViewDecoder,
  type Frame,
} from "../../../protocol/codec/index.js";
import { encodeJsonBody } from "../../../protocol/codec/json-body.js";
import type { GameContract } from "../../../protocol/game.js";
import type { Hello } from "../../../protocol/messages.js";
import { momentOf, type MomentParts } from "../../../protocol/moment.js";

type Input = { type: "input"; seq: number; input: object; moment?: MomentParts };
export type PlayerMessage =
  | Hello
  | Input
  | { type: "command"; seq: number; name: string; args?: unknown }
  | { type: "ack"; event: number }
  | { type: "leave" };

/** The orders that need no fleet. */
export class CodecOrders {
  private readonly inputs: InputCodec;
  private readonly views: ViewDecoder;
  private lastFrame: Frame | undefined;

  constructor(game: GameContract) {
    this.inputs = new InputCodec(game.input);
    this.views = new ViewDecoder(game.view);
  }

  encode(messages: PlayerMessage[]): string {
    return Array.from(this.write(messages), (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  decode(hex: string): object[] {
    const bytes = Uint8Array.from(hex.match(/\w\w/g) ?? [], (pair) => parseInt(pair, 16));
    return readHostMessage(bytes).map((record) => {
      if (record.type !== "snapshot") return record;
      const { whole, view, ...header } = record;
      this.lastFrame = this.views.decode(view, whole ? undefined : this.lastFrame);
      return { ...header, state: this.views.toView(this.lastFrame) };
    });
  }

  private write(messages: PlayerMessage[]): Uint8Array {
    const writer = new PlayerMessageWriter(this.inputs);
    const first = messages[0]!;
    if (first.type === "hello") return writer.hello(first);
    if (first.type === "ack") return writer.ack(first.event);
    if (first.type === "leave") return writer.leave();
    if (first.type === "command")
      return writer.command(first.seq, encodeJsonBody({ name: first.name, args: first.args }));
    const inputs = messages as Input[];
    const slots = inputs.map(({ input }) => {
      const codes = this.inputs.neutral.slice();
      this.inputs.quantise(input, codes);
      return codes;
    });
    return writer.inputs(first.seq, slots, first.moment && inputs.map(({ moment }) => momentOf(moment!)));
  }
}
