using System;
using System.Threading;

namespace Matchfleet
{
    /// <summary>Hands messages from one thread to another, in two buffers that change places, so that none is allocated.</summary>
    internal sealed class MessageQueue
    {
        /// <summary>The most that a host can be set to leave unconfirmed.</summary>
        public const int MaxBytes = 256 << 20;
        private const int LengthBytes = 4;

        private readonly object gate = new();
        private ByteBuffer writing = new(16_384), reading = new(16_384);
        private int readAt;
        private bool isEnded;

        /// <summary>False if the queue is full.</summary>
        public bool TryAdd(ReadOnlySpan<byte> message)
        {
            lock (gate)
            {
                if (writing.Length + message.Length > MaxBytes) return false;
                writing.AddNumber(message.Length, LengthBytes);
                writing.Add(message);
                Monitor.Pulse(gate);
                return true;
            }
        }

        /// <summary>From now on, a reader does not wait.</summary>
        public void End()
        {
            lock (gate)
            {
                isEnded = true;
                Monitor.Pulse(gate);
            }
        }

        /// <summary>The message is good until the next call.</summary>
        public bool TryTake(out ReadOnlyMemory<byte> message, bool waits = false)
        {
            message = default;
            if (readAt == reading.Length)
            {
                reading.Length = readAt = 0;
                lock (gate)
                {
                    while (waits && writing.Length == 0 && !isEnded) Monitor.Wait(gate);
                    (reading, writing) = (writing, reading);
                }
                if (reading.Length == 0) return false;
            }
            message = reading.Memory.Slice(readAt + LengthBytes, (int)ByteBuffer.NumberIn(reading.Span.Slice(readAt, LengthBytes)));
            readAt += LengthBytes + message.Length;
            return true;
        }
    }
}
