using System;

namespace Matchfleet
{
    /// <summary>Times the client's steps, and stretches or squeezes them to keep one or two inputs waiting on the host.</summary>
    internal sealed class InputPacer
    {
        /// <summary>A queue this deep absorbs jitter; anything deeper is only delay.</summary>
        private const int TargetDepth = 2;
        private const int SnapshotsToJudge = 3;
        // The shares by which a step may be lengthened or shortened. Small, since the player's own motion shows them.
        private const double MaxStretch = 0.25, MaxSqueeze = 0.05;
        /// <summary>A game may poll less often than it steps, so steps that are late by less than this are made up.</summary>
        private const double SlowFrameMs = 70;

        private readonly Loop loop;
        private readonly InputSender sender;
        private readonly Alarm alarm;
        /// <summary>The length of the step under way.</summary>
        private double periodMs = 1;
        private double dueAt;
        /// <summary>Steps by which to fall behind the host, or if negative to get ahead of it.</summary>
        private double stepsToShift;
        private int deepSnapshots;
        private long leastDepth = long.MaxValue;
        /// <summary>A shift shows in the host's depth only once this input has reached it.</summary>
        private long judgeFromSeq;
        private double lastInputAt;

        public InputPacer(Loop loop, InputSender sender)
        {
            (this.loop, this.sender) = (loop, sender);
            alarm = new Alarm(loop, () =>
            {
                var stepAt = Schedule();
                if (sender.Step()) lastInputAt = stepAt;
            });
        }

        public double StepMs { get; set; }
        /// <summary>The host's queue was last seen at its target. Until it is, every input is sent, since each measures the queue.</summary>
        public bool IsPaced { get; set; }
        /// <summary>How far time has gone from the last input to the next, from 0 to 1.</summary>
        public double Progress => Math.Clamp((loop.Now - lastInputAt) / periodMs, 0, 1);

        public void Start()
        {
            if (alarm.IsSet) return;
            dueAt = loop.Now;
            Schedule();
        }

        public void Stop() => alarm.Cancel();

        /// <summary>Takes a new measure of the host's queue, which should hold at least that many inputs.</summary>
        public void Judge(long receivedSeq, long depth, int least)
        {
            if (receivedSeq < judgeFromSeq || stepsToShift != 0) return;
            IsPaced = depth >= least && depth < TargetDepth + sender.Batch;
            if (!IsPaced)
            {
                leastDepth = Math.Min(leastDepth, depth);
                if (depth >= least && ++deepSnapshots < SnapshotsToJudge) return;
                // An empty queue is one late packet away from a step that has to guess.
                stepsToShift = depth >= least ? leastDepth - sender.Batch : -0.5;
            }
            (deepSnapshots, leastDepth) = (0, long.MaxValue);
        }

        /// <summary>A gap in sending drains the host's queue, so depths reported until it has passed mislead.</summary>
        public void JudgeAfresh()
        {
            (stepsToShift, IsPaced, judgeFromSeq) = (0, false, sender.LastSeq + 1);
            (deepSnapshots, leastDepth) = (0, long.MaxValue);
        }

        /// <summary>Gives when the step that begins was due. A poll comes up to a frame later, which must not show as a stutter.</summary>
        private double Schedule()
        {
            var shift = Math.Clamp(stepsToShift, -MaxSqueeze, MaxStretch);
            stepsToShift -= shift;
            if (shift != 0) judgeFromSeq = sender.LastSeq + 2;
            periodMs = StepMs * (1 + shift);
            // Steps missed in a stall are not made up: the host has already run them with the held controls.
            var lateMs = loop.Now - dueAt;
            var missed = lateMs < SlowFrameMs ? 0 : Math.Ceiling(lateMs / StepMs) - 1;
            if (missed > 0) IsPaced = false;
            var stepAt = dueAt + StepMs * missed;
            alarm.SetAt(dueAt = stepAt + periodMs);
            return stepAt;
        }
    }
}
