import type { Channel } from "../../runtime/link/channel.js";
import type { ConnectionListener, PlayerConnection } from "../../runtime/sockets/connection.js";

/** What passes over a simulated game socket. */
export type Frame = { bytes: Uint8Array } | { probe: Uint8Array };

/** Does for a host or a gateway what the WebSocket transport does. */
export function serveSocket(
  socket: Channel<Frame, Frame>,
  server: { accept(connection: PlayerConnection): ConnectionListener },
): void {
  const listener = server.accept({
    format: "binary",
    send(packets, probe) {
      for (const packet of packets) socket.send({ bytes: Uint8Array.from(packet as Uint8Array) });
      if (probe) socket.send({ probe: Uint8Array.from(probe) });
    },
    close: () => socket.close(),
  });
  socket.listen({
    message: (frame) => ("probe" in frame ? listener.echo(frame.probe) : listener.message(frame.bytes)),
    closed: () => listener.closed(),
  });
}
