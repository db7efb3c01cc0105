using System;

namespace Matchfleet
{
    /// <summary>
    /// Sends copies of a request that has no answer yet, since a load balancer goes on choosing a dead replica for a
    /// while. No copy ends or outlives the first request, so a slow replica has as long as it would have had.
    /// </summary>
    internal sealed class Hedge
    {
        private const double GapMs = 1000;
        /// <summary>Added to the gap for each unanswered call in a row, so that copies cease after about a minute.</summary>
        private const double WiderMs = 350;
        /// <summary>Longer than any wait between the calls of one search.</summary>
        private const double ForgetMs = 20_000;

        private readonly Loop loop;
        private int misses;
        private double lastCallAt;

        public Hedge(Loop loop) => this.loop = loop;

        /// <summary>Each copy must fail when its signal aborts.</summary>
        public Promise<Json> Run(Func<Signal, Promise<Json>> send, Signal? signal)
        {
            if (loop.Now - lastCallAt > ForgetMs) misses = 0;
            var first = new Promise<Json>(loop);
            var over = new Signal();
            var (pending, isMissed) = (0, false);
            Alarm? nextCopy = null;
            MatchfleetException? refusal = null;
            void End()
            {
                nextCopy?.Cancel();
                over.Abort();
            }
            void Fail(Exception thrown)
            {
                if (thrown is not MatchfleetException { Code: "network" or "unavailable" or "rate_limited" } error)
                {
                    first.Reject(thrown);
                    return;
                }
                if (error.RetryAfterSeconds > 0 || error.Code == "rate_limited")
                {
                    refusal = error;
                    nextCopy?.Cancel();
                }
                if (--pending == 0) first.Reject(refusal ?? error);
            }
            void SendOne()
            {
                pending++;
                nextCopy = loop.After(GapMs + WiderMs * misses, SendOne);
                var copy = send(over);
                copy.OnCompleted(() =>
                {
                    if (copy.Error == null) first.Resolve(copy.GetResult());
                    else Fail(copy.Error);
                });
            }
            loop.Deadline(first, Api.TimeoutMs, () =>
            {
                isMissed = true;
                first.Reject(refusal ?? new MatchfleetException("network", $"The control plane gave no answer within {Api.TimeoutMs} ms"));
            });
            first.OnCompleted(() =>
            {
                End();
                (misses, lastCallAt) = (isMissed ? misses + 1 : 0, loop.Now);
            });
            signal?.During(first, End);
            SendOne();
            return first;
        }
    }
}
