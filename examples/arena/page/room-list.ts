import type { PublicRoom } from "matchfleet/client";
import { create, element, showProblem, showStep } from "./dom.js";
import type { Fleet } from "./types.js";

const PAGE_SIZE = 6;

export function chooseRoom(fleet: Fleet): Promise<PublicRoom | "create" | "back"> {
  return new Promise((resolve) => {
    const rowOf = (room: PublicRoom): HTMLElement => {
      const join = Object.assign(create("button", "", "Join"), { disabled: !room.joinable });
      join.onclick = () => resolve(room);
      const cells = [room.title, room.playlist, room.state, `${room.players} of ${room.capacity}`, join];
      return create("tr", "", ...cells.map((cell) => create("td", "", cell)));
    };
    const showPage = async (after: string | null): Promise<void> => {
      const page = await fleet.listRooms({ after, limit: PAGE_SIZE }).catch(showProblem);
      if (!page) return;
      element("room-rows").replaceChildren(...page.items.map(rowOf));
      element("no-rooms").hidden = page.items.length > 0;
      element("more-rooms").hidden = page.next === null;
      element("more-rooms").onclick = () => showPage(page.next);
    };
    element("rooms-back").onclick = () => resolve("back");
    element("create-room").onclick = () => resolve("create");
    element("refresh-rooms").onclick = () => showPage(null);
    element("room-rows").replaceChildren();
    showStep("rooms");
    void showPage(null);
  });
}
