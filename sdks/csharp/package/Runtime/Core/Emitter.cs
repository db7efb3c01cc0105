using System;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>Raises an object's events inside Poll, in order, and keeps what listeners throw away from the SDK.</summary>
    internal sealed class Emitter
    {
        private readonly Loop loop;
        /// <summary>Until the release, calls wait here.</summary>
        private List<Action>? held = new();

        public Emitter(Loop loop) => this.loop = loop;

        /// <summary>Call it as the object is handed to the game, which then has until the next poll to add listeners.</summary>
        public void Release() => loop.InNextPoll(() =>
        {
            held?.ForEach(loop.Post);
            held = null;
        });

        /// <summary>Runs the action once all that was emitted before has been delivered.</summary>
        public void InTurn(Action action)
        {
            if (held == null) loop.Post(action);
            else held.Add(action);
        }

        public void Emit<T>(Func<Action<T>?> listeners, T value) => InTurn(() =>
        {
            foreach (var listener in listeners()?.GetInvocationList() ?? Array.Empty<Delegate>())
            {
                loop.Guard(() => ((Action<T>)listener)(value));
            }
        });
    }
}
