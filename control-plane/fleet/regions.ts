/** All that a ticket can tell of a host. */
export interface Venue {
  readonly viewVersion: string;
  readonly region: string | null;
}

export const venueKey = ({ viewVersion, region }: Venue): string => `${region ?? ""}:${viewVersion}`;

/** The longest name wins, so that `eu` and `eu-west` can both be regions. */
export function regionOf(regions: readonly string[], hostId: string): string | null {
  const named = regions.filter((region) => hostId.startsWith(`${region}-`));
  return named.sort((one, other) => other.length - one.length)[0] ?? null;
}
