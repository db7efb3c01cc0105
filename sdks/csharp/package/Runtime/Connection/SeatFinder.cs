using System;

namespace Matchfleet
{
    /// <summary>Gets a welcome for one room, trying the last known host and the control plane in turn.</summary>
    internal sealed class SeatFinder
    {
        /// <summary>Short, since the control plane may know of a better host.</summary>
        private const int FirstResumeTimeoutMs = 2000;
        private const int HelloTimeoutMs = 5000;
        /// <summary>Longer than the control plane takes to notice a dead host, and name another.</summary>
        private const double UnreachableMs = 15_000;
        private const int MaxRedirects = 4;
        private const double KnockGapMs = 250;
        /// <summary>A balancer goes on choosing a dead replica or gateway that refuses at once, so this many tries do not back off.</summary>
        private const int QuickTries = 12;

        private readonly ClientParts parts;
        private readonly Loop loop;
        private readonly Dialer dialer;
        private readonly IOccupant occupant;
        private readonly Action<int> onBytes;
        private readonly Action<Link, Json> onWelcome;
        private bool wasWelcomed;

        /// <summary>Whoever takes the welcome must take over the link's listener at once: the message may hold further records.</summary>
        public SeatFinder(ClientParts parts, Dialer dialer, IOccupant occupant, Action<int> onBytes, Action<Link, Json> onWelcome) =>
            (this.parts, loop, this.dialer, this.occupant, this.onBytes, this.onWelcome) = (parts, parts.Loop, dialer, occupant, onBytes, onWelcome);

        /// <summary>When a hello was last given up that a host may yet accept, in place of a newer socket's.</summary>
        public double AbandonedAt { get; private set; } = double.NegativeInfinity;

        /// <summary>
        /// Gives the reason for giving up, or null after a welcome or an abort. The control plane is not asked before
        /// the head start is over.
        /// </summary>
        public async Promise<MatchfleetException?> Find(Route? route, Signal signal, Promise? headStart)
        {
            var startedAt = loop.Now;
            var isUnanswered = false;
            double? signedOutAt = null;
            // The host that the control plane keeps naming, and that has not answered since it was first named.
            (string Url, double Since, double ForMs, string Cause)? unreached = null;
            for (var round = 0; !signal.IsAborted; round++)
            {
                if (route != null)
                {
                    var refusal = await Follow(route, route.Resume != null && round == 0 ? FirstResumeTimeoutMs : HelloTimeoutMs, signal);
                    if (refusal == null) return null;
                    if (refusal.IsFinal()) return await Explain(refusal, signal);
                    if (refusal.IsSpent()) route = null;
                    isUnanswered = refusal.IsUnanswered();
                }

                if (headStart != null) await headStart;
                if (signal.IsAborted) break;
                var answer = await Ask(isUnanswered, signal);
                var error = answer.Error;
                if (error == null)
                {
                    var url = answer.Route!.Url;
                    var since = unreached?.Url == url ? unreached.Value.Since : loop.Now;
                    error = await Follow(answer.Route, HelloTimeoutMs, signal);
                    if (error == null) return null;
                    if (error.IsFinal()) return await Explain(error, signal);
                    isUnanswered = error.IsUnanswered();
                    unreached = error.Code == "network" ? (url, since, loop.Now - since, error.Message) : null;
                }
                else if (!error.IsFinal()) unreached = null;

                if (error.Code == "room_paused") startedAt = loop.Now;
                signedOutAt = error.IsSignedOut ? signedOutAt ?? loop.Now : null;
                if (signedOutAt != null && (route == null || (isUnanswered && loop.Now - signedOutAt >= Refusals.SignedOutMs))) return error;
                var isOver = route != null ? error.IsFinalAfter(loop.Now - startedAt) : error.IsFinal() || error.Code == "forbidden";
                // A player who was in the match keeps trying while the seat is held, so as to get its result.
                var blamesHost = wasWelcomed ? isOver && error.Code == "no_room" : isOver || unreached?.ForMs >= UnreachableMs;
                if (unreached?.ForMs >= Refusals.RefillMs && blamesHost)
                {
                    return new("host_unreachable", $"The control plane answers, but the room's host cannot be reached. {unreached.Value.Cause}");
                }
                if (isOver) return error;
                var leftMs = startedAt + Refusals.GiveUpMs - loop.Now;
                if (leftMs <= 0) return error.GaveUp();
                // A host may still take the resume secret, so a Retry-After from the control plane must not hold it up.
                var failures = FailuresAfter(round, error);
                var delayMs = route != null && error.Code != "room_restoring" ? loop.BackoffMs(failures) : parts.Api.RetryDelayMs(error, failures);
                await loop.Pause(Math.Min(delayMs, leftMs), signal);
            }
            return null;
        }

        /// <summary>Says hello on one route, on a socket of its own, until there is a welcome or the route is of no use.</summary>
        public async Promise Knock(Route route, Signal signal)
        {
            for (var tries = 0; !signal.IsAborted; tries++)
            {
                var error = (await SayHello(dialer.Dial(route.Url), route, HelloTimeoutMs, signal)).Error;
                if (error == null || error.IsFinal() || error.IsSpent()) return;
                await loop.Pause(KnockGapMs + loop.BackoffMs(FailuresAfter(tries, error)), signal);
            }
        }

        /// <summary>Asks the control plane where the room is.</summary>
        public async Promise<Lead> Ask(bool isSilent, Signal signal)
        {
            var body = new Json { ["viewVersion"] = occupant.IsFoundById ? parts.Contract.ViewVersion : null };
            if (isSilent) body["silent"] = true;
            var request = occupant.IsSpectator
                ? new Request("POST", Request.RoomPath(occupant.Id, "watch"))
                : new Request("POST", occupant.IsFoundById ? $"{Request.OwnRoomPath(occupant.Id)}/enter" : "/v1/me/rejoin", body);
            (request.Signal, request.IsHedged) = (signal, true);
            try
            {
                var assignment = await parts.Api.CallOnce(request);
                return occupant.IsSpectator || assignment["roomId"].Text == occupant.Id
                    ? new Lead(Route.Of(assignment))
                    : new Lead(new MatchfleetException("seat_gone", "The player has since been seated in another room"));
            }
            catch (MatchfleetException refusal)
            {
                return new Lead(refusal.Code switch
                {
                    // From a host this code means "look elsewhere", but here there is nowhere else.
                    "room_not_found" => new MatchfleetException("no_room", refusal.Message),
                    // A player in a room was signed in, so the cause is that their guest has been refused since.
                    "not_signed_in" => new MatchfleetException("unauthorized", refusal.Message),
                    "no_room" => await Explain(refusal, signal),
                    _ => refusal,
                });
            }
        }

        private int FailuresAfter(int tries, MatchfleetException error) =>
            wasWelcomed && error.Code == "network" ? Math.Max(0, tries - QuickTries) : tries;

        /// <summary>Looks up the result of a room that is gone. For a voided room, no host ever sends one.</summary>
        private async Promise<MatchfleetException> Explain(MatchfleetException refusal, Signal signal)
        {
            if (occupant.IsSpectator || refusal.Code is not ("no_room" or "room_closed")) return refusal;
            try
            {
                var result = await parts.Api.Call(new Request("GET", Request.RoomPath(occupant.Id, "result"))
                {
                    Signal = signal,
                    IsHedged = true,
                    Lagging = refusal.Code == "room_closed" ? "result_not_found" : null,
                });
                return new MatchfleetException("room_closed", $"The match is over, with the outcome {result["outcome"]}")
                {
                    Ended = new Json { ["type"] = "ended", ["outcome"] = result["outcome"], ["winner"] = result["winner"], ["data"] = result["data"] },
                };
            }
            catch (MatchfleetException)
            {
                return refusal;
            }
        }

        private async Promise<MatchfleetException?> Follow(Route route, int timeoutMs, Signal signal)
        {
            for (var redirects = 0; redirects <= MaxRedirects; redirects++)
            {
                if (signal.IsAborted) return null;
                var end = await SayHello(dialer.Take(route.Url, route.Token), route, timeoutMs, signal);
                if (signal.IsAborted) return null;
                if (end.Route == null) return end.Error;
                (route, timeoutMs) = (end.Route, HelloTimeoutMs);
            }
            return new MatchfleetException("room_not_found", $"Redirected more than {MaxRedirects} times in a row");
        }

        private Promise<Lead> SayHello(Link link, Route route, int timeoutMs, Signal signal)
        {
            var end = new Promise<Lead>(loop);
            void Abandon()
            {
                if (link.State == SocketState.Open) AbandonedAt = loop.Now;
                var missing = link.State == SocketState.Open ? "welcome and whole view" : "answer";
                link.End(new MatchfleetException("network", $"No {missing} came from {route.Url} within {timeoutMs} ms"));
            }
            link.Listener = new LinkListener
            {
                OnOpen = () => link.Send(occupant.Hello(route)),
                OnBytes = onBytes,
                OnRecord = record =>
                {
                    if (record["type"].Text != "welcome") return;
                    end.Resolve(default);
                    wasWelcomed = true;
                    onWelcome(link, record);
                },
                OnEnd = end.Resolve,
            };
            loop.Deadline(end, timeoutMs, Abandon);
            signal.During(end, Abandon);
            if (link.State == SocketState.Open) link.Listener.OnOpen();
            return end;
        }
    }
}
