import { Socket, type OnReadOpts, type SocketConstructorOpts } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";

/** Not documented, but Node's own servers make their sockets from these. */
interface WithHandle {
  _handle?: object | null;
}

/**
 * Node allocates for every read unless a socket is made with `onread`, which a server's are not. So
 * this moves the connection to one that is, and returns it. Where it cannot, it returns `stream`.
 */
export function readInPlace(stream: Duplex, onread: OnReadOpts): Duplex {
  const handle = (stream as WithHandle)._handle;
  const isIdle = stream.readableLength === 0 && stream.writableLength === 0 && stream.readable;
  if (!handle || !isIdle || !(stream instanceof Socket) || stream instanceof TLSSocket) return stream;
  const socket = new Socket({ handle, onread, allowHalfOpen: true } as SocketConstructorOpts);
  if ((socket as WithHandle)._handle !== handle) return stream;
  (stream as WithHandle)._handle = null;
  stream.destroy();
  return socket;
}
