using System;
using System.Linq;

namespace Matchfleet
{
    /// <summary>Measures the round trip to each of the fleet's regions, for tickets that give none of their own.</summary>
    internal sealed class Latencies
    {
        /// <summary>The first also pays for the connection, and one may be unlucky.</summary>
        private const int Pings = 3;
        /// <summary>A region that has not answered by then is left out.</summary>
        private const double PingsMs = 2000;
        private const double KeptMs = 300_000;

        private readonly Loop loop;
        private readonly Api api;
        private Promise<Json?>? latest;
        private double keptUntil;

        public Latencies(Loop loop, Api api) => (this.loop, this.api) = (loop, api);

        /// <summary>Null if there is nothing to choose between. It never fails, since a player can play without it.</summary>
        public Promise<Json?> Get()
        {
            if (latest != null && loop.Now < keptUntil) return latest;
            keptUntil = loop.Now + KeptMs;
            return latest = Measure();
        }

        private async Promise<Json?> Measure()
        {
            Json page;
            try
            {
                page = await api.CallOnce(new Request("GET", "/v1/regions") { IsHedged = true });
            }
            catch (MatchfleetException error)
            {
                // A control plane from before this route answers not_found.
                if (error.Code != "not_found") keptUntil = 0;
                return null;
            }
            var regions = page["items"].Items;
            if (regions.Count < 2) return null;
            var measured = new Json();
            foreach (var (name, ping) in regions.Select(region => (region["name"].Text, Ping(region["pingUrl"].TextOrNull))).ToArray())
            {
                if (await ping is { } ms) measured[name] = ms;
            }
            return measured.Any() ? measured : null;
        }

        private async Promise<double?> Ping(string? url)
        {
            double? bestMs = null;
            var endAt = loop.Now + PingsMs;
            try
            {
                for (var count = 0; url != null && count < Pings && loop.Now < endAt; count++)
                {
                    var sentAt = loop.Now;
                    var reply = await api.Fetch(new WebCall("GET", url), (int)(endAt - sentAt), null);
                    bestMs = Math.Min(bestMs ?? PingsMs, Math.Round(reply.ElapsedMs ?? loop.Now - sentAt));
                }
            }
            catch (MatchfleetException)
            {
                // The pings that were answered count.
            }
            return bestMs;
        }
    }
}
