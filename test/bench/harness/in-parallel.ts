/** Runs `count` jobs, at most `atOnce` at a time, and gives their results in order. */
export async function inParallel<Result>(
  count: number,
  atOnce: number,
  job: (index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    for (let index = next++; index < count; index = next++) results[index] = await job(index);
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return results;
}
