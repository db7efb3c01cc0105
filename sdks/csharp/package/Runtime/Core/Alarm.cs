using System;

namespace Matchfleet
{
    /// <summary>A timer that rings inside Poll. It can be set again and again with no allocation.</summary>
    internal sealed class Alarm
    {
        private readonly Loop loop;

        public Alarm(Loop loop, Action ring) => (this.loop, Ring) = (loop, ring);

        public Action Ring { get; }
        /// <summary>Infinite while it is not set.</summary>
        public double DueAt { get; private set; } = double.PositiveInfinity;
        public bool IsSet => !double.IsPositiveInfinity(DueAt);

        public void SetAfter(double delayMs) => SetAt(loop.Now + delayMs);

        public void SetAt(double atMs)
        {
            Cancel();
            DueAt = atMs;
            if (IsSet) loop.Alarms.Add(this);
        }

        public void Cancel()
        {
            if (IsSet) loop.Alarms.Remove(this);
            DueAt = double.PositiveInfinity;
        }
    }
}
