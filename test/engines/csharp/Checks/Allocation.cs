using System;
using System.Diagnostics;
using System.Threading;
using Typed;

namespace Matchfleet.Checks
{
    /// <summary>Counts the bytes that a game's frames allocate: its input, the poll, and reading the predicted and the last view.</summary>
    internal sealed class Allocation
    {
        private const int WarmUpSnapshots = 120, Snapshots = 330;
        /// <summary>After such a gap, as on a busy machine, the client may look for its host. Play is steady again some snapshots later.</summary>
        private const int GapMs = 500, SettlingSnapshots = 15;

        private readonly MatchfleetClient client;
        private readonly GameRoom game;
        private readonly Stopwatch watch = Stopwatch.StartNew();
        private int snapshots, predictions, frames, unsettled;
        private long snapshotAtMs;
        private double sum;

        private Allocation(MatchfleetClient client)
        {
            (this.client, game) = (client, client.PlayAlone());
            game.Room.Snapshot += () =>
            {
                NoteGap();
                snapshotAtMs = watch.ElapsedMilliseconds;
                if (unsettled > 0) unsettled--;
                else snapshots++;
                Read(game.View);
            };
            game.Predict((view, input, seat, dt) =>
            {
                predictions++;
                if (view.Runners.TryGet(seat, out var own)) own.X += input.X * 60 * dt;
            });
        }

        public static Json Run(string url, bool udp)
        {
            using var client = Program.Open(url, udp);
            return new Allocation(client).Measure();
        }

        private Json Measure()
        {
            Play(WarmUpSnapshots);
            var (inputs, startedMs) = (game.Room.Stats.InputsSent, watch.ElapsedMilliseconds);
            var bytesSince = CountAllThreads();
            var onThread = Play(Snapshots);
            var inProcess = bytesSince();
            var control = GC.GetAllocatedBytesForCurrentThread();
            GC.KeepAlive(new object());
            control = GC.GetAllocatedBytesForCurrentThread() - control;
            return new Json
            {
                ["bytesOfOneObject"] = control,
                ["pollingThreadBytes"] = onThread,
                ["allThreadsBytes"] = inProcess,
                ["snapshots"] = snapshots,
                ["predictions"] = predictions,
                ["inputs"] = game.Room.Stats.InputsSent - inputs,
                ["seconds"] = (watch.ElapsedMilliseconds - startedMs) / 1000.0,
                ["disconnects"] = game.Room.Stats.Disconnects,
                ["isOnUdp"] = game.Room.IsOnUdp,
                ["sum"] = sum,
            };
        }

        /// <summary>Plays for that many steady snapshots, and gives the bytes that their frames allocated.</summary>
        private long Play(int count)
        {
            long bytes = 0;
            for (snapshots = predictions = 0; snapshots < count && watch.Elapsed.TotalSeconds < 240; frames++)
            {
                var (before, counted) = (GC.GetAllocatedBytesForCurrentThread(), snapshots);
                game.SetInput(new GameInput { X = frames / 5 % 3 - 1, Ref = frames % 50 == 0 });
                client.Poll();
                Read(game.SmoothView());
                NoteGap();
                if (unsettled == 0) bytes += GC.GetAllocatedBytesForCurrentThread() - before;
                else snapshots = counted;
                Thread.Sleep(15);
            }
            return bytes;
        }

        private void NoteGap()
        {
            if (watch.ElapsedMilliseconds - snapshotAtMs > GapMs) unsettled = SettlingSnapshots;
        }

        private void Read(GameView view)
        {
            foreach (var (id, runner) in view.Runners) sum += id + runner.X + runner.Name.Length + (runner.At.Aim ?? 0);
            foreach (var (_, spark) in view.Sparks) sum += spark.X + (spark.Heat ?? 0);
            foreach (var mark in view.Trail) sum += mark.X + (mark.E[0] ? 1 : 0);
        }

#if NET
        private static Func<long> CountAllThreads()
        {
            var before = GC.GetTotalAllocatedBytes(precise: true);
            return () => GC.GetTotalAllocatedBytes(precise: true) - before;
        }
#else
        /// <summary>Mono has no such count, so this sees how much less fits in the nursery afterwards. That is good to some kilobytes.</summary>
        private static Func<long> CountAllThreads()
        {
            static long FillNursery()
            {
                var before = GC.GetAllocatedBytesForCurrentThread();
                for (var collections = GC.CollectionCount(0); GC.CollectionCount(0) == collections;) GC.KeepAlive(new object());
                return GC.GetAllocatedBytesForCurrentThread() - before;
            }
            GC.Collect();
            FillNursery();
            var (whole, collected) = (FillNursery(), GC.CollectionCount(0));
            return () => (GC.CollectionCount(0) - collected + 1) * whole - FillNursery();
        }
#endif
    }
}
