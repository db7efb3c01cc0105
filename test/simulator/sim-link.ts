import { messageOf } from "../../protocol/errors.js";
import { checkOrder, LinkFraming, type Channel } from "../../runtime/link/channel.js";
import type { Machine } from "./machine.js";
import type { Connection } from "./network.js";
import type { SimReplica, Surroundings } from "./surroundings.js";

export interface SimLink<Up, Down> extends Connection<Up, Down> {
  readonly to: SimReplica;
}

/** Opens a host's or a gateway's link to some replica. `check` is what that replica asks of each message. */
export async function dialLink<Up, Down>(
  fleet: Surroundings,
  from: Machine,
  check: (message: unknown) => Up | undefined,
  accept: (to: SimReplica, server: Channel<Up, Down>) => void,
): Promise<SimLink<Up, Down>> {
  const to = fleet.pickReplica();
  if (!to) throw new Error("connection refused");
  const link = await fleet.network.dial<Up, Down>(from, to.machine, (server) =>
    accept(to, framed(fleet, to.machine, server, checkOrder<Down>)),
  );
  return { ...link, client: framed(fleet, from, link.client, check), to };
}

/**
 * Packs one turn's messages into frames, as a socket's channel does, and unpacks them as the peer would.
 * Both happen at the sender, so that the network still carries single messages, which a test can tamper with.
 */
function framed<In, Out>(
  fleet: Surroundings,
  sender: Machine,
  channel: Channel<In, Out>,
  check: (message: unknown) => Out | undefined,
): Channel<In, Out> {
  const framing = new LinkFraming<Out, Out>(check);
  const outbox: Out[] = [];
  const flush = (): void => {
    try {
      for (const frame of framing.pack(outbox.splice(0)))
        for (const message of framing.unpack(frame)) channel.send(message);
    } catch (error) {
      fleet.errors.push(`${sender.name} sent a frame that its peer refuses: ${messageOf(error)}`);
      channel.close();
    }
  };
  return {
    ...channel,
    send(message) {
      if (outbox.push(message) === 1) queueMicrotask(flush);
    },
    close() {
      flush();
      channel.close();
    },
  };
}
