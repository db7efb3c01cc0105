import game from "../game.js";
import { colourOf, element, type TurfRoom } from "./shared.js";

const REFRESH_MS = 500;

function keepFresh(refresh: () => void, signal: AbortSignal): void {
  refresh();
  const timer = setInterval(refresh, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

export function headline({ status, result, roster, view }: TurfRoom): string {
  if (status === "reconnecting") return "Reconnecting…";
  if (result && !["finished", "forfeit"].includes(result.outcome)) return "The match was called off";
  if (roster.phase === "waiting" || roster.phase === "countdown") return "Get ready";
  if (!result) return `${Math.ceil(view.stepsLeft / game.tickRate)} s left`;
  const winner = roster.seats.find(({ team }) => team === result.winner);
  return winner ? `${winner.name} wins` : "Nobody wins";
}

export function showScores(room: TurfRoom, signal: AbortSignal): void {
  keepFresh(() => {
    const seats = room.roster.seats.map((seat) => ({ ...seat, score: room.state?.scores[seat.team] ?? 0 }));
    const rows = seats
      .toSorted((one, other) => other.score - one.score)
      .map(({ id, team, name, score }) => {
        const row = Object.assign(document.createElement("li"), { className: id === room.seat ? "own" : "" });
        row.style.borderColor = colourOf(team);
        row.append(Object.assign(document.createElement("span"), { textContent: name }), String(score));
        return row;
      });
    element("clock").textContent = headline(room);
    element("scores").replaceChildren(...rows);
  }, signal);
}

export function showOverlay(room: TurfRoom, signal: AbortSignal): void {
  let [lastBytes, lastMs] = [room.stats.bytesReceived, performance.now()];
  keepFresh(() => {
    const { roundTripMs, queueDepth, corrections, bytesReceived, resyncs, desyncs } = room.stats;
    const bytesPerSecond = ((bytesReceived - lastBytes) * 1000) / Math.max(1, performance.now() - lastMs);
    [lastBytes, lastMs] = [bytesReceived, performance.now()];
    element("network").textContent = [
      `Host         ${room.hostId}`,
      `Round trip   ${Math.round(roundTripMs)} ms`,
      `Queue depth  ${queueDepth}`,
      `Corrections  ${corrections}`,
      `Received     ${Math.round(bytesPerSecond)} bytes/s`,
      `Resyncs      ${resyncs}`,
      `Desyncs      ${desyncs}`,
    ].join("\n");
  }, signal);
}
