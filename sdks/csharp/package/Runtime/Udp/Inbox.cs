#if NET6_0_OR_GREATER
using System;

namespace Matchfleet
{
    /// <summary>Puts chunks back in order, and into messages.</summary>
    internal sealed class Inbox
    {
        /// <summary>Chunks that wait for an earlier one, by serial modulo the window.</summary>
        private readonly (byte[]? Bytes, PartKind Kind)[] early = new (byte[]?, PartKind)[Outbox.Window];
        private readonly byte[] receiptBits = new byte[Outbox.Window / 8];
        private readonly ByteBuffer begun = new(4096);
        private long next;

        public Part Receipt()
        {
            var length = 0;
            receiptBits.AsSpan().Clear();
            for (var bit = 0; bit < Outbox.Window; bit++)
            {
                if (early[(next + bit) % Outbox.Window].Bytes == null) continue;
                receiptBits[bit / 8] |= (byte)(1 << bit % 8);
                length = bit / 8 + 1;
            }
            return new Part(PartKind.Receipt, receiptBits.AsSpan(0, length), next);
        }

        /// <summary>Gives the endpoint the messages that this chunk completes. Throws message_too_large.</summary>
        public void Add(Part chunk, Endpoint endpoint)
        {
            if (chunk.Serial < next || chunk.Serial >= next + Outbox.Window) return;
            if (chunk.Serial > next)
            {
                early[chunk.Serial % Outbox.Window] = (chunk.Bytes.ToArray(), chunk.Kind);
                return;
            }
            Append(chunk.Bytes, chunk.Kind, endpoint);
            while (early[next % Outbox.Window] is ({ } bytes, var kind)) Append(bytes, kind, endpoint);
        }

        private void Append(ReadOnlySpan<byte> bytes, PartKind kind, Endpoint endpoint)
        {
            if (begun.Length + bytes.Length > MessageQueue.MaxBytes)
            {
                throw new MatchfleetException("message_too_large", $"A message may have {MessageQueue.MaxBytes} bytes.");
            }
            early[next++ % Outbox.Window] = default;
            begun.Add(bytes);
            if (kind == PartKind.Chunk) return;
            endpoint.Deliver(begun.Span, isLossy: false);
            begun.Length = 0;
        }
    }
}
#endif
