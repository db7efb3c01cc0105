import { expect, test } from "vitest";
import { crashHosts, PATHS, pauseHost, stopRedis } from "../chaos/trials.js";

const NOTHING_LOST = { rewound: 0, matchesLost: 0, inputsLost: 0, commandsLost: 0 };

test.each(PATHS)("on real processes, a killed host's matches lose nothing: %s", async (path) => {
  expect(await crashHosts("SIGKILL", 1, { players: 8, path })).toMatchObject({ players: 2, ...NOTHING_LOST });
});

test("on real processes, matches outlive a paused host, which is fenced out when it wakes", async () => {
  expect(await pauseHost(8)).toMatchObject({ ...NOTHING_LOST, rooms: 4, copies: 4, results: 4 });
});

test("with Redis gone, play goes on, the API says to retry, and a result from the outage is recorded after", async () => {
  expect(await stopRedis(4, 6)).toMatchObject({
    rewound: 0,
    matchesLost: 0,
    status: 503,
    retryAfter: "1",
    results: 1,
  });
});
