using System;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

namespace Matchfleet
{
    /// <summary>
    /// What the SDK's own async methods return. A Task would resume them through the engine's synchronization
    /// context or on the thread pool, and so outside Poll.
    /// </summary>
    [AsyncMethodBuilder(typeof(PromiseBuilder))]
    internal class Promise : INotifyCompletion
    {
        private readonly Loop? loop;
        private Action? continuations;

        /// <summary>With a loop, waiters resume in a turn of their own, after the code that settled it has finished.</summary>
        public Promise(Loop? loop) => this.loop = loop;

        public bool IsCompleted { get; private set; }
        public Exception? Error { get; private set; }

        public void Resolve() => Settle(null);
        public void Reject(Exception error) => Settle(error);
        public Promise GetAwaiter() => this;

        public void OnCompleted(Action continuation)
        {
            if (IsCompleted) continuation();
            else continuations += continuation;
        }

        public void GetResult()
        {
            if (Error != null) ExceptionDispatchInfo.Capture(Error).Throw();
        }

        /// <summary>Waits for it, if there is one, and ignores its failure.</summary>
        public static Promise Settled(Promise? promise)
        {
            var settled = new Promise(null);
            if (promise == null) settled.Resolve();
            else promise.OnCompleted(settled.Resolve);
            return settled;
        }

        private void Settle(Exception? error)
        {
            if (IsCompleted) return;
            IsCompleted = true;
            Error = error;
            var waiting = continuations;
            continuations = null;
            if (waiting == null) return;
            if (loop == null) waiting();
            else loop.Post(waiting);
        }
    }

    [AsyncMethodBuilder(typeof(PromiseBuilder<>))]
    internal sealed class Promise<T> : Promise
    {
        private T value = default!;

        public Promise(Loop? loop) : base(loop) { }

        public void Resolve(T result)
        {
            if (IsCompleted) return;
            value = result;
            Resolve();
        }

        public new Promise<T> GetAwaiter() => this;

        public new T GetResult()
        {
            base.GetResult();
            return value;
        }
    }
}
