using System;

namespace Matchfleet
{
    /// <summary>Measures a move's pause, from the next host's welcome until that host has stepped.</summary>
    internal sealed class MoveTimer
    {
        private readonly Action<RoomMove> report;
        private RoomMove? move;
        private long welcomeTick;
        private double snapshotAt;

        public MoveTimer(Action<RoomMove> report) => this.report = report;

        public void Begin(string from, string to, long tick)
        {
            Finish();
            (move, welcomeTick) = (new RoomMove(from, to), tick);
        }

        public void OnSnapshot(long tick, double now)
        {
            if (move != null) move.PauseMs = Math.Max(move.PauseMs, now - snapshotAt);
            snapshotAt = now;
            if (tick > welcomeTick) Finish();
        }

        public void Finish()
        {
            if (move != null) report(move);
            move = null;
        }
    }
}
