import type { QueueOptions } from "matchfleet/client";
import { describeSearch, element, setText, showStep } from "./dom.js";
import type { ArenaRoom } from "./types.js";

/** Says what the player is waiting for. */
export function showWait(text: string): void {
  element("accept").hidden = element("cancel").hidden = true;
  element("search-progress").removeAttribute("value");
  setText("search-text", text);
  showStep("search");
}

/** Shows a search's progress. Cancelling gives null at once, while the SDK goes on to withdraw the search. */
export function showSearch(
  text: string,
  search: (options: QueueOptions) => Promise<ArenaRoom | null>,
  cancelLabel = "Cancel",
): Promise<ArenaRoom | null> {
  const cancel = new AbortController();
  showWait(text);
  setText("cancel", cancelLabel);
  element("cancel").hidden = false;
  return new Promise((resolve, reject) => {
    element("cancel").onclick = () => {
      cancel.abort();
      resolve(null);
    };
    search({
      signal: cancel.signal,
      onProgress(ticket) {
        if (cancel.signal.aborted) return;
        element("search-progress", HTMLProgressElement).value = ticket.playersFound / ticket.playersNeeded;
        setText("search-text", describeSearch(ticket));
        element("accept").hidden = ticket.readyCheck?.accepted !== false;
      },
      onReadyCheck: (_check, accept) => (element("accept").onclick = accept),
    }).then(resolve, reject);
  });
}
