import { MAX_CHAT_LENGTH } from "../rules/messages.js";
import { create, element } from "./dom.js";
import { nameTag, showRefusal } from "./hud.js";
import type { ArenaRoom } from "./types.js";

const MAX_LINES = 5;
/** After this, a line shows only while the player types. */
const FRESH_MS = 10_000;

/** Shows what the team says, and opens a field on Enter or by its button, until `signal` aborts. */
export function showTeamChat(room: ArenaRoom, signal: AbortSignal): void {
  const lines = element("team-lines");
  const form = element("team-form");
  const field = element("team-text", HTMLInputElement);
  const setOpen = (isOpen: boolean): void => {
    form.hidden = !isOpen;
    element("open-chat").ariaExpanded = String(isOpen);
    if (isOpen) field.focus();
    else field.blur();
  };
  lines.replaceChildren();
  Object.assign(field, { value: "", maxLength: MAX_CHAT_LENGTH });
  setOpen(false);

  const openOnEnter = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.repeat || event.target !== document.body || room.result) return;
    // Or the same key would submit the form.
    event.preventDefault();
    setOpen(true);
  };
  addEventListener("keydown", openOnEnter, { signal });
  element("open-chat").onclick = () => setOpen(!field.checkVisibility());
  // These buttons leave the focus in the field, which closes when it loses it.
  element("open-chat").onmousedown = element("team-send").onmousedown = (event) => event.preventDefault();
  field.onblur = () => setOpen(false);
  field.onkeydown = (event) => {
    // The ship and the shop listen on the window, and must not hear what is typed.
    event.stopPropagation();
    if (event.key === "Escape") setOpen(false);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = field.value.trim();
    field.value = "";
    setOpen(false);
    if (text === "") return;
    room.call("say", { text }).catch((error: unknown) => {
      field.value ||= text;
      showRefusal(error);
    });
  };

  room.on("event", ({ name, data }) => {
    if (name !== "said") return;
    const line = create("li", "is-fresh", nameTag(room, data.by), " ", create("bdi", "", data.text));
    lines.append(line);
    if (lines.childElementCount > MAX_LINES) lines.firstElementChild?.remove();
    setTimeout(() => line.classList.remove("is-fresh"), FRESH_MS);
  });
}
