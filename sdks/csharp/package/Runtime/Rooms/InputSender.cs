using System;
using System.Collections.Generic;

namespace Matchfleet
{
    internal interface IInputListener
    {
        /// <summary>What the player has last been shown.</summary>
        long ShownMoment { get; }

        /// <summary>With an empty message only on a lossy link, which has snapshots to confirm as well.</summary>
        void SendInputs(ReadOnlySpan<byte> message);
        void OnInput(Span<uint> input);
    }

    /// <summary>
    /// Numbers one input per step, and keeps it until a step has applied it. Where the host holds inputs, it leaves out
    /// those that repeat the one before.
    /// </summary>
    internal sealed class InputSender
    {
        private readonly Loop loop;
        private readonly Scalar[] fields;
        private readonly PlayerMessages messages;
        private readonly IInputListener listener;
        private readonly uint[] current;
        /// <summary>What the host takes the next input to be, if it is left out.</summary>
        private readonly uint[] held;
        /// <summary>The numbers of the inputs that are not left out, until a step has applied them.</summary>
        private readonly List<long> needed = new(128);
        private long lastNeededSeq, receivedSeq, maxUnapplied, lostAtHost;
        /// <summary>Inputs up to this one need no sending.</summary>
        private long deliveredSeq;
        /// <summary>Null from a welcome until its first snapshot.</summary>
        private long? appliedSeq;
        /// <summary>How many steps an input may stand for, or 0 if the host wants them all.</summary>
        private long holdSteps;
        /// <summary>When the controls were set, if that was since the last input.</summary>
        private long? setAtMoment;
        /// <summary>The one input whose round trip is being timed.</summary>
        private (long Seq, double At)? timed;
        private int stepsSincePacket;
        private bool sendsMoments;
        /// <summary>For a lossy link: each packet repeats all that the host is not known to have.</summary>
        private bool isRedundant;

        public InputSender(Loop loop, Contract contract, PlayerMessages messages, IInputListener listener)
        {
            (this.loop, fields, this.messages, this.listener) = (loop, contract.Input, messages, listener);
            current = Array.ConvertAll(fields, field => field.CodeOf(0));
            held = (uint[])current.Clone();
            Unapplied = new InputLog(fields.Length);
            Pacer = new InputPacer(loop, this);
        }

        public InputPacer Pacer { get; }
        /// <summary>Numbered up to LastSeq.</summary>
        public InputLog Unapplied { get; }
        /// <summary>What the next input would be.</summary>
        public Span<uint> Current => current;
        public double Progress => Pacer.Progress;
        public int Batch { get; set; } = 1;
        public long LastSeq { get; private set; }
        public long Sent { get; private set; }
        public long Lost { get; private set; }
        public long Depth { get; private set; }
        public double RoundTripMs { get; private set; }
        /// <summary>The last input that a new host would have to be sent, if any.</summary>
        public long? LastUnconfirmedSeq => needed.Count > 0 ? needed[needed.Count - 1] : null;

        /// <summary>Throws, and changes nothing, unless there is a number for each field.</summary>
        public void Set(Span<double> controls)
        {
            if (controls.Length != fields.Length) throw new ArgumentException($"The input has {fields.Length} fields, not {controls.Length}.");
            var isPressed = false;
            for (var slot = 0; slot < fields.Length; slot++)
            {
                if (double.IsNaN(controls[slot])) throw new ArgumentException($"input.{fields[slot].Path} must be a number, not NaN");
                isPressed |= fields[slot].IsPress && current[slot] != 0;
            }
            // A press is judged by what the player saw on pressing, whatever is set after it. It lives on until it is sent.
            if (!isPressed) setAtMoment = listener.ShownMoment;
            for (var slot = 0; slot < fields.Length; slot++)
            {
                current[slot] = fields[slot].CodeOf(controls[slot]) | (fields[slot].IsPress ? current[slot] : 0);
            }
        }

        public void OnWelcome(Json welcome, bool isLossy)
        {
            var (ack, granted, isRewound) = ((long)welcome["ack"].Number, (long)welcome["holdSteps"].Number, welcome["rewound"].Bool);
            (sendsMoments, isRedundant) = (welcome["moments"].Bool, isLossy);
            if (isRewound) DiscardPending();
            var missing = Math.Clamp(LastSeq - ack, 0, Unapplied.Count);
            if (ack > LastSeq) Unapplied.KeepLast(0);
            // A host that goes on holding has counted the inputs that were left out. Any other needs them all, with no gap.
            if (isRewound || granted == 0 || holdSteps == 0 || ack > LastSeq)
            {
                LastSeq = lastNeededSeq = ack + missing;
                needed.Clear();
                for (var seq = ack + 1; seq <= LastSeq; seq++) needed.Add(seq);
            }
            holdSteps = granted;
            deliveredSeq = receivedSeq = ack;
            Flush();
            (appliedSeq, timed) = (null, null);
            maxUnapplied = (long)welcome["maxQueuedInputs"].Number;
            Pacer.StepMs = 1000 / welcome["tickRate"].Number;
            Pacer.JudgeAfresh();
        }

        public void OnSnapshot(SnapshotHeader header)
        {
            var received = header.Received ?? header.Ack + header.Depth;
            var isFresh = holdSteps == 0 || received > receivedSeq;
            receivedSeq = received;
            // The host cannot know that an input which has yet to reach it was not left out, or that one has yet to be made.
            var applied = Math.Min(Math.Min(header.Ack, LastSeq), FirstNeededAbove(received) - 1);
            appliedSeq = applied;
            while (needed.Count > 0 && needed[0] <= applied) needed.RemoveAt(0);
            Unapplied.KeepLast(LastSeq - applied);
            // The host's count falls when its room is rewound; what was lost before stays lost.
            Lost += Math.Max(0, header.Lost - lostAtHost);
            (lostAtHost, Depth) = (header.Lost, header.Depth);
            deliveredSeq = Math.Max(deliveredSeq, received);
            if (timed is var (seq, at) && received >= seq)
            {
                // Less the wait for this snapshot: the steps that the host has run since that input came.
                var sampleMs = loop.Now - at - (header.Ack + Depth - seq) * Pacer.StepMs;
                RoundTripMs += (Math.Max(0, sampleMs) - RoundTripMs) / (RoundTripMs > 0 ? 4 : 1);
                timed = null;
            }
            // A host that holds reports the depth for the last input of a batch, which never falls as far as the queue does.
            if (isFresh) Pacer.Judge(received, Depth, holdSteps > 0 ? Batch : 1);
            if (header.Ack >= LastSeq) Pacer.IsPaced = false;
        }

        public void DiscardPending()
        {
            Lost += Unapplied.Count;
            Unapplied.KeepLast(0);
            needed.Clear();
        }

        /// <summary>Gives whether it made an input.</summary>
        public bool Step()
        {
            if (appliedSeq == null) return false;
            var hasRoom = LastSeq - appliedSeq < maxUnapplied;
            if (hasRoom) MakeInput();
            else Pacer.JudgeAfresh();
            if (++stepsSincePacket >= Batch) Flush();
            return hasRoom;
        }

        private void MakeInput()
        {
            Unapplied.Add(current, setAtMoment ?? listener.ShownMoment);
            setAtMoment = null;
            Sent++;
            LastSeq++;
            if (!MayLeaveOut()) needed.Add(lastNeededSeq = LastSeq);
            for (var slot = 0; slot < fields.Length; slot++)
            {
                if (fields[slot].IsPress) current[slot] = 0;
                held[slot] = current[slot];
            }
            listener.OnInput(Unapplied.Codes(Unapplied.Count - 1, 1));
        }

        private bool MayLeaveOut()
        {
            var sinceNeeded = LastSeq - lastNeededSeq;
            var joinsBatch = sinceNeeded <= stepsSincePacket;
            return Pacer.IsPaced && sinceNeeded < holdSteps && !joinsBatch && Current.SequenceEqual(held);
        }

        private long FirstNeededAbove(long seq)
        {
            foreach (var each in needed)
            {
                if (each > seq) return each;
            }
            return long.MaxValue;
        }

        /// <summary>Sends the inputs from the first that is due to the last, with any between that could have been left out.</summary>
        private void Flush()
        {
            stepsSincePacket = 0;
            do
            {
                var firstSeq = FirstNeededAbove(deliveredSeq);
                if (firstSeq > lastNeededSeq)
                {
                    if (isRedundant) listener.SendInputs(default);
                    return;
                }
                var count = (int)Math.Min(lastNeededSeq + 1 - firstSeq, PlayerMessages.MaxInputs);
                var first = Unapplied.Count - 1 - (int)(LastSeq - firstSeq);
                timed ??= (lastNeededSeq, loop.Now);
                if (!isRedundant) deliveredSeq = firstSeq + count - 1;
                listener.SendInputs(messages.Inputs(firstSeq, count, Unapplied.Codes(first, count), Unapplied.Moments(first, sendsMoments ? count : 0)));
            } while (!isRedundant);
        }
    }
}
