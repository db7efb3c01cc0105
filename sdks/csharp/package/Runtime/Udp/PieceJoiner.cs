#if NET6_0_OR_GREATER
using System;

namespace Matchfleet
{
    /// <summary>Joins lossy messages that took several datagrams. One that lacks a piece gives way to later ones.</summary>
    internal sealed class PieceJoiner
    {
        private const int MaxUnfinished = 4;

        /// <summary>By serial, modulo their number.</summary>
        private readonly Unfinished?[] messages = new Unfinished?[MaxUnfinished];
        private readonly ByteBuffer whole = new(0);

        /// <summary>Gives the message that this piece completes, or else nothing.</summary>
        public ReadOnlySpan<byte> Add(Part piece)
        {
            var message = messages[piece.Serial % MaxUnfinished] ??= new Unfinished();
            if (piece.Serial > message.Serial) (message.Serial, message.Count, message.Missing) = (piece.Serial, piece.Count, (1 << piece.Count) - 1);
            if (piece.Serial < message.Serial || piece.Count != message.Count || (message.Missing & 1 << piece.Index) == 0) return default;
            var kept = message.Pieces[piece.Index] ??= new ByteBuffer(UdpFlow.MaxDatagramBytes);
            kept.Length = 0;
            kept.Add(piece.Bytes);
            message.Missing &= ~(1 << piece.Index);
            if (message.Missing != 0) return default;
            whole.Length = 0;
            for (var index = 0; index < message.Count; index++) whole.Add(message.Pieces[index]!.Span);
            return whole.Span;
        }

        private sealed class Unfinished
        {
            public readonly ByteBuffer?[] Pieces = new ByteBuffer?[Part.MaxPieces];
            public long Serial = -1;
            public int Count;
            /// <summary>A bit for each piece that has not come.</summary>
            public int Missing;
        }
    }
}
#endif
