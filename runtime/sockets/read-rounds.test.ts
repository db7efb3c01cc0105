import { expect, test } from "vitest";
import { ReadRounds } from "./read-rounds.js";

function start({ roundMs = 4, stepAtMs = 100 } = {}) {
  let nowMs = 0;
  const due: (() => void)[] = [];
  const thread = {
    elapsed: () => nowMs,
    afterReads: (action: () => void) => void due.push(action),
    block: (durationMs: number) => void (nowMs += durationMs),
  };
  const rounds = new ReadRounds(thread, roundMs, () => stepAtMs - nowMs);
  /** Gives the time that the thread rested after it. */
  const turn = (workMs: number, count: number, note = () => rounds.noteRead()) => {
    for (let done = 0; done < count; done++) note();
    const workedUntilMs = (nowMs += workMs);
    expect(due.length).toBeLessThan(2);
    due.pop()?.();
    return nowMs - workedUntilMs;
  };
  turn(0, 1);
  return { rounds, turn };
}

test("a busy thread rests for what is left of each round", () => {
  const { turn } = start();
  expect([turn(1, 50), turn(3, 50), turn(5, 50), turn(1, 50)]).toEqual([3, 1, 0, 3]);
});

test("a thread with few reads never rests", () => {
  const { turn } = start();
  expect(Array.from({ length: 10 }, () => turn(1.5, 1))).toEqual(Array(10).fill(0));
});

test("a rest ends in time to read what came ahead of the step", () => {
  const { turn } = start({ stepAtMs: 3 });
  expect([turn(1, 50), turn(0.25, 50), turn(0.25, 50)]).toEqual([1, 0, 0]);
});

test("no rest follows a turn that may have left connections or datagrams waiting", () => {
  const { rounds, turn } = start();
  const rests = [
    turn(0.5, 5, () => rounds.noteConnection()),
    turn(0.5, 32, () => rounds.noteDatagram()),
    turn(1, 31, () => rounds.noteDatagram()),
  ];
  expect(rests).toEqual([0, 0, 2]);
});

test("a round of 0 turns resting off", () => {
  expect(start({ roundMs: 0 }).turn(1, 50)).toBe(0);
});
