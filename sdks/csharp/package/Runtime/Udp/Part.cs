#if NET6_0_OR_GREATER
using System;
using static Matchfleet.MatchfleetException;

namespace Matchfleet
{
    internal enum PartKind { Chunk = 1, LastChunk, Receipt, Lossy, Piece, Ping, Challenge, Response, Close }

    /// <summary>A sealed datagram holds any number of these.</summary>
    internal ref struct Part
    {
        public const int MaxPieces = 8;
        /// <summary>What the longest head, a piece's, adds to its bytes.</summary>
        public const int MaxHeadBytes = 1 + SerialBytes + 2 + LengthBytes;
        private const int SerialBytes = 6, LengthBytes = 2;

        public PartKind Kind;
        public long Serial;
        public int Index, Count;
        public ReadOnlySpan<byte> Bytes;

        public Part(PartKind kind, ReadOnlySpan<byte> bytes = default, long serial = 0) : this()
        {
            (Kind, Serial) = (kind, serial);
            Bytes = bytes;
        }

        private readonly bool HasSerial => Kind is PartKind.Chunk or PartKind.LastChunk or PartKind.Receipt or PartKind.Piece;
        private readonly bool HasBytes => Kind is not (PartKind.Ping or PartKind.Close);

        /// <summary>Reads the first part, and gives how many bytes it takes. Throws malformed_message.</summary>
        public static int Read(ReadOnlySpan<byte> plain, out Part part)
        {
            var reader = new BitReader(plain);
            part = new Part((PartKind)reader.Read(8));
            if (part.Kind is < PartKind.Chunk or > PartKind.Close) throw Malformed($"{part.Kind} is not a kind of part");
            if (part.HasSerial) part.Serial = ByteBuffer.NumberIn(reader.ReadBytes(SerialBytes));
            if (part.Kind == PartKind.Piece)
            {
                (part.Index, part.Count) = ((int)reader.Read(8), (int)reader.Read(8));
                if (part.Index >= part.Count || part.Count > MaxPieces) throw Malformed("a piece's index or count is out of range");
            }
            if (part.HasBytes) part.Bytes = reader.ReadBytes(ByteBuffer.NumberIn(reader.ReadBytes(LengthBytes)));
            return plain.Length - (int)(reader.BitsLeft / 8);
        }

        public readonly void WriteTo(ByteBuffer plain)
        {
            plain.AddNumber((long)Kind, 1);
            if (HasSerial) plain.AddNumber(Serial, SerialBytes);
            if (Kind == PartKind.Piece) plain.AddNumber(Index << 8 | Count, 2);
            if (HasBytes) plain.AddNumber(Bytes.Length, LengthBytes);
            plain.Add(Bytes);
        }
    }
}
#endif
