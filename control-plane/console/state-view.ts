import type { LiveState } from "../../protocol/rest.js";
import { byId } from "./dom.js";
import type { FleetApi } from "./fleet-api.js";
import { StateTree } from "./state-tree.js";

/** The dialog with one room's state. It asks only when told to, since each answer costs the host a moment. */
export class StateView {
  private readonly dialog = byId<HTMLDialogElement>("room-state");
  private readonly pathInput = byId<HTMLInputElement>("state-path");
  private tree = new StateTree();
  private asked = { roomId: "", path: "", offset: 0 };

  constructor(private readonly api: FleetApi) {
    byId("state-close").addEventListener("click", () => this.dialog.close());
    byId("state-whole").addEventListener("click", () => void this.load("", 0));
    byId("state-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const path = this.pathInput.value.replace(/^(?=[^/])/, "/").replace(/^\/$/, "");
      void this.load(path, path === this.asked.path ? this.asked.offset : 0);
    });
    byId("state-tree").addEventListener("click", ({ target }) => {
      const { path, offset } = (target as Element).closest("button")?.dataset ?? {};
      if (path === undefined) return;
      // The button is about to be replaced, and the keyboard's place would go with it.
      byId("state-refresh").focus();
      void this.load(path, Number(offset));
    });
  }

  open(roomId: string): Promise<void> {
    this.tree = new StateTree();
    this.asked = { roomId, path: "", offset: 0 };
    byId("state-title").textContent = `Room ${roomId}`;
    for (const id of ["state-facts", "state-problem", "state-tree"]) byId(id).replaceChildren();
    this.dialog.showModal();
    return this.load("", 0);
  }

  private async load(path: string, offset: number): Promise<void> {
    const asked = (this.asked = { ...this.asked, path, offset });
    this.pathInput.value = path;
    const query = new URLSearchParams({ path, offset: String(offset) });
    const answer = await this.api
      .call<LiveState>("GET", `/v1/admin/rooms/${asked.roomId}/state?${query}`)
      .catch((error: Error) => error);
    // A slow answer must not replace the answer to a later question.
    if (this.asked !== asked) return;
    byId("state-tree").classList.toggle("stale", answer instanceof Error);
    if (answer instanceof Error) return byId("state-problem").replaceChildren(answer.message);
    const { tick, phase, hostId, saveError, value } = answer;
    byId("state-facts").textContent = `Tick ${tick}, ${phase}, on ${hostId}`;
    byId("state-problem").textContent = saveError ? `${saveError} This is the state as it is, unsaved.` : "";
    byId("state-tree").replaceChildren(this.tree.draw(value, path, offset));
  }
}
