import type { Piece } from "./parts.js";

const MAX_UNFINISHED = 4;

export function cutIntoPieces(message: Uint8Array, serial: number, pieceBytes: number): Piece[] {
  const count = Math.ceil(message.length / pieceBytes);
  return Array.from({ length: count }, (_, index) => {
    const bytes = message.subarray(index * pieceBytes, (index + 1) * pieceBytes);
    return { kind: "piece", serial, index, count, bytes };
  });
}

/** Joins lossy messages that took several datagrams. One that lacks a piece gives way to later ones. */
export class PieceJoiner {
  private readonly unfinished = new Map<number, (Uint8Array | null)[]>();

  /** Gives the message that this piece completes. */
  add({ serial, index, count, bytes }: Piece): Uint8Array | null {
    const pieces = this.unfinished.get(serial) ?? Array.from({ length: count }, () => null);
    if (pieces.length !== count) return null;
    pieces[index] = bytes;
    if (pieces.every((piece) => piece !== null)) {
      this.unfinished.delete(serial);
      return Buffer.concat(pieces);
    }
    this.unfinished.set(serial, pieces);
    if (this.unfinished.size > MAX_UNFINISHED) this.unfinished.delete(Math.min(...this.unfinished.keys()));
    return null;
  }
}
