import { create, element, setText } from "./dom.js";
import { nameTag } from "./hud.js";
import type { ArenaRoom } from "./types.js";

const REASONS = {
  finished: "Time is up.",
  forfeit: "A team had no players left.",
  empty: "Everyone left.",
  voided: "The match could not be played.",
  failed: "The game ran into an error.",
  forced: "The host had to shut down.",
};

export function showResultAtEnd(room: ArenaRoom): void {
  const showResult = (): void => {
    if (!room.result) return;
    const { outcome, winner } = room.result;
    const decided = outcome === "finished" || outcome === "forfeit";
    show(room, decided ? verdictOf(room, winner) : "No result", REASONS[outcome]);
  };
  element("result").hidden = true;
  showResult();
  room.on("ended", showResult);
}

function verdictOf(room: ArenaRoom, winner: number | null): string {
  if (winner === null) return "Draw";
  if (room.isSpectator) return winner === 0 ? "Blue won" : "Orange won";
  return winner === room.team ? "You won" : "You lost";
}

function show(room: ArenaRoom, verdict: string, reason: string): void {
  const rows = [...room.view.ships]
    .sort(([, a], [, b]) => b.kills - a.kills || a.deaths - b.deaths)
    .map(([seat, { kills, deaths }]) => {
      const cells = [nameTag(room, seat), String(kills), String(deaths)];
      return create("tr", "", ...cells.map((cell) => create("td", "", cell)));
    });
  setText("verdict", verdict);
  setText("verdict-reason", reason);
  element("standings").replaceChildren(...rows);
  element("result").hidden = false;
}
