using System;

namespace Matchfleet
{
    /// <summary>Opens a connection's links, and keeps one spare: opened before it is needed, and closed if it never is.</summary>
    internal sealed class Dialer
    {
        private const double SpareUnusedMs = 4000;
        // A load balancer can go on choosing a gateway that has died, so a socket that is slow to open is replaced.
        private const double QuickOpenMs = 350, QuickOpenRoundTrips = 5, QuickOpenGrowth = 1.1;
        private const int QuickOpenTries = 16;

        private readonly ClientParts parts;
        private readonly IOccupant occupant;
        private readonly Alarm expiry;
        private Link? spare;
        private string? welcomedAt;
        private int quickOpens;

        public Dialer(ClientParts parts, IOccupant occupant)
        {
            (this.parts, this.occupant) = (parts, occupant);
            expiry = new Alarm(parts.Loop, DiscardSpare);
        }

        public void NoteWelcome(string url) => (welcomedAt, quickOpens) = (url, 0);

        public Link Dial(string url, string? token = null) => new(parts, url, token, () => PatienceAt(url));

        /// <summary>Keeps the one that it has, if that leads to the address.</summary>
        public Link OpenSpare(string url)
        {
            if (SpareTo(url) is { } kept) return kept;
            spare = Take(url);
            expiry.SetAfter(SpareUnusedMs);
            return spare;
        }

        /// <summary>The spare if it leads to the address and is still alive, else a new link.</summary>
        public Link Take(string url, string? token = null)
        {
            var usable = SpareTo(url);
            if (usable != null) spare = null;
            DiscardSpare();
            return usable ?? Dial(url, token);
        }

        public void DiscardSpare()
        {
            expiry.Cancel();
            spare?.Close();
            spare = null;
        }

        private Link? SpareTo(string url) => spare?.Url == url && spare.State != SocketState.Closed ? spare : null;

        /// <summary>Only the address that has worked can be a balancer's. To replace a socket to a busy host would add to its work.</summary>
        private double PatienceAt(string url) => url != welcomedAt || quickOpens >= QuickOpenTries
            ? double.PositiveInfinity
            : Math.Max(QuickOpenMs, QuickOpenRoundTrips * occupant.RoundTripMs) * Math.Pow(QuickOpenGrowth, quickOpens++);
    }
}
