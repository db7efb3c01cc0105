using System.Collections.Generic;
using System.Threading;

namespace Matchfleet.Checks
{
    /// <summary>Calls a search off, plays, quits, and comes back as a new process would: with nothing but its storage.</summary>
    internal sealed class Restart : ISessionStorage
    {
        private readonly Dictionary<string, string?> saved = new();

        public static Json Run(string url)
        {
            var options = new MatchfleetOptions { Storage = new Restart() };
            var seen = new Json();
            using (var first = new MatchfleetClient(url, Typed.Game.CreateContract(), options))
            {
                first.Await(first.SignInAsGuestAsync("Ada"));
                using var cancellation = new CancellationTokenSource();
                var search = first.QueueAsync("crowd", new SearchOptions { Cancellation = cancellation.Token, OnProgress = _ => cancellation.Cancel() });
                first.PollUntil(() => search.IsCompleted);
                seen["search"] = (search.Exception?.InnerException as MatchfleetException)?.Code;
                seen["left"] = first.Await(first.QueueAsync("solo")).Id;
            }
            using var second = new MatchfleetClient(url, Typed.Game.CreateContract(), options);
            seen["rejoined"] = second.Await(second.RejoinAsync())?.Id;
            seen["ratings"] = second.Await(second.GetAsync("/v1/me/ratings"))["items"];
            return seen;
        }

        public string? Load(string key) => saved.GetValueOrDefault(key);
        public void Save(string key, string? value) => saved[key] = value;
    }
}
