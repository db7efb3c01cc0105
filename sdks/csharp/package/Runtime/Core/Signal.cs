using System;

namespace Matchfleet
{
    /// <summary>Calls off work that is under way. Unlike a CancellationToken, it belongs to the polling thread.</summary>
    internal sealed class Signal
    {
        public event Action? Aborted;

        public bool IsAborted { get; private set; }

        public void Abort()
        {
            if (IsAborted) return;
            IsAborted = true;
            Aborted?.Invoke();
        }

        /// <summary>Calls the action on an abort, past or future, unless the work has settled by then.</summary>
        public void During(Promise work, Action onAbort)
        {
            if (work.IsCompleted) return;
            if (IsAborted)
            {
                onAbort();
                return;
            }
            void UnlessSettled()
            {
                if (!work.IsCompleted) onAbort();
            }
            Action listener = UnlessSettled;
            Aborted += listener;
            work.OnCompleted(() => Aborted -= listener);
        }

        /// <summary>Fails on an abort, while the work itself goes on for others who wait for it.</summary>
        public static Promise<T> Unless<T>(Signal? signal, Promise<T> work, Loop loop)
        {
            if (signal == null) return work;
            var first = new Promise<T>(loop);
            work.OnCompleted(() =>
            {
                if (work.Error == null) first.Resolve(work.GetResult());
                else first.Reject(work.Error);
            });
            signal.During(first, () => first.Reject(new MatchfleetException("network", "The request was aborted")));
            return first;
        }
    }
}
