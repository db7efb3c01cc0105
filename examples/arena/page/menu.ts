import { MatchfleetError } from "matchfleet/client";
import { describeError, element, setText } from "./dom.js";
import type { ArenaRoom, Fleet } from "./types.js";

const NAME_KEY = "arena.name";
const PLAYLIST_KEY = "arena.playlist";

/** The name field, the playlists and the search for a match. */
export class Menu {
  readonly #fleet: Fleet;
  readonly #name = element("name", HTMLInputElement);

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#name.value = sessionStorage.getItem(NAME_KEY) ?? "";
    this.#name.placeholder = `Pilot ${10 + Math.floor(Math.random() * 90)}`;
  }

  async findRoom(): Promise<ArenaRoom> {
    for (;;) {
      const room = await this.#search(await this.#choosePlaylist());
      if (room) return room;
    }
  }

  async searchAgain(): Promise<ArenaRoom | null> {
    const playlist = sessionStorage.getItem(PLAYLIST_KEY);
    return playlist ? this.#search(playlist) : null;
  }

  showProblem(text: string): void {
    setText("problem", text);
  }

  #choosePlaylist(): Promise<string> {
    this.#show("choose");
    return new Promise((resolve) => {
      for (const button of document.querySelectorAll<HTMLButtonElement>("#choose button")) {
        button.onclick = () => resolve(button.value);
      }
    });
  }

  /** Null if the search was cancelled or failed. */
  async #search(playlist: string): Promise<ArenaRoom | null> {
    const search = new AbortController();
    const progress = element("search-progress", HTMLProgressElement);
    element("cancel").onclick = () => search.abort();
    progress.removeAttribute("value");
    setText("search-text", `Looking for a ${playlist} match`);
    this.showProblem("");
    this.#show("search");
    sessionStorage.setItem(PLAYLIST_KEY, playlist);
    try {
      await this.#signIn();
      return await this.#fleet.queue(playlist, {
        signal: search.signal,
        onProgress({ playersFound, playersNeeded, waitedSeconds }) {
          progress.value = playersFound / playersNeeded;
          setText(
            "search-text",
            `Found ${playersFound} of ${playersNeeded} players · ${Math.floor(waitedSeconds)} s`,
          );
        },
      });
    } catch (error) {
      if (search.signal.aborted) return null;
      this.showProblem(describeError(error));
      // A search from before a refresh may have found a match in the meantime.
      const seated = error instanceof MatchfleetError && error.code === "already_in_room";
      const room = seated ? await this.#fleet.rejoin().catch(() => null) : null;
      if (room) this.showProblem("");
      return room;
    } finally {
      element("menu").hidden = true;
    }
  }

  async #signIn(): Promise<void> {
    const name = this.#name.value.trim() || this.#name.placeholder;
    if (this.#fleet.signedIn && name === sessionStorage.getItem(NAME_KEY)) return;
    await this.#fleet.signInAsGuest(name);
    sessionStorage.setItem(NAME_KEY, name);
  }

  #show(step: "choose" | "search"): void {
    element("menu").hidden = false;
    element("choose").hidden = step !== "choose";
    element("search").hidden = step !== "search";
  }
}
