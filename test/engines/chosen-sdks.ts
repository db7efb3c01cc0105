export const SDKS = ["typescript", "csharp", "cpp"];

export function chosenSdks(): string[] {
  const chosen = process.env.MATCHFLEET_TEST_SDKS?.split(",") ?? SDKS;
  const unknown = chosen.find((sdk) => !SDKS.includes(sdk));
  if (unknown !== undefined)
    throw new Error(`MATCHFLEET_TEST_SDKS has "${unknown}", which is none of ${SDKS.join(", ")}.`);
  return chosen;
}
