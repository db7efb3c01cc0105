#if NET6_0_OR_GREATER
using System;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>Cuts reliable messages into chunks, and says which to send, or send again, until each has a receipt.</summary>
    internal sealed class Outbox
    {
        /// <summary>No chunk is sent this far ahead of the oldest that is missing.</summary>
        public const int Window = 256;
        /// <summary>Few enough to fit a receiver's socket buffer when they leave together.</summary>
        private const int MaxInFlight = 32;
        private const double FirstTimeoutMs = 250, MaxTimeoutMs = 1000, Backoff = 1.5;

        /// <summary>Those with no receipt, in order.</summary>
        private readonly List<Chunk> chunks = new();
        private readonly Stack<Chunk> spare = new();
        private long nextSerial;
        private (double MeanMs, double SpreadMs)? roundTrip;
        private double timeoutMs = FirstTimeoutMs;

        public bool IsEmpty => chunks.Count == 0;

        public double ResendAt
        {
            get
            {
                var oldest = double.PositiveInfinity;
                foreach (var chunk in chunks) oldest = chunk.Sends > 0 ? Math.Min(oldest, chunk.SentAt) : oldest;
                return oldest + timeoutMs;
            }
        }

        public void Add(ReadOnlySpan<byte> message)
        {
            do
            {
                var chunk = spare.Count > 0 ? spare.Pop() : new Chunk();
                chunk.Bytes.Length = chunk.Sends = 0;
                chunk.Bytes.Add(message[..Math.Min(message.Length, Endpoint.StretchBytes)]);
                message = message[chunk.Bytes.Length..];
                (chunk.Serial, chunk.Kind) = (nextSerial++, message.IsEmpty ? PartKind.LastChunk : PartKind.Chunk);
                chunks.Add(chunk);
            } while (!message.IsEmpty);
        }

        public void Confirm(Part receipt, double now)
        {
            for (var index = 0; index < chunks.Count && chunks[index].Sends > 0; index++)
            {
                var chunk = chunks[index];
                var bit = chunk.Serial - receipt.Serial;
                if (bit >= 0 && (bit / 8 >= receipt.Bytes.Length || (receipt.Bytes[(int)(bit / 8)] & 1 << (int)(bit % 8)) == 0)) continue;
                // Nobody knows which copy of a resent chunk arrived.
                if (chunk.Sends == 1) Measure(now - chunk.SentAt);
                chunks.RemoveAt(index--);
                spare.Push(chunk);
            }
        }

        public void SendDue(Endpoint endpoint, double now)
        {
            var hasResent = false;
            for (var index = 0; index < chunks.Count; index++)
            {
                var chunk = chunks[index];
                if (chunk.Sends == 0 && (index >= MaxInFlight || chunk.Serial >= chunks[0].Serial + Window)) break;
                if (chunk.Sends > 0 && now < chunk.SentAt + timeoutMs) continue;
                hasResent |= chunk.Sends++ > 0;
                chunk.SentAt = now;
                endpoint.Pack(new Part(chunk.Kind, chunk.Bytes.Span, chunk.Serial));
            }
            if (hasResent) timeoutMs = Math.Min(MaxTimeoutMs, timeoutMs * Backoff);
        }

        /// <summary>The estimator of RFC 6298.</summary>
        private void Measure(double sampleMs)
        {
            var (meanMs, spreadMs) = roundTrip ?? (sampleMs, sampleMs / 2);
            spreadMs += (Math.Abs(sampleMs - meanMs) - spreadMs) / 4;
            meanMs += (sampleMs - meanMs) / 8;
            roundTrip = (meanMs, spreadMs);
            timeoutMs = Math.Min(MaxTimeoutMs, meanMs + 4 * spreadMs + 2 * Endpoint.ReceiptDelayMs);
        }

        private sealed class Chunk
        {
            public readonly ByteBuffer Bytes = new(Endpoint.StretchBytes);
            public PartKind Kind;
            public long Serial;
            public int Sends;
            public double SentAt;
        }
    }
}
#endif
