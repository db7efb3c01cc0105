/** How many times a test repeats its work. `.ci/run` sets MATCHFLEET_TEST_SWEEPS=long. */
export function sweep(counts: { readonly short: number; readonly long: number }): number {
  const length = process.env.MATCHFLEET_TEST_SWEEPS ?? "short";
  if (length !== "short" && length !== "long")
    throw new Error(`MATCHFLEET_TEST_SWEEPS must be short or long, not "${length}"`);
  return counts[length];
}
