using System;

namespace Matchfleet
{
    /// <summary>
    /// Plays snapshots back as one smooth motion. It waits whenever it runs out of them and otherwise runs a little
    /// fast, so its delay settles at the least that the network allows.
    /// </summary>
    internal sealed class Interpolator
    {
        private const int MaxSnapshots = 32;
        /// <summary>With this many snapshots waiting, playback runs at twice its speed; with two, 1% fast.</summary>
        private const double DoubleSpeedBacklog = 20;

        private readonly int tickRate;
        private readonly (long Tick, View View)[] ring = new (long, View)[MaxSnapshots];
        private int first, count;
        private double tick;

        public Interpolator(Contract contract)
        {
            tickRate = contract.TickRate;
            for (var index = 0; index < MaxSnapshots; index++) ring[index].View = new View(contract);
        }

        /// <summary>Of the view that Advance last drew.</summary>
        public long DrawnMoment { get; private set; }

        /// <summary>With quiet steps, a longer gap means that the view stood still until that many steps ago.</summary>
        public void Add(long snapshotTick, View view, long? quietSteps)
        {
            if (count > 0 && At(count - 1).Tick < snapshotTick - quietSteps)
            {
                Drop(count - 1);
                At(0).Tick = snapshotTick - quietSteps!.Value;
            }
            // A tick repeats after a move, and goes back when a room is restored.
            while (count > 0 && At(count - 1).Tick >= snapshotTick) count--;
            if (count == MaxSnapshots) Drop(1);
            At(count).Tick = snapshotTick;
            At(count++).View.CopyFrom(view);
        }

        public void Advance(double durationMs, View drawn)
        {
            var speed = 1 + Math.Pow((count - 1) / DoubleSpeedBacklog, 2);
            tick = Math.Clamp(tick + durationMs / 1000 * tickRate * speed, At(0).Tick, At(count - 1).Tick);
            while (count > 1 && At(1).Tick <= tick) Drop(1);
            var (from, to) = (At(0), At(Math.Min(1, count - 1)));
            var share = (tick - from.Tick) / Math.Max(1, to.Tick - from.Tick);
            DrawnMoment = Moment.Between(from.Tick, to.Tick, share);
            drawn.CopyFrom(to.View);
            for (var index = 0; index < drawn.Tables.Length; index++)
            {
                var (table, before) = (drawn.Tables[index], from.View.Tables[index]);
                for (var row = 0; row < table.Count; row++)
                {
                    if (before.Find(table.Ids[row]) is var source and >= 0) Blend(before, source, table, row, share);
                }
            }
        }

        /// <summary>Draws each fixed and float of a row back, to only that share of the way there from the source.</summary>
        public static void Blend(Rows from, int source, Rows to, int row, double share)
        {
            var layout = to.Layout;
            for (var column = 0; column < layout.Columns.Length; column++)
            {
                var field = layout.Columns[column];
                if (!field.IsSmooth || !from.HasValue(source, column)) continue;
                ref var value = ref to.Values[to.At(row, column)];
                value -= field.Glide(field.Difference(from.Values[from.At(source, column)], value)) * (1 - share);
            }
            for (var index = 0; index < layout.Sequences.Length; index++)
            {
                if (layout.Sequences[index].Items == null) continue;
                var (before, items) = (from.List(source, index), to.List(row, index));
                // Items have counterparts only in a list of the same length.
                for (var item = 0; item < items.Count && before.Count == items.Count; item++) Blend(before, item, items, item, share);
            }
        }

        private ref (long Tick, View View) At(int index) => ref ring[(first + index) % MaxSnapshots];

        private void Drop(int oldest) => (first, count) = ((first + oldest) % MaxSnapshots, count - oldest);
    }
}
