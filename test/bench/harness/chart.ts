import type { TrialName } from "../measures/plan.js";
import { formatNumber, type Row, type Spread } from "./spread.js";

type Bars = Partial<Record<TrialName, string>>;

const GAMES: Bars = { colyseus: "Colyseus", matchfleet: "Matchfleet" };
const PANELS: readonly { title: string; figure: string; bars: Bars }[] = [
  {
    title: "CPU over wss, all processes, µs per player-second (less is better)",
    figure: "allCpuMicros",
    bars: {
      colyseusTls: "Colyseus",
      colyseusTlsChanges: "Colyseus, only changes",
      matchfleetTls: "Matchfleet",
      colyseusTlsMouse: "Colyseus, with a mouse",
      matchfleetTlsMouse: "Matchfleet, with a mouse",
    },
  },
  {
    title: "CPU over ws, host and standby, µs per player-second (less is better)",
    figure: "cpuMicros",
    bars: {
      colyseus: "Colyseus",
      colyseusChanges: "Colyseus, only changes",
      matchfleet: "Matchfleet",
      colyseusMouse: "Colyseus, with a mouse",
      matchfleetMouse: "Matchfleet, with a mouse",
      floor: "No game, with a mouse",
    },
  },
  { title: "Bytes down per player-second (less is better)", figure: "bytesDown", bars: GAMES },
  { title: "Memory, KiB per player (less is better)", figure: "rssKib", bars: GAMES },
  { title: "Step lateness p99, ms (less is better)", figure: "latenessP99Ms", bars: GAMES },
  {
    title: "Seats per second (more is better)",
    figure: "seatsPerSecond",
    bars: {
      colyseusRooms100: "Colyseus, 100 rooms",
      colyseusPresorted100: "Colyseus presorted, 100 rooms",
      matchfleetRooms100: "Matchfleet, 100 rooms",
      colyseusRooms2000: "Colyseus, 2,000 rooms",
      colyseusPresorted2000: "Colyseus presorted, 2,000 rooms",
      matchfleetRooms2000: "Matchfleet, 2,000 rooms",
    },
  },
];

const WIDTH = 760;
const MARGIN = 16;
const BARS_AT = 240;
const BARS_WIDTH = 300;
const LINE = 24;
const COLOURS = { ours: "#2a6fdb", others: "#a3abb5", ink: "#1f2328" };

/** A panel of bars for each figure that was measured: the median, and a line from least to greatest. */
export function drawChart(rows: Readonly<Record<string, Row>>): string {
  const parts: string[] = [];
  let y = MARGIN / 2;
  for (const { title, figure, bars } of PANELS) {
    const measured = Object.entries(bars).flatMap(([trial, label]) => {
      const row = rows[trial];
      return row?.[figure] ? [{ label, spread: row[figure] }] : [];
    });
    if (measured.length === 0) continue;
    const scale = BARS_WIDTH / Math.max(...measured.map(({ spread }) => spread.max));
    parts.push(`<text x="${MARGIN}" y="${(y += LINE)}" font-weight="bold">${title}</text>`);
    for (const { label, spread } of measured) parts.push(...drawBar(label, spread, scale, (y += LINE)));
    y += LINE / 2;
  }
  const size = `viewBox="0 0 ${WIDTH} ${y + MARGIN / 2}" width="${WIDTH}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="${COLOURS.ink}">`,
    "<title>Matchfleet and Colyseus on the same workload</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    "</svg>\n",
  ].join("\n");
}

function drawBar(label: string, { median, min, max }: Spread, scale: number, y: number): string[] {
  const length = (value: number): number => Math.round(Math.max(0, value) * scale);
  const colour = label.startsWith("Matchfleet") ? COLOURS.ours : COLOURS.others;
  return [
    `<text x="${BARS_AT - 8}" y="${y}" text-anchor="end">${label}</text>`,
    `<rect x="${BARS_AT}" y="${y - 13}" width="${length(median)}" height="17" fill="${colour}"/>`,
    `<path d="M${BARS_AT + length(min)} ${y - 4.5}H${BARS_AT + length(max)}" stroke="${COLOURS.ink}"/>`,
    `<text x="${BARS_AT + length(max) + 6}" y="${y}">${formatNumber(median)}</text>`,
  ];
}
