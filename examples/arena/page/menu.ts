import { MatchfleetError, type QueueOptions } from "matchfleet/client";
import { describeSearch, element, setText, showProblem, showStep } from "./dom.js";
import { LobbyPanel } from "./lobby-panel.js";
import { showRating } from "./rating.js";
import { chooseRoom } from "./room-list.js";
import type { ArenaLobby, ArenaRoom, Fleet } from "./types.js";

const NAME_KEY = "arena.name";
const PLAYLIST_KEY = "arena.playlist";

/** Gives null if it did not lead to a match. */
type Choice = () => Promise<ArenaRoom | null>;

/** The name field, and every way into a match. */
export class Menu {
  readonly #fleet: Fleet;
  readonly #name = element("name", HTMLInputElement);
  #lobby: LobbyPanel | undefined;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#name.value = sessionStorage.getItem(NAME_KEY) ?? "";
    this.#name.placeholder = `Pilot ${10 + Math.floor(Math.random() * 90)}`;
  }

  get hasLobby(): boolean {
    return this.#lobby?.isClosed === false;
  }

  get canSearchAgain(): boolean {
    return sessionStorage.getItem(PLAYLIST_KEY) !== null;
  }

  async restoreLobby(): Promise<void> {
    await this.#enterLobby(this.#fleet.currentLobby()).catch(showProblem);
  }

  async findRoom(): Promise<ArenaRoom> {
    sessionStorage.removeItem(PLAYLIST_KEY);
    for (;;) {
      void showRating(this.#fleet);
      const room = await (this.hasLobby ? this.#lobby?.nextRoom() : this.#follow(await this.#choose()));
      if (!room) continue;
      showStep(null);
      return room;
    }
  }

  async searchAgain(): Promise<ArenaRoom | null> {
    const room = await this.#follow(() => this.#queue(sessionStorage.getItem(PLAYLIST_KEY) ?? ""));
    showStep(null);
    return room;
  }

  #choose(): Promise<Choice> {
    const fleet = this.#fleet;
    showStep("choose");
    return new Promise((resolve) => {
      for (const button of document.querySelectorAll<HTMLButtonElement>(".playlists button")) {
        button.onclick = () => resolve(() => this.#queue(button.value));
      }
      element("browse").onclick = () => resolve(() => this.#browse());
      element("create-lobby").onclick = () =>
        resolve(() => this.#enterLobby(fleet.createLobby({ playlist: "squad" })));
      element("join-lobby").onsubmit = (event) => {
        event.preventDefault();
        resolve(() => this.#enterLobby(fleet.joinLobby(element("typed-code", HTMLInputElement).value)));
      };
    });
  }

  async #follow(choice: Choice): Promise<ArenaRoom | null> {
    showProblem(null);
    try {
      await this.#signIn();
      return await choice();
    } catch (error) {
      const code = error instanceof MatchfleetError && error.code;
      if (code === "ticket_cancelled") return null;
      // A search from before a refresh may have found a match in the meantime.
      const room = code === "already_in_room" ? await this.#fleet.rejoin().catch(() => null) : null;
      return room ?? showProblem(error);
    }
  }

  async #enterLobby(entering: Promise<ArenaLobby | null>): Promise<null> {
    const lobby = await entering;
    if (lobby) this.#lobby = new LobbyPanel(this.#fleet, lobby);
    return null;
  }

  async #queue(playlist: string): Promise<ArenaRoom> {
    const room = await this.#fleet.queue(playlist, this.#showSearch(`Looking for a ${playlist} match`));
    sessionStorage.setItem(PLAYLIST_KEY, playlist);
    return room;
  }

  async #browse(): Promise<ArenaRoom | null> {
    const chosen = await chooseRoom(this.#fleet);
    if (chosen === "back") return null;
    if (chosen === "create") return this.#fleet.createRoom("squad", this.#showSearch("Opening a room"));
    const { id, title } = chosen.room;
    if (chosen.to === "watch") return this.#fleet.spectate(id);
    return this.#fleet.joinRoom(id, this.#showSearch(`Joining ${title}`));
  }

  #showSearch(text: string): QueueOptions {
    const search = new AbortController();
    const progress = element("search-progress", HTMLProgressElement);
    element("cancel").onclick = () => search.abort();
    element("accept").hidden = true;
    progress.removeAttribute("value");
    setText("search-text", text);
    showStep("search");
    return {
      signal: search.signal,
      onProgress(ticket) {
        progress.value = ticket.playersFound / ticket.playersNeeded;
        setText("search-text", describeSearch(ticket));
        element("accept").hidden = ticket.readyCheck?.accepted !== false;
      },
      onReadyCheck: (_check, accept) => (element("accept").onclick = accept),
    };
  }

  async #signIn(): Promise<void> {
    const name = this.#name.value.trim() || this.#name.placeholder;
    if (this.#fleet.signedIn && name === sessionStorage.getItem(NAME_KEY)) return;
    await this.#fleet.signInAsGuest(name);
    sessionStorage.setItem(NAME_KEY, name);
  }
}
