namespace Matchfleet
{
    /// <summary>Follows a ticket until it is matched. After an abort, it leaves neither a ticket nor a seat behind.</summary>
    internal sealed class TicketPoller
    {
        public const double MinPollMs = 250;
        private const int WaitSeconds = 10;
        private const int WaitSecondsWithProgress = 1;

        private readonly Loop loop;
        private readonly Api api;
        private readonly SearchOptions options;
        private readonly string path;
        private Ticket ticket;
        private bool isAsked;

        public TicketPoller(ClientParts parts, Ticket ticket, SearchOptions options) =>
            (loop, api, this.ticket, this.options, path) = (parts.Loop, parts.Api, ticket, options, Request.TicketPath(ticket.Id));

        public static MatchfleetException Cancelled() => new("ticket_cancelled", "The search for a match was cancelled");

        /// <summary>If the match was made meanwhile, it gives up the seat.</summary>
        public static async Promise Withdraw(Api api, Ticket ticket)
        {
            try
            {
                await api.Call("DELETE", Request.TicketPath(ticket.Id));
            }
            catch (MatchfleetException error) when (error.Code is "already_matched" or "ticket_not_found")
            {
                if (error.Code == "already_matched") await api.GiveUpSeat();
            }
        }

        public async Promise<Ticket> AwaitMatch(Signal signal)
        {
            var waitSeconds = options.OnProgress == null ? WaitSeconds : WaitSecondsWithProgress;
            try
            {
                Tell(ticket);
                while (ticket.Status == "searching" && !signal.IsAborted)
                {
                    var askedAt = loop.Now;
                    ticket = new Ticket(await api.Call(new Request("GET", $"{path}?wait={waitSeconds}") { WaitMs = waitSeconds * 1000, Signal = signal }));
                    Tell(ticket);
                    var earlyMs = askedAt + MinPollMs - loop.Now;
                    if (ticket.Status == "searching" && earlyMs > 0) await loop.Pause(earlyMs, signal);
                }
            }
            catch (MatchfleetException) when (signal.IsAborted)
            {
                // The abort is reported below.
            }
            // A failed withdrawal is harmless, since a ticket that nobody polls expires.
            if (signal.IsAborted) await Promise.Settled(Withdraw(api, ticket));
            if (signal.IsAborted || ticket.Status == "cancelled") throw Cancelled();
            return ticket.Status == "matched" ? ticket : throw new MatchfleetException("ticket_expired", "The ticket expired");
        }

        private void Tell(Ticket news)
        {
            loop.Post(() => options.OnProgress?.Invoke(news));
            if (news.SecondsToAccept != null && !isAsked)
            {
                loop.Post(() =>
                {
                    if (options.OnReadyCheck == null) Accept();
                    else options.OnReadyCheck(news, Accept);
                });
            }
            isAsked = news.SecondsToAccept != null;
        }

        /// <summary>If it fails, the player is asked again after the next poll.</summary>
        private void Accept()
        {
            var accepting = api.Call("POST", $"{path}/accept");
            accepting.OnCompleted(() => isAsked &= accepting.Error == null);
        }
    }
}
