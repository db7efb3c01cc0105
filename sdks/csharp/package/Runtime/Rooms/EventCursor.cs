using System;

namespace Matchfleet
{
    /// <summary>How far a client is in a room's events and replies, which share one numbering, and when to tell the host.</summary>
    internal sealed class EventCursor
    {
        /// <summary>With the connection's beat added, this is still within the second that the hello promises.</summary>
        private const double AckAfterMs = 700;
        /// <summary>Inputs show that a player is alive, so an ack with no news is repeated only in case a paused room ignored it.</summary>
        private const double AckRepeatMs = 10_000;

        private readonly Loop loop;
        private readonly Action<long> sendAck;
        private double? timeline;
        private long ackedEvent;
        private double ackedAt, inputsSentAt = double.NegativeInfinity;

        public EventCursor(Loop loop, Json saved, Action<long> sendAck)
        {
            (this.loop, this.sendAck) = (loop, sendAck);
            if (saved["event"].IsWhole && saved["timeline"].IsWhole) (Received, timeline) = ((long)saved["event"].Number, saved["timeline"].Number);
        }

        public long Received { get; private set; }
        /// <summary>Trails Received only while events wait for their listeners.</summary>
        public long Delivered { get; set; }

        /// <summary>A hello's cursor at that event. Null before the first welcome.</summary>
        public Json? At(long seq) => timeline == null ? null : new Json { ["event"] = seq, ["timeline"] = timeline.Value };

        public void OnWelcome(Json welcome)
        {
            var known = !welcome["rewound"].Bool && timeline == welcome["timeline"].Number ? Received : 0;
            Received = Delivered = Math.Max(known, (long)welcome["event"].Number);
            (timeline, ackedAt) = (welcome["timeline"].Number, loop.Now);
        }

        /// <summary>False for one that has come before.</summary>
        public bool Advance(long seq)
        {
            if (seq <= Received) return false;
            Received = seq;
            return true;
        }

        public void OnInputsSent() => inputsSentAt = loop.Now;

        public void AckIfDue()
        {
            var hasNothingToSay = ackedEvent == Delivered && loop.Now - inputsSentAt < AckAfterMs;
            if (loop.Now - ackedAt < (hasNothingToSay ? AckRepeatMs : AckAfterMs)) return;
            (ackedAt, ackedEvent) = (loop.Now, Delivered);
            sendAck(Delivered);
        }
    }
}
