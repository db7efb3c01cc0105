import { expect, test } from "vitest";
import { pauseHost, stopRedis } from "../chaos/trials.js";

test("on real processes, matches outlive a paused host, which is fenced out when it wakes", async () => {
  expect(await pauseHost(8)).toMatchObject({ rewound: 4, matchesLost: 0, rooms: 4, copies: 4, results: 4 });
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
