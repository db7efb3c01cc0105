using System;

namespace Matchfleet
{
    /// <summary>Runs the player's own entities ahead of the host, and hides the jump when the host disagrees.</summary>
    internal sealed class Predictor
    {
        /// <summary>In this time a correction shrinks to 1/e of its size.</summary>
        private const double SmoothingMs = 100;

        private readonly InputSender inputs;
        private readonly Step step;
        /// <summary>The prediction one step on, with the controls as they are now. What that step sets is the player's own.</summary>
        private readonly View ahead;
        /// <summary>The last snapshot, with every input since applied to it.</summary>
        private View predicted, before;
        /// <summary>In place of each value: how far from its prediction it was last put.</summary>
        private View offsets, oldOffsets;
        /// <summary>The share of those offsets that is still drawn.</summary>
        private double remaining = 1;
        private bool hasSnapshot;

        public Predictor(Contract contract, InputSender inputs, Step step)
        {
            (this.inputs, this.step) = (inputs, step);
            (ahead, predicted, before) = (new View(contract, true), new View(contract, true), new View(contract, true));
            (offsets, oldOffsets) = (new View(contract), new View(contract));
        }

        public delegate void Step(View view, Span<uint> input);

        public int Corrections { get; private set; }

        public void Apply(Span<uint> input) => step(predicted, input);

        /// <summary>Starts again from a snapshot, and replays the inputs that it does not include.</summary>
        public void Reconcile(View snapshot)
        {
            (before, predicted) = (predicted, before);
            predicted.CopyFrom(snapshot);
            for (var index = 0; index < inputs.Unapplied.Count; index++) Apply(inputs.Unapplied.Codes(index, 1));
            if (hasSnapshot) MeasureErrors();
            hasSnapshot = true;
        }

        /// <summary>Puts the player's entities into the view, that share of the way through the step that comes next.</summary>
        public void DrawInto(View drawn, double share, double passedMs)
        {
            remaining *= Math.Exp(-passedMs / SmoothingMs);
            LookAhead();
            for (var index = 1; index < ahead.Tables.Length; index++)
            {
                var (next, table, offset) = (ahead.Tables[index], drawn.Tables[index], offsets.Tables[index]);
                var columns = next.Layout.Columns.Length;
                for (var row = 0; row < next.Count; row++)
                {
                    if (Array.IndexOf(next.IsPredicted, true, next.At(row, 0), columns) < 0) continue;
                    var target = table.Include(next.Ids[row]);
                    table.CopyRow(target, next, row);
                    Interpolator.Blend(predicted.Tables[index], row, table, target, share);
                    var source = offset.Find(next.Ids[row]);
                    for (var column = 0; column < columns && source >= 0; column++)
                    {
                        table.Values[table.At(target, column)] += offset.Values[offset.At(source, column)] * remaining;
                    }
                }
            }
        }

        private void LookAhead()
        {
            ahead.CopyFrom(predicted);
            step(ahead, inputs.Current);
        }

        private void MeasureErrors()
        {
            LookAhead();
            (oldOffsets, offsets) = (offsets, oldOffsets);
            offsets.CopyFrom(predicted);
            var wasWrong = false;
            for (var index = 1; index < ahead.Tables.Length; index++)
            {
                var table = offsets.Tables[index];
                Array.Clear(table.Values, 0, table.Values.Length);
                for (var row = 0; row < table.Count; row++) wasWrong |= MeasureRow(index, row);
            }
            remaining = 1;
            if (wasWrong) Corrections++;
        }

        /// <summary>Gives whether the earlier prediction was off by more than rounding.</summary>
        private bool MeasureRow(int index, int row)
        {
            var (now, expected, old) = (predicted.Tables[index], before.Tables[index], oldOffsets.Tables[index]);
            var (source, oldRow) = (expected.Find(now.Ids[row]), old.Find(now.Ids[row]));
            var wasWrong = false;
            for (var column = 0; column < now.Layout.Columns.Length && source >= 0; column++)
            {
                var (field, at) = (now.Layout.Columns[column], now.At(row, column));
                if (!field.IsSmooth || !ahead.Tables[index].IsPredicted[at]) continue;
                if (!now.HasValue(row, column) || !expected.HasValue(source, column)) continue;
                var error = field.Difference(now.Values[at], expected.Values[expected.At(source, column)]);
                wasWrong |= Math.Abs(error) > field.ToleranceAt(now.Values[at]);
                var offset = oldRow >= 0 ? old.Values[old.At(oldRow, column)] : 0;
                offsets.Tables[index].Values[at] = field.Glide(error + offset * remaining);
            }
            return wasWrong;
        }
    }
}
