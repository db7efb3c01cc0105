import type { LobbyMember, LobbyView } from "matchfleet/client";
import { showChat } from "./chat-panel.js";
import { create, describeSearch, element, setText, showStep } from "./dom.js";
import { chooseWeapon, loadout } from "./loadout.js";
import { showOutcome, showProblem, SIGNED_OUT } from "./problems.js";
import type { ArenaLobby, ArenaRoom, Fleet } from "./types.js";

/** A lobby's members, choices and chat. It lasts as long as the lobby, through any number of matches. */
export class LobbyPanel {
  readonly #lobby: ArenaLobby;
  readonly #playlist = element("lobby-playlist", HTMLSelectElement);
  readonly #team = element("lobby-team", HTMLSelectElement);
  readonly #weapon = element("lobby-weapon", HTMLSelectElement);
  readonly #bots = element("lobby-bots", HTMLInputElement);
  #isLeaving = false;
  #isCutOff = false;
  #finish: (room: ArenaRoom | null) => void = () => {};

  constructor(fleet: Fleet, lobby: ArenaLobby) {
    this.#lobby = lobby;
    const chat = fleet.chat(this.#me?.name ?? "", lobby);
    showChat(chat);
    // The chat's socket drops whenever the server is out of reach.
    chat.on("status", () => {
      this.#isCutOff = chat.actorId === null;
      this.#render();
    });
    lobby.on("change", () => this.#render());
    lobby.on("ticket", (ticket) => {
      setText("lobby-status", describeSearch(ticket));
      element("accept-party").hidden = ticket.readyCheck?.accepted !== false;
    });
    lobby.on("room", (room) => this.#finish(room));
    lobby.on("error", showProblem);
    lobby.on("closed", () => {
      chat.close();
      if (!this.#isLeaving) showProblem(fleet.signedIn ? "You are no longer in the lobby." : SIGNED_OUT);
      this.#finish(null);
    });
    this.#wireControls();
    this.#render();
  }

  get isClosed(): boolean {
    return this.#lobby.closed;
  }

  /** Null once the player is out of the lobby. */
  nextRoom(): Promise<ArenaRoom | null> {
    showStep("lobby");
    return new Promise((resolve) => (this.#finish = resolve));
  }

  get #me(): LobbyMember | undefined {
    const { members, you } = this.#lobby.view;
    return members.find(({ playerId }) => playerId === you);
  }

  #wireControls(): void {
    const lobby = this.#lobby;
    const team = (): number | null => (this.#team.value === "" ? null : Number(this.#team.value));
    this.#playlist.onchange = () => this.#act(lobby.configure({ playlist: this.#playlist.value }));
    this.#bots.onchange = () => this.#act(lobby.configure({ bots: this.#bots.checked }));
    this.#team.onchange = () => this.#act(lobby.choose({ team: team() }));
    this.#weapon.onchange = () => {
      chooseWeapon(this.#weapon.value);
      this.#act(lobby.choose({ data: loadout() }));
    };
    element("ready").onclick = () => this.#act(lobby.choose({ ready: !this.#me?.ready }));
    element("start").onclick = () => this.#act(lobby.start());
    element("queue-party").onclick = () => this.#act(lobby.queue());
    element("accept-party").onclick = () => this.#act(lobby.accept());
    element("cancel-party").onclick = () => this.#act(lobby.cancel());
    element("leave-lobby").onclick = () => {
      this.#isLeaving = true;
      this.#act(lobby.leave());
    };
  }

  /** After a refusal, the controls go back to what is true. */
  #act(action: Promise<void>): void {
    showProblem(null);
    action.catch(() => {
      this.#isLeaving = false;
      this.#render();
    });
    void showOutcome(action, "The server does not answer. Still trying.");
  }

  #render(): void {
    if (this.isClosed) return;
    const { view } = this.#lobby;
    const isOpen = view.state === "open";
    const isLeader = view.leaderId === view.you;
    setText("lobby-code", view.code);
    setText("ready", this.#me?.ready ? "Not ready" : "Ready");
    setText("lobby-status", this.#isCutOff ? "Reconnecting…" : statusOf(view));
    element("members").replaceChildren(...view.members.map((member) => this.#rowOf(member)));
    this.#playlist.value = view.playlist;
    this.#bots.checked = view.bots;
    this.#team.value = String(this.#me?.team ?? "");
    this.#weapon.value = loadout().weapon;
    this.#playlist.disabled = this.#bots.disabled = !isLeader || !isOpen;
    this.#team.disabled = this.#weapon.disabled = !isOpen;
    element("ready").hidden = isLeader || !isOpen;
    element("start").hidden = element("queue-party").hidden = !isLeader || !isOpen;
    element("cancel-party").hidden = view.state !== "searching";
    if (view.state !== "searching") element("accept-party").hidden = true;
  }

  #rowOf({ playerId, name, team, ready, connected }: LobbyMember): HTMLElement {
    const { leaderId, you } = this.#lobby.view;
    const standing = !connected ? "away" : playerId === leaderId ? "leader" : ready ? "ready" : "not ready";
    const row = create(
      "li",
      "row",
      create("b", team === null ? "" : `team-${team}`, name),
      create("span", standing === "ready" ? "is-ready" : "quiet", standing),
    );
    if (you === leaderId && playerId !== you) {
      row.appendChild(create("button", "", "Kick")).onclick = () => this.#act(this.#lobby.kick(playerId));
    }
    return row;
  }
}

function statusOf({ state, members, leaderId }: LobbyView): string {
  if (state === "searching") return "Looking for a match";
  if (state === "playing") return "A match is under way";
  if (members.length === 1) return "Give the code to a friend";
  const areReady = members.every(({ playerId, ready }) => ready || playerId === leaderId);
  return areReady ? "Everyone is ready" : "Waiting for everyone to be ready";
}
