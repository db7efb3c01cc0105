import type { Chat } from "matchfleet/client";
import { create, element } from "./dom.js";
import { showProblem } from "./problems.js";

const MAX_LINES = 200;

export function showChat(chat: Chat): void {
  const lines = element("chat-lines");
  const field = element("chat-text", HTMLInputElement);
  const showStatus = (): void => {
    element("chat-send", HTMLButtonElement).disabled = chat.actorId === null;
  };
  lines.replaceChildren();
  showStatus();
  chat.on("status", showStatus);
  chat.on("error", (error) => error.code !== "forbidden" && showProblem(error));
  chat.on("line", ({ actorId, name, text }) => {
    lines.append(
      create("li", "", create("b", actorId === chat.actorId ? "own" : "", name), create("bdi", "", text)),
    );
    if (lines.childElementCount > MAX_LINES) lines.firstElementChild?.remove();
    lines.scrollTop = lines.scrollHeight;
  });
  element("chat-form").onsubmit = (event) => {
    event.preventDefault();
    showProblem(null);
    if (field.value.trim() !== "" && chat.send(field.value)) field.value = "";
  };
}
