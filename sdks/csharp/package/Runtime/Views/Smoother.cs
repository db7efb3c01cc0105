using System;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>
    /// Does to the player's own entities what one step of the game would, by setting their fields in the view. It must
    /// set them at each call, even to the same values, and do nothing else.
    /// </summary>
    /// <param name="view">The last snapshot, with the earlier inputs applied.</param>
    /// <param name="input">The controls, in the order declared.</param>
    /// <param name="seat">The player's seat.</param>
    /// <param name="dt">The length of a step, in seconds.</param>
    public delegate void Prediction(View view, IReadOnlyList<double> input, int seat, double dt);

    /// <summary>What a player draws. A room makes it at the first draw, so a client that draws nothing pays for nothing.</summary>
    internal sealed class Smoother
    {
        private readonly Loop loop;
        private readonly Contract contract;
        private readonly Room room;
        private readonly InputSender inputs;
        private readonly Interpolator interpolator;
        private readonly View drawn;
        private readonly double[] controls;
        private readonly Action reportFailure;
        private Exception? failure;
        private double drawnAt;

        public Smoother(Loop loop, Contract contract, Room room, InputSender inputs)
        {
            (this.loop, this.contract, this.room, this.inputs) = (loop, contract, room, inputs);
            interpolator = new Interpolator(contract);
            Predictor = new Predictor(contract, inputs, Predict);
            drawn = new View(contract);
            controls = new double[contract.Input.Length];
            reportFailure = ReportFailure;
            drawnAt = loop.Now;
        }

        public Predictor Predictor { get; }
        public long DrawnMoment => interpolator.DrawnMoment;

        public View Draw()
        {
            var passedMs = loop.Now - drawnAt;
            drawnAt = loop.Now;
            interpolator.Advance(passedMs, drawn);
            if (room.Predict != null) Predictor.DrawInto(drawn, inputs.Progress, passedMs);
            return drawn;
        }

        public void OnSnapshot(long? quietSteps)
        {
            interpolator.Add(room.Tick, room.View, quietSteps);
            Predictor.Reconcile(room.View);
        }

        private void Predict(View view, Span<uint> input)
        {
            // The host is sure to step the game only while it is playing.
            if (room.Predict == null || room.IsSpectator || room.Roster.Phase != "playing") return;
            for (var slot = 0; slot < controls.Length; slot++) controls[slot] = contract.Input[slot].ValueOf(input[slot]);
            try
            {
                room.Predict(view, controls, room.Seat, 1.0 / contract.TickRate);
            }
            catch (Exception error)
            {
                if (failure == null) loop.Post(reportFailure);
                failure ??= error;
            }
        }

        private void ReportFailure()
        {
            var error = failure!;
            failure = null;
            loop.Report(error);
        }
    }
}
