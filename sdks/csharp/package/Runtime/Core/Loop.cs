using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>A socket, or anything else that is looked at in each Poll.</summary>
    internal interface IPolled : IDisposable
    {
        /// <summary>False once there is nothing more to look for.</summary>
        bool Poll();
    }

    /// <summary>The SDK's event loop. All of its logic, and every callback, runs in a turn of this.</summary>
    internal sealed class Loop : IDisposable
    {
        /// <summary>Time between two polls counts only up to this, so that a scene load makes no timeout run out.</summary>
        private const double MaxGapMs = 250;
        private const double FirstBackoffMs = 200;
        private const double MaxBackoffMs = 2000;

        private readonly Func<double> clock;
        private readonly Action<Exception> onError;
        private readonly List<IPolled> sources = new();
        private readonly Queue<Action> posted = new(32);
        private readonly Queue<Action> nextPoll = new();
        private double polledAt;
        private bool isPolling;

        public Loop(Func<double> clock, Func<double> random, Action<Exception> onError)
        {
            (this.clock, Random, this.onError) = (clock, random, onError);
            polledAt = clock();
        }

        /// <summary>In milliseconds. It stands still from one poll to the next.</summary>
        public double Now { get; private set; }
        public Func<double> Random { get; }
        public List<Alarm> Alarms { get; } = new(32);
        public bool IsDisposed { get; private set; }

        public void Poll()
        {
            if (isPolling) throw new InvalidOperationException("Poll was called from one of its own callbacks.");
            isPolling = true;
            try
            {
                var at = clock();
                Now += Math.Clamp(at - polledAt, 0, MaxGapMs);
                polledAt = at;
                while (nextPoll.Count > 0) posted.Enqueue(nextPoll.Dequeue());
                RunPosted();
                // What has arrived comes first, since it may be the answer that an alarm is about to give up on.
                PollSources();
                RingAlarms();
            }
            finally
            {
                isPolling = false;
            }
        }

        public void Add(IPolled source)
        {
            if (IsDisposed) source.Dispose();
            else sources.Add(source);
        }

        public void Post(Action action) => posted.Enqueue(action);
        public void InNextPoll(Action action) => nextPoll.Enqueue(action);

        /// <summary>Call it only inside Poll, at a point where the SDK's state is whole.</summary>
        public void RunPosted()
        {
            while (posted.Count > 0 && !IsDisposed) Guard(posted.Dequeue());
        }

        public void Guard(Action action)
        {
            if (IsDisposed) return;
            try
            {
                action();
            }
            catch (Exception error)
            {
                Report(error);
            }
        }

        public void Report(Exception error)
        {
            try
            {
                onError(error);
            }
            catch (Exception failure)
            {
                Console.Error.WriteLine($"Matchfleet's OnError threw {failure}, on hearing of {error}");
            }
        }

        public Alarm After(double delayMs, Action action)
        {
            var alarm = new Alarm(this, action);
            alarm.SetAfter(delayMs);
            return alarm;
        }

        /// <summary>Calls the action after the delay, unless the work has settled by then.</summary>
        public void Deadline(Promise work, double delayMs, Action onLate) =>
            work.OnCompleted(After(delayMs, onLate).Cancel);

        /// <summary>Resolves after the delay, or as soon as the signal aborts.</summary>
        public Promise Pause(double delayMs, Signal? signal = null)
        {
            var pause = new Promise(this);
            Deadline(pause, delayMs, pause.Resolve);
            signal?.During(pause, pause.Resolve);
            return pause;
        }

        /// <summary>Doubles with each failure. Jittered, so that a host's players do not all return at once.</summary>
        public double BackoffMs(int failures) =>
            Math.Min(MaxBackoffMs, FirstBackoffMs * Math.Pow(2, failures)) * (0.5 + Random() / 2);

        /// <summary>Looks at a condition that another thread may change, until it holds or the work has settled.</summary>
        public void Watch(Promise work, Func<bool> condition, Action then) => Add(new Watcher(work, condition, then));

        /// <summary>For work that nobody awaits. A refusal is its own business, and anything else is a fault.</summary>
        public void Detach(Promise work) => work.OnCompleted(() =>
        {
            if (work.Error is { } error and not MatchfleetException) Post(() => Report(error));
        });

        /// <summary>A Task that completes inside Poll, even if the work is done already.</summary>
        public Task<TResult> ToTask<T, TResult>(Promise<T> work, Func<T, TResult> read) =>
            Complete(work, () => read(work.GetResult()));

        public Task<T> ToTask<T>(Promise<T> work) => Complete(work, work.GetResult);

        public Task ToTask(Promise work) => Complete(work, () =>
        {
            work.GetResult();
            return true;
        });

        public void Dispose()
        {
            IsDisposed = true;
            foreach (var source in sources.ToArray()) source.Dispose();
        }

        private Task<T> Complete<T>(Promise work, Func<T> result)
        {
            if (IsDisposed) return Task.FromException<T>(new ObjectDisposedException(nameof(MatchfleetClient)));
            var completion = new TaskCompletionSource<T>();
            void Settle()
            {
                try
                {
                    completion.SetResult(result());
                }
                catch (Exception error)
                {
                    completion.SetException(error);
                }
            }
            // A game that repeats a call which fails at once must not keep Poll from returning.
            if (isPolling && work.IsCompleted) InNextPoll(Settle);
            else work.OnCompleted(() => Post(Settle));
            return completion.Task;
        }

        private void PollSources()
        {
            for (var index = 0; index < sources.Count && !IsDisposed; index++)
            {
                try
                {
                    if (!sources[index].Poll()) sources.RemoveAt(index--);
                }
                catch (Exception error)
                {
                    Report(error);
                }
                RunPosted();
            }
        }

        private void RingAlarms()
        {
            while (!IsDisposed)
            {
                Alarm? first = null;
                foreach (var alarm in Alarms)
                {
                    if (alarm.DueAt <= Now && (first == null || alarm.DueAt < first.DueAt)) first = alarm;
                }
                if (first == null) return;
                first.Cancel();
                Guard(first.Ring);
                RunPosted();
            }
        }

        private sealed class Watcher : IPolled
        {
            private readonly Promise work;
            private readonly Func<bool> condition;
            private readonly Action then;

            public Watcher(Promise work, Func<bool> condition, Action then) =>
                (this.work, this.condition, this.then) = (work, condition, then);

            public bool Poll()
            {
                if (work.IsCompleted) return false;
                if (!condition()) return true;
                then();
                return false;
            }

            public void Dispose() { }
        }
    }
}
