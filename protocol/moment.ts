/*
 * A moment names what a client had drawn: some share of the way from one snapshot to a later one. It is one
 * number, so that it costs no allocation: 10 bits of share, 6 bits for the ticks between the two snapshots,
 * and above them the later one's tick.
 */

/** For an input whose client does not say what it had drawn. */
export const NO_MOMENT = -1;
/** Added to a moment, this gives the same delay one step later. */
export const MOMENT_STEP = 2 ** 16;
export const MAX_MOMENT_SPAN = 63;
const SHARES = 1023;

export interface MomentParts {
  /** The ticks of the two snapshots. */
  readonly from: number;
  readonly to: number;
  /** From 0 to 1. */
  readonly share: number;
}

export function momentOf({ from, to, share }: MomentParts): number {
  if (to - from > MAX_MOMENT_SPAN) return momentAt(from + share * (to - from));
  return to * MOMENT_STEP + (to - from) * (SHARES + 1) + Math.round(share * SHARES);
}

/** As if the client had a snapshot of every step. */
export function momentAt(tick: number): number {
  return momentOf({ from: Math.floor(tick), to: Math.ceil(tick), share: tick % 1 });
}

export function partsOf(moment: number): MomentParts {
  const to = Math.floor(moment / MOMENT_STEP);
  const low = moment % MOMENT_STEP;
  return { from: to - Math.floor(low / (SHARES + 1)), to, share: (low % (SHARES + 1)) / SHARES };
}

/** The same moment if both its snapshots lie between these ticks. Otherwise the nearest time that does. */
export function clampMoment(moment: number, earliest: number, latest: number): number {
  const { from, to, share } = partsOf(moment);
  if (from >= earliest && to <= latest) return moment;
  return momentAt(Math.min(latest, Math.max(earliest, from + share * (to - from))));
}
