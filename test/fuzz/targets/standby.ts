import assert from "node:assert/strict";
import { decodeJournal, JournalEncoder } from "../../../gameserver/rooms/journal-codec.js";
import { FromOwner } from "../../../gameserver/standby/peer-records.js";
import { Standby } from "../../../gameserver/standby/standby.js";
import type { ChannelListener } from "../../../runtime/link/channel.js";
import { BatchWriter } from "../../../runtime/relay/records.js";
import { VirtualClock } from "../../../runtime/virtual-clock.js";
import type { Sample, Target } from "../target.js";

const MAX_BYTES = 4096;
const batch = new BatchWriter();

const journal: Sample = (dice) =>
  new JournalEncoder()
    .encode(
      dice.list(12, () =>
        dice.pick([
          ["step"],
          [
            "input",
            dice.pick(["ann", "bob"]),
            dice.edge(31),
            Int32Array.of(-dice.edge(31), 1),
            dice.edge(40),
          ],
          ["confirmEvents", "ann", dice.edge(40)],
          ["command", "bob", { json: "{}" }],
          ["finishJob", "key", { ok: true, value: [dice.edge(50)] }],
        ] as const),
      ),
    )
    .slice();

const records: Sample = (dice) => {
  for (const kind of dice.list(10, () => dice.below(11))) {
    const body =
      kind === FromOwner.checkpoint ? String(dice.edge(dice.pick([5, 14, 40]))) : dice.bytes(dice.edge(5));
    batch.add(kind, dice.below(3), body);
  }
  return batch.take();
};

/** One stream is open already, and any pass is good. */
async function readAtStandby(frame: Buffer): Promise<boolean> {
  const clock = new VirtualClock();
  const context = {
    hostId: "b",
    clock,
    settings: { standby: { maxBytes: MAX_BYTES } },
    logger: { warn() {} },
  };
  const verifyStandbyPass = async (pass: string) => ({
    jti: pass,
    room: pass[0],
    epoch: 1,
    owner: "a",
    standby: "b",
  });
  const owner = { verifier: { verifyStandbyPass }, orphansChanged() {}, store() {}, forgot() {} };
  const standby = new Standby(context as never, owner as never);
  let listener!: ChannelListener<Uint8Array>;
  let isOpen = true;
  standby.accept({ send() {}, close: () => (isOpen = false), listen: (given) => (listener = given) }, "a");
  batch.add(FromOwner.open, 1, "pass");
  for (const each of [batch.take(), frame]) {
    listener.message(each);
    await clock.advance(0);
  }
  const isAccepted = isOpen;
  assert(standby.bytes <= MAX_BYTES, "the standby keeps more than its limit");
  standby.stop();
  assert.deepEqual([standby.size, standby.bytes], [0, 0]);
  return isAccepted;
}

export const standbyTargets: Target[] = [
  {
    name: "journal",
    samples: [journal],
    decode: decodeJournal,
    isRefusal: (error) => error instanceof Error && error.message.startsWith("The journal "),
  },
  { name: "standby", samples: [records], decode: readAtStandby },
];
