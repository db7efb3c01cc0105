import { _decorator, Component, EventKeyboard, Input, input, KeyCode, Label, Node, sys } from "cc";
import { Matchfleet, type Chat, type Room } from "matchfleet/cocos";
// The game that `matchfleet init` writes.
import game from "./game";

const { ccclass, property } = _decorator;

const PIXELS_PER_UNIT = 6;

/** Connects, pings, chats, and then plays a duel with the arrow keys. */
@ccclass("MatchfleetSample")
export class MatchfleetSample extends Component {
  @property url = "http://127.0.0.1:7700";
  @property playerName = "Ada";
  @property(Label) label: Label | null = null;
  @property(Node) runner: Node | null = null;

  private chat: Chat | undefined;
  private room: Room<typeof game> | undefined;

  protected override start(): void {
    input.on(Input.EventType.KEY_DOWN, this.steer);
    this.play().catch((error: Error) => this.show(error.message));
  }

  protected override update(): void {
    const own = this.room?.smoothView().runners.get(this.room.seat);
    if (own) this.runner?.setPosition((own.x - 50) * PIXELS_PER_UNIT, (50 - own.y) * PIXELS_PER_UNIT);
  }

  protected override onDestroy(): void {
    input.off(Input.EventType.KEY_DOWN, this.steer);
    this.chat?.close();
    this.room?.disconnect();
  }

  private async play(): Promise<void> {
    const fleet = new Matchfleet({ url: this.url, game, storage: sys.localStorage });
    await fleet.signInAsGuest(this.playerName);
    if (!this.isValid) return;

    const chat = (this.chat = fleet.chat(this.playerName));
    chat.on("pong", ({ sentAtUnixMs }) => console.log(`Ping: ${Date.now() - Number(sentAtUnixMs)} ms`));
    chat.on("line", ({ name, text }) => this.show(`${name}: ${text}`));
    chat.on("status", () => {
      chat.ping();
      chat.send("Hello");
    });

    this.room = (await fleet.rejoin()) ?? (await fleet.queue("duel"));
    this.room.on("ended", ({ winner }) => this.show(winner === this.room?.team ? "You won" : "Game over"));
    if (!this.isValid) this.room.disconnect();
  }

  private readonly steer = ({ keyCode }: EventKeyboard): void => {
    const along = (less: KeyCode, more: KeyCode): number =>
      Number(keyCode === more) - Number(keyCode === less);
    this.room?.setInput({
      x: along(KeyCode.ARROW_LEFT, KeyCode.ARROW_RIGHT),
      y: along(KeyCode.ARROW_UP, KeyCode.ARROW_DOWN),
    });
  };

  private show(text: string): void {
    if (this.label) this.label.string = text;
  }
}
