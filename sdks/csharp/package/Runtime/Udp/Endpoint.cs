#if NET6_0_OR_GREATER
using System;

namespace Matchfleet
{
    internal interface IEndpointOwner
    {
        /// <summary>Seals these parts, and sends them as one datagram.</summary>
        void Transmit(ReadOnlySpan<byte> plain);
        void OnMessage(ReadOnlySpan<byte> message, bool isLossy);
        /// <summary>Comes once, in a turn of its own.</summary>
        void OnFinished();
    }

    /// <summary>Reliable and lossy messages over datagrams. It knows no keys or addresses.</summary>
    internal sealed class Endpoint
    {
        /// <summary>The most of a message that one part holds.</summary>
        public const int StretchBytes = PlainBytes - Part.MaxHeadBytes;
        /// <summary>How long a receipt may wait for a datagram to ride on.</summary>
        public const double ReceiptDelayMs = 20;
        /// <summary>A datagram of 1,200 bytes, less an opening's header and the tag.</summary>
        private const int PlainBytes = 1200 - 85;
        private const double LingerMs = 2000;
        /// <summary>Nothing confirms a close, so it is said several times.</summary>
        private const int CloseRepeats = 3;
        private const int ChunksPerReceipt = 8;

        private readonly Loop loop;
        private readonly IEndpointOwner owner;
        private readonly Outbox outbox = new();
        private readonly Inbox inbox = new();
        private readonly PieceJoiner joiner = new();
        private readonly ByteBuffer batch = new(PlainBytes);
        private readonly Alarm wake;
        private long nextPieced;
        private int awaitingReceipt;
        private double receiptAt = double.PositiveInfinity, giveUpAt = double.PositiveInfinity;
        private bool isOpen = true, isFinished;

        public Endpoint(Loop loop, IEndpointOwner owner)
        {
            (this.loop, this.owner) = (loop, owner);
            wake = new Alarm(loop, Flush);
        }

        /// <summary>It arrives once and in order, whatever its size.</summary>
        public void Send(ReadOnlySpan<byte> message)
        {
            if (!isOpen) return;
            outbox.Add(message);
            Flush();
        }

        /// <summary>It arrives once or never, and in any order. A client's are never too long for their pieces.</summary>
        public void SendLossy(ReadOnlySpan<byte> message)
        {
            if (!isOpen) return;
            var count = (message.Length + StretchBytes - 1) / StretchBytes;
            if (count <= 1) Pack(new Part(PartKind.Lossy, message));
            for (var index = 0; count > 1 && index < count; index++)
            {
                var stretch = message[(index * StretchBytes)..Math.Min(message.Length, (index + 1) * StretchBytes)];
                Pack(new Part(PartKind.Piece, stretch, nextPieced) { Index = index, Count = count });
            }
            if (count > 1) nextPieced++;
            Flush();
        }

        /// <summary>Sends one part now, with a receipt.</summary>
        public void Signal(Part part)
        {
            receiptAt = loop.Now;
            Pack(part);
            Flush();
        }

        /// <summary>Throws malformed_message or message_too_large.</summary>
        public void Receive(ReadOnlySpan<byte> plain)
        {
            while (!plain.IsEmpty && !isFinished)
            {
                plain = plain[Part.Read(plain, out var part)..];
                switch (part.Kind)
                {
                    case PartKind.Receipt: outbox.Confirm(part, loop.Now); break;
                    case PartKind.Close: Finish(); break;
                    case PartKind.Challenge: Signal(new Part(PartKind.Response, part.Bytes)); break;
                    case PartKind.Ping: OweReceipt(); break;
                    case PartKind.Lossy: Deliver(part.Bytes, isLossy: true); break;
                    case PartKind.Piece: Deliver(joiner.Add(part), isLossy: true); break;
                    case PartKind.Chunk or PartKind.LastChunk:
                        OweReceipt();
                        inbox.Add(part, this);
                        break;
                }
            }
            Flush();
        }

        /// <summary>Delivers what was sent, if that takes little time, and then tells the host.</summary>
        public void Close()
        {
            if (!isOpen) return;
            (isOpen, giveUpAt) = (false, loop.Now + LingerMs);
            Flush();
        }

        /// <summary>Closes without waiting for anything.</summary>
        public void Abort()
        {
            if (isFinished) return;
            batch.Length = 0;
            new Part(PartKind.Close).WriteTo(batch);
            for (var count = 0; count < CloseRepeats; count++) owner.Transmit(batch.Span);
            Finish();
        }

        public void Deliver(ReadOnlySpan<byte> message, bool isLossy)
        {
            if (isOpen && !message.IsEmpty) owner.OnMessage(message, isLossy);
        }

        /// <summary>Adds a part to the datagram that is being filled.</summary>
        public void Pack(Part part)
        {
            if (batch.Length + Part.MaxHeadBytes + part.Bytes.Length > PlainBytes) Transmit();
            part.WriteTo(batch);
        }

        private void OweReceipt() => receiptAt = Math.Min(receiptAt, loop.Now + (++awaitingReceipt < ChunksPerReceipt ? ReceiptDelayMs : 0));

        private void Flush()
        {
            if (!isOpen && (outbox.IsEmpty || loop.Now >= giveUpAt)) Abort();
            if (isFinished) return;
            outbox.SendDue(this, loop.Now);
            if (loop.Now >= receiptAt || (batch.Length > 0 && awaitingReceipt > 0))
            {
                Pack(inbox.Receipt());
                (awaitingReceipt, receiptAt) = (0, double.PositiveInfinity);
            }
            Transmit();
            wake.SetAt(Math.Max(loop.Now + 1, Math.Min(outbox.ResendAt, Math.Min(receiptAt, giveUpAt))));
        }

        private void Transmit()
        {
            if (batch.Length > 0 && !isFinished) owner.Transmit(batch.Span);
            batch.Length = 0;
        }

        private void Finish()
        {
            (isOpen, isFinished) = (false, true);
            wake.Cancel();
            loop.Post(owner.OnFinished);
        }
    }
}
#endif
