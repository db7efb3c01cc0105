using System;

namespace Matchfleet
{
    /// <summary>Keeps a player attached to one room, through moves and drops.</summary>
    internal sealed partial class Connection
    {
        /// <summary>For this long after "moving", silence is taken for the move's pause.</summary>
        private const double MoveMs = 5000;
        /// <summary>After a drop, the standby has this long before the control plane is asked too.</summary>
        private const double StandbyHeadStartMs = 1000;
        /// <summary>For this long, a hello that was given up may displace the socket that took its place.</summary>
        private const double OwnHelloMs = 2000;
        /// <summary>After two links in a row that lasted less than this, reconnects back off.</summary>
        private const double SteadyMs = 1000;
        /// <summary>A host takes up to 10 s to find that a client cannot keep up.</summary>
        private const double SteadyReadingMs = 15_000;

        private readonly ClientParts parts;
        private readonly Loop loop;
        private readonly IOccupant occupant;
        private readonly Dialer dialer;
        private readonly SeatFinder finder;
        private Link? link;
        private Route? resume;
        private double attachedAt, movingUntil, unsteadySince;
        private int shortLinks;
        /// <summary>Set while looking for a host, or while asking about a silent one.</summary>
        private Signal? search;

        public Connection(ClientParts parts, IOccupant occupant)
        {
            (this.parts, loop, this.occupant) = (parts, parts.Loop, occupant);
            dialer = new Dialer(parts, occupant);
            finder = new SeatFinder(parts, dialer, occupant, count => BytesReceived += count, Attach);
            beat = new Alarm(loop, OnBeat);
        }

        public RoomStatus Status { get; private set; } = RoomStatus.Reconnecting;
        public int Disconnects { get; private set; }
        public long BytesReceived { get; private set; }
        /// <summary>Once the match has a result, the end of the socket is no fault.</summary>
        public bool HasMatchEnded { get; set; }

        private bool ExpectsMove => loop.Now < movingUntil;

        /// <summary>Without a route, it starts by asking the control plane.</summary>
        public void Connect(Route? route, double delayMs = 0) => loop.Detach(Find(route, delayMs, BeginSearch()));

        public void Send(ReadOnlySpan<byte> message) => link?.Send(message);

        public void Close(MatchfleetException? error)
        {
            if (Status == RoomStatus.Closed) return;
            var isTaken = error?.Code == "replaced" && !occupant.IsFoundById;
            isSeatGone = isTaken || error?.Code is "seat_gone" or "rejoin_refused" or "room_closed" or "no_room";
            EndSearches();
            dialer.DiscardSpare();
            link?.Close();
            Detach();
            if (error?.Ended != null) occupant.OnRecord(error.Ended);
            SetStatus(RoomStatus.Closed);
            occupant.OnClosed(error?.Ended != null ? null : error);
        }

        private async Promise Find(Route? route, double delayMs, Signal signal)
        {
            if (delayMs > 0) await loop.Pause(delayMs, signal);
            var headStart = standbySearch == null ? null : loop.Pause(StandbyHeadStartMs, signal);
            if (headStart != null) standbySearch?.Done.OnCompleted(headStart.Resolve);
            var error = await finder.Find(route, signal, headStart);
            if (error != null && !signal.IsAborted) Close(HasMatchEnded ? null : error);
        }

        private void Attach(Link welcomed, Json welcome)
        {
            EndSearches();
            // A silent socket is given up only now that another has been welcomed.
            if (link != null && !ExpectsMove) Disconnects++;
            link?.Close();
            link = welcomed;
            dialer.NoteWelcome(link.Url);
            attachedAt = heardAt = loop.Now;
            link.Listener = new LinkListener
            {
                OnBytes = OnBytes,
                OnRecord = record => OnRecord(welcomed, record),
                OnSnapshot = occupant.OnSnapshot,
                OnDoubt = OnDoubt,
                OnEnd = OnLinkEnd,
            };
            AcceptWelcome(link, welcome);
            ScheduleBeat();
            SetStatus(RoomStatus.Connected);
        }

        private void OnRecord(Link from, Json record)
        {
            switch (record["type"].Text)
            {
                case "standby":
                    standby = new Route(record["url"].TextOrNull ?? from.Url, resume: record["resume"].Text);
                    if (record.Has("url")) parts.Sockets.NotePass(standby.Url, record["udp"].TextOrNull);
                    break;
                case "moving":
                    movingUntil = loop.Now + MoveMs;
                    dialer.OpenSpare(record["url"].Text);
                    break;
                // A gateway keeps the socket open while the room moves, and the next host says welcome on it.
                case "welcome": AcceptWelcome(from, record); break;
                default: occupant.OnRecord(record); break;
            }
        }

        private void AcceptWelcome(Link from, Json welcome)
        {
            (movingUntil, standby) = (0, null);
            resume = occupant.IsSpectator ? null : new Route(from.Url, resume: welcome["resume"].Text);
            occupant.OnWelcome(welcome, from);
        }

        private void Detach()
        {
            beat.Cancel();
            link = null;
        }

        private void OnLinkEnd(Lead end)
        {
            Detach();
            var error = end.Error;
            if (error != null && HasMatchEnded) Close(null);
            // A spectator gets no redirect, and asks where the room has gone.
            else if (error == null || (occupant.IsSpectator && error.Code == "room_not_found"))
            {
                SetStatus(RoomStatus.Moving);
                Connect(end.Route);
            }
            else OnDrop(error);
        }

        private void OnDrop(MatchfleetException error)
        {
            Disconnects++;
            var isOwnDoing = error.Code == "replaced" && loop.Now - finder.AbandonedAt < OwnHelloMs;
            if (error.IsFinal() && !isOwnDoing)
            {
                Close(error);
                return;
            }
            if (error.IsUnanswered() || error.Code == "room_restoring") SeekStandby();
            var isShort = loop.Now - attachedAt < (error.Code == "too_slow" ? SteadyReadingMs : SteadyMs);
            shortLinks = isShort ? shortLinks + 1 : 0;
            if (shortLinks <= 1) unsteadySince = loop.Now;
            if (loop.Now - unsteadySince >= Refusals.GiveUpMs) Close(error.GaveUp());
            else
            {
                SetStatus(RoomStatus.Reconnecting);
                Connect(resume, shortLinks > 1 ? loop.BackoffMs(shortLinks - 2) : 0);
            }
        }

        private Signal BeginSearch()
        {
            EndSearch();
            return search = new Signal();
        }

        private void EndSearch()
        {
            search?.Abort();
            (search, isHostPaused) = (null, false);
        }

        private void EndSearches()
        {
            EndSearch();
            standbySearch?.Signal.Abort();
            standbySearch = null;
        }

        private void SetStatus(RoomStatus status)
        {
            if (Status == status) return;
            Status = status;
            occupant.OnStatus(status);
        }
    }
}
