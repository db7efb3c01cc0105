using System;
using System.Runtime.CompilerServices;

#pragma warning disable CA1822 // The compiler calls these members, and wants them on an instance.

namespace Matchfleet
{
    /// <summary>Lets an async method return a Promise.</summary>
    internal readonly struct PromiseBuilder
    {
        private PromiseBuilder(Promise task) => Task = task;

        public Promise Task { get; }

        public static PromiseBuilder Create() => new(new Promise(null));
        public void Start<TMachine>(ref TMachine machine) where TMachine : IAsyncStateMachine => machine.MoveNext();
        public void SetStateMachine(IAsyncStateMachine machine) { }
        public void SetResult() => Task.Resolve();
        public void SetException(Exception error) => Task.Reject(error);

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion where TMachine : IAsyncStateMachine =>
            awaiter.OnCompleted(((IAsyncStateMachine)machine).MoveNext);

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion where TMachine : IAsyncStateMachine =>
            AwaitOnCompleted(ref awaiter, ref machine);
    }

    internal readonly struct PromiseBuilder<T>
    {
        private PromiseBuilder(Promise<T> task) => Task = task;

        public Promise<T> Task { get; }

        public static PromiseBuilder<T> Create() => new(new Promise<T>(null));
        public void Start<TMachine>(ref TMachine machine) where TMachine : IAsyncStateMachine => machine.MoveNext();
        public void SetStateMachine(IAsyncStateMachine machine) { }
        public void SetResult(T result) => Task.Resolve(result);
        public void SetException(Exception error) => Task.Reject(error);

        public void AwaitOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : INotifyCompletion where TMachine : IAsyncStateMachine =>
            awaiter.OnCompleted(((IAsyncStateMachine)machine).MoveNext);

        public void AwaitUnsafeOnCompleted<TAwaiter, TMachine>(ref TAwaiter awaiter, ref TMachine machine)
            where TAwaiter : ICriticalNotifyCompletion where TMachine : IAsyncStateMachine =>
            AwaitOnCompleted(ref awaiter, ref machine);
    }
}
