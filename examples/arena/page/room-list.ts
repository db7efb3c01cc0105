import type { PublicRoom } from "matchfleet/client";
import { create, element, showStep } from "./dom.js";
import type { Fleet } from "./types.js";

const PAGE_SIZE = 6;
const REFRESH_MS = 2000;

type RoomChoice = { readonly room: PublicRoom; readonly to: "join" | "watch" } | "create" | "back";

export function chooseRoom(fleet: Fleet): Promise<RoomChoice> {
  let timer: number | undefined;
  let after: string | null = null;
  let shown = "";
  return new Promise<RoomChoice>((resolve, reject) => {
    const rowOf = (room: PublicRoom): HTMLElement => {
      const join = Object.assign(create("button", "", "Join"), { disabled: !room.joinable });
      const watch = Object.assign(create("button", "", "Watch"), { disabled: room.state === "finished" });
      join.onclick = () => resolve({ room, to: "join" });
      watch.onclick = () => resolve({ room, to: "watch" });
      const cells = [
        create("bdi", "", room.title),
        room.playlist,
        room.state,
        `${room.players} of ${room.capacity}`,
        join,
        watch,
      ];
      return create("tr", "", ...cells.map((cell) => create("td", "", cell)));
    };
    const showPage = async (start: string | null): Promise<void> => {
      after = start;
      const page = await fleet.listRooms({ after, limit: PAGE_SIZE }).catch(reject);
      // Rows that were replaced for nothing could swallow a click.
      if (!page || start !== after || JSON.stringify(page) === shown) return;
      shown = JSON.stringify(page);
      element("room-rows").replaceChildren(...page.items.map(rowOf));
      element("no-rooms").hidden = page.items.length > 0;
      element("first-rooms").hidden = start === null;
      element("more-rooms").hidden = page.next === null;
      element("more-rooms").onclick = () => showPage(page.next);
    };
    element("rooms-back").onclick = () => resolve("back");
    element("create-room").onclick = () => resolve("create");
    element("first-rooms").onclick = () => showPage(null);
    element("room-rows").replaceChildren();
    showStep("rooms");
    void showPage(null);
    timer = window.setInterval(() => void showPage(after), REFRESH_MS);
  }).finally(() => clearInterval(timer));
}
