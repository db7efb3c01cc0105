import fc from "fast-check";
import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MAX_OVERHEAD_BYTES } from "./datagrams.js";
import { Endpoint } from "./endpoint.js";
import { readParts } from "./parts.js";
import { Inbox } from "./reliable.js";

const BAD = { roundTripMs: 150, jitterMs: 30, loss: 0.1, duplication: 0.05 };
const CLEAN = { roundTripMs: 150, jitterMs: 0, loss: 0, duplication: 0 };

/** Two ends. A repeated datagram gets through here, though the cipher would have stopped it. */
function connect(weather, { seed = 1, maxDatagramBytes = 1200, drops = () => false } = {}) {
  const clock = new VirtualClock();
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const ends = [0, 1].map((index) => {
    const end = { messages: [], lossy: [], sent: [], closes: 0 };
    const post = (parts) =>
      clock.after(weather.roundTripMs / 2 + (random() * 2 - 1) * weather.jitterMs, () =>
        ends[1 - index].endpoint.receive(parts),
      );
    const owner = {
      transmit(plain) {
        if (plain.length + MAX_OVERHEAD_BYTES > maxDatagramBytes) throw new Error("too long a datagram");
        const parts = readParts(plain);
        end.sent.push(...parts);
        if (random() >= weather.loss && !drops(parts)) post(parts);
        if (random() < weather.duplication) post(parts);
      },
      message: (bytes) => end.messages.push(Buffer.from(bytes).toString("hex")),
      lossyMessage: (bytes) => end.lossy.push(Buffer.from(bytes).toString("hex")),
      closed: () => end.closes++,
    };
    end.endpoint = new Endpoint(clock, { maxDatagramBytes, maxMessageBytes: 2 ** 20 }, owner);
    return end;
  });
  return { clock, a: ends[0], b: ends[1] };
}

const messageOf = (length, salt = 0) => Buffer.alloc(length, `${salt}: of ${length} bytes`);
const hex = (bytes) => bytes.toString("hex");
const chunksOf = ({ sent }) => sent.filter(({ kind }) => kind === "chunk" || kind === "lastChunk");

test("messages of any size arrive once and in order, both ways, on a bad network", async () => {
  const lengths = fc.array(fc.oneof(fc.nat(3), fc.integer({ min: 1100, max: 1108 }), fc.nat(40_000)));
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 1e9 }),
    fc.constantFrom(508, 1200, 1472),
    lengths,
    async (seed, maxDatagramBytes, sizes) => {
      const { clock, a, b } = connect({ ...BAD, loss: 0.25 }, { seed, maxDatagramBytes });
      const messages = sizes.map(messageOf);
      for (const message of messages) {
        a.endpoint.send([message]);
        b.endpoint.send([message]);
        await clock.advance(33);
      }
      await clock.advance(60_000);
      expect([a.messages, b.messages]).toEqual([messages.map(hex), messages.map(hex)]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("only the chunk that was lost is sent again", async () => {
  let losses = 0;
  const { clock, a, b } = connect(CLEAN, { drops: (parts) => parts.at(-1).serial === 3 && losses++ === 0 });
  const mark = a.endpoint.send([messageOf(100_000)]);
  await clock.advance(2000);
  expect(b.messages).toEqual([hex(messageOf(100_000))]);
  expect(a.endpoint.hasDelivered(mark)).toBe(true);
  expect(chunksOf(a)).toHaveLength(mark + 1);
});

test("a mebibyte crosses a bad network within the time that a host allows a reader", async () => {
  const { clock, a, b } = connect(BAD);
  const mark = a.endpoint.send([messageOf(2 ** 20)]);
  await clock.advance(10_000);
  expect(b.messages).toHaveLength(1);
  expect(chunksOf(a).length).toBeLessThan(mark * 1.25);
});

test("a lossy message goes whole, in pieces, or when longer still in chunks and one at a time", async () => {
  const { clock, a, b } = connect({ ...CLEAN, jitterMs: 30 });
  const [short, long, huge] = [messageOf(10), messageOf(8000), messageOf(20_000)];
  for (const message of [short, long, huge, huge]) a.endpoint.sendLossy(message);
  await clock.advance(1000);
  a.endpoint.sendLossy(huge);
  await clock.advance(1000);
  expect(b.lossy.toSorted((one, other) => one.length - other.length)).toEqual([hex(short), hex(long)]);
  expect(b.messages).toEqual([hex(huge), hex(huge)]);
});

test("pieces of different messages are never mixed", async () => {
  const { clock, a, b } = connect(BAD);
  const messages = Array.from({ length: 100 }, (_, index) => messageOf(3000, index));
  for (const message of messages) {
    a.endpoint.sendLossy(message);
    await clock.advance(33);
  }
  expect(b.lossy.length).toBeGreaterThan(60);
  expect(messages.map(hex)).toEqual(expect.arrayContaining(b.lossy));
});

test("a close delivers what was sent, and ends in bounded time if nobody answers", async () => {
  const { clock, a, b } = connect(BAD);
  a.endpoint.send([messageOf(10_000)]);
  a.endpoint.close();
  const lonely = connect({ ...CLEAN, loss: 1 });
  lonely.a.endpoint.send([messageOf(10)]);
  lonely.a.endpoint.close();
  await Promise.all([clock.advance(2100), lonely.clock.advance(2100)]);
  expect([b.messages.length, a.closes, b.closes, lonely.a.closes]).toEqual([1, 1, 1, 1]);
});

test("a receiver refuses too long a message, and keeps no more that is early than one message's worth", () => {
  const inbox = new Inbox(2500);
  const add = (serial) => inbox.add({ kind: "chunk", serial, bytes: messageOf(1000) });
  for (const serial of [1, 2, 3, 9000]) add(serial);
  expect(inbox.receipt).toEqual({ kind: "receipt", serial: 0, bytes: Uint8Array.of(0b110) });
  expect(() => add(0)).toThrow("A message may have 2500 bytes.");
});
