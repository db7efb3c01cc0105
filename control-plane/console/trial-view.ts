import type { RolloutCommand, TrialListing } from "../../protocol/rest.js";
import { byId, element, show } from "./dom.js";

const LABELS: Readonly<Record<RolloutCommand, string>> = {
  pause: "Pause",
  resume: "Resume",
  promote: "Promote",
  abort: "Abort",
};

const COMMANDS_IN: Readonly<Record<TrialListing["state"], readonly RolloutCommand[]>> = {
  rehearsal: ["pause", "promote", "abort"],
  canary: ["pause", "promote", "abort"],
  paused: ["resume", "promote", "abort"],
  halted: ["resume", "promote"],
};

export function showTrial(trial: TrialListing | null): void {
  byId("trial").hidden = !trial;
  if (!trial) return;
  const { version, state, cause } = trial;
  const buttons = COMMANDS_IN[state].map((command) =>
    element("button", { "data-command": command, "data-version": version }, LABELS[command]),
  );
  show(byId("trial"), [
    element(
      "h2",
      {},
      "Trial of build ",
      element("bdi", {}, version),
      " ",
      element("span", { class: "state", "data-state": state }, state),
    ),
    element("p", {}, progressOf(trial)),
    element("p", { class: "problem" }, ...(cause === null ? [] : [cause])),
    element("div", { class: "field" }, ...buttons),
  ]);
}

function progressOf(trial: TrialListing): string {
  const { step, steps, percent, rooms, allRooms, secondsLeft, previousVersion } = trial;
  return [
    step > 0 && `Step ${step} of ${steps}: ${percent}% of rooms.`,
    `It has ${rooms} of ${allRooms} rooms.`,
    secondsLeft !== null && `${secondsLeft} s left in this step.`,
    previousVersion === null ? "No build is left to return to." : `Rooms return to build ${previousVersion}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
