using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

namespace Matchfleet
{
    /// <summary>The player's one search or seat. Calls that overlap share a room, since a second socket would displace the first.</summary>
    internal sealed class PlayerSeat
    {
        /// <summary>Short, since a cancellation that overtakes the request takes effect only after it.</summary>
        private const int FirstWaitSeconds = 1;
        private const int MaxStaleTickets = 8;
        private const int MaxSeatsByKey = 3;

        private readonly ClientParts parts;
        private readonly Loop loop;
        private readonly Api api;
        private readonly Session session;
        private readonly Dictionary<Signal, (Promise Done, CancellationToken Cancellation)> searches = new();
        private Room? latest;
        private Promise<Room?>? rejoining;

        public PlayerSeat(ClientParts parts) => (this.parts, loop, api, session) = (parts, parts.Loop, parts.Api, parts.Session);

        private Room? Live => latest is { IsOver: false } ? latest : null;

        /// <summary>The path is the route that gives the ticket.</summary>
        public Promise<Room> Enter(string path, Json body, SearchOptions options, bool measuresLatencies) => Search(async signal =>
        {
            if (!signal.IsAborted && latest != null) await latest.ConfirmLeave();
            try
            {
                if (!signal.IsAborted && measuresLatencies) body["latencies"] = options.Latencies ?? await Signal.Unless(signal, parts.Latencies.Get(), loop);
            }
            catch (MatchfleetException) when (signal.IsAborted)
            {
                // The abort is reported below.
            }
            body["viewVersion"] = parts.Contract.ViewVersion;
            // A caller who listens or may cancel needs the ticket at once. For others, a quick match takes one request.
            var waits = path == "/v1/tickets" && options.OnProgress == null && !options.Cancellation.CanBeCanceled;
            // An abort lets a request that is under way finish, since only its answer names the ticket to withdraw.
            var request = new Request("POST", waits ? $"{path}?wait={FirstWaitSeconds}" : path, body)
            {
                Lagging = latest != null && Live == null ? "already_in_room" : null,
                WaitMs = waits ? FirstWaitSeconds * 1000 : 0,
                StopRetries = signal,
            };
            var lastRoomId = options.Key == null && latest is { CanSleep: true } ? latest.Id : null;
            var ticket = await AskForTicket(request, signal);
            // Until the control plane has heard of the arrival in the last room, it gives that room's ticket again.
            for (var asked = 1; lastRoomId != null && ticket.Json["roomId"].Text == lastRoomId && asked < MaxStaleTickets; asked++)
            {
                await loop.Pause(TicketPoller.MinPollMs);
                ticket = await AskForTicket(request, signal);
            }
            for (var seats = 1; ; seats++)
            {
                try
                {
                    return await Follow(ticket, options, signal);
                }
                catch (MatchfleetException error) when (options.Key != null && seats < MaxSeatsByKey && error.Code is "seat_gone" or "no_room")
                {
                    // A seat may lapse before the player arrives. Their key gets them another.
                }
                await loop.Pause(seats * TicketPoller.MinPollMs);
                ticket = await AskForTicket(request, signal);
            }
        }, options.Cancellation);

        public Promise<Room> EnterRoom(string roomId) => Search(async _ =>
        {
            if (Live?.Id == roomId) return await Live.Joined;
            var body = new Json { ["viewVersion"] = parts.Contract.ViewVersion };
            var assignment = await api.Call(new Request("POST", $"{Request.OwnRoomPath(roomId)}/enter", body)
            {
                IsHedged = true,
                Lagging = Live == null ? "already_in_room" : null,
            });
            return await Join(roomId, Route.Of(assignment), isFoundById: true).Joined;
        });

        public async Promise<Ticket?> FindSearch()
        {
            try
            {
                var ticket = await api.Call(new Request("GET", "/v1/me/ticket") { IsHedged = true });
                // The control plane hears of an arrival a moment late.
                return ticket["roomId"].Text == Live?.Id ? null : new Ticket(ticket);
            }
            // A control plane from before this route answers not_found.
            catch (MatchfleetException error) when (!session.IsSignedIn || error.Code is "ticket_not_found" or "not_found")
            {
                return null;
            }
        }

        public Promise<Room?> ResumeSearch(SearchOptions options) =>
            Search<Room?>(async signal => await FindSearch() is { } ticket ? await Follow(ticket, options, signal) : null, options.Cancellation);

        public Promise CancelSearch()
        {
            foreach (var search in searches.Keys.ToArray()) search.Abort();
            async Promise WithdrawAny()
            {
                if (await FindSearch() is { } ticket) await TicketPoller.Withdraw(api, ticket);
            }
            // A request that waits has yet to name its ticket, which must not be matched meanwhile.
            var early = searches.Count > 0 ? WithdrawAny() : null;
            return Undo(async () =>
            {
                await Promise.Settled(early);
                await WithdrawAny();
            });
        }

        public Promise<Room?> Rejoin() => rejoining is { IsCompleted: false } ? rejoining : rejoining = FindSeat();

        public Promise Leave(string? roomId)
        {
            if (Live != null && (roomId ?? Live.Id) == Live.Id) return Live.Leave();
            session.ForgetRoom(roomId ?? session.RoomId);
            return roomId == null ? Undo(() => api.GiveUpSeat()) : api.Call("DELETE", Request.OwnRoomPath(roomId));
        }

        /// <summary>Runs after a leave, and after aborted searches, whose withdrawal could otherwise cancel this one's ticket.</summary>
        private async Promise<T> Search<T>(Func<Signal, Promise<T>> run, CancellationToken cancellation = default)
        {
            var (signal, done) = (new Signal(), new Promise(loop));
            // A cancelled token aborts its signal only in the next poll.
            var earlier = searches.Where(other => other.Key.IsAborted || other.Value.Cancellation.IsCancellationRequested)
                .Select(other => (Promise?)other.Value.Done).Append(latest?.Leaving).ToArray();
            searches.Add(signal, (done, cancellation));
            if (cancellation.IsCancellationRequested) signal.Abort();
            else if (cancellation.CanBeCanceled) loop.Watch(done, () => cancellation.IsCancellationRequested, signal.Abort);
            try
            {
                foreach (var other in earlier) await Promise.Settled(other);
                return await run(signal);
            }
            finally
            {
                searches.Remove(signal);
                done.Resolve();
            }
        }

        /// <summary>Counts as an aborted search, so that the next one waits for it.</summary>
        private Promise<bool> Undo(Func<Promise> run) => Search(async _ =>
        {
            await run();
            return true;
        }, new CancellationToken(canceled: true));

        private async Promise<Ticket> AskForTicket(Request request, Signal signal)
        {
            if (signal.IsAborted) throw TicketPoller.Cancelled();
            try
            {
                return new Ticket(await api.Call(request));
            }
            catch (MatchfleetException) when (signal.IsAborted)
            {
                throw TicketPoller.Cancelled();
            }
        }

        private async Promise<Room> Follow(Ticket ticket, SearchOptions options, Signal signal)
        {
            var matched = (await new TicketPoller(parts, ticket, options).AwaitMatch(signal)).Json;
            var assignment = matched["assignment"];
            var roomId = assignment["roomId"].TextOrNull ?? matched["roomId"].TextOrNull ?? await api.FindRoomId();
            var room = Join(roomId, assignment.IsNull ? null : Route.Of(assignment), isFoundById: options.Key != null);
            void Abandon()
            {
                // The seat of a key may be an old one, which an abort must not cost.
                if (options.Key == null) loop.Detach(room.Leave());
                else room.Disconnect();
            }
            if (signal.IsAborted) Abandon();
            signal.Aborted += Abandon;
            await Promise.Settled(room.Joined);
            if (room.Leaving == null && !signal.IsAborted) return await room.Joined;
            if (room.Leaving != null) await room.Leaving;
            throw TicketPoller.Cancelled();
        }

        private Room Join(string roomId, Route? route, bool isFoundById)
        {
            if (Live?.Id == roomId) return Live;
            if (Live is { IsFoundById: true }) Live.Disconnect();
            // A room that is saved from before a restart would pass for a newer seat, and keep this one from being given up.
            if (session.RoomId != roomId) session.ForgetRoom(session.RoomId);
            return latest = new Room(parts, roomId, route, isFoundById);
        }

        private async Promise<Room?> FindSeat()
        {
            if (!session.IsSignedIn) return null;
            var saved = Json.Null;
            try
            {
                if (Live != null) return await Live.Joined;
                if (latest is { Leaving: not null } left)
                {
                    await Promise.Settled(left.Leaving);
                    await left.ConfirmLeave();
                }
                // Only the token tells whether the saved room is this player's.
                if (session.NeedsToken) await session.LoadToken();
                saved = session.Room;
                var route = saved.IsNull ? null : new Route(saved["url"].Text, resume: saved["resume"].Text);
                return await Join(session.RoomId ?? await api.FindRoomId(), route, saved["canSleep"].Bool).Joined;
            }
            catch (MatchfleetException error) when (!session.IsSignedIn || error.Code is "no_room" or "rejoin_refused")
            {
                return null;
            }
            catch (MatchfleetException error) when (error.Code is "seat_gone" or "room_closed")
            {
                // The saved room is forgotten by now, but the player may have a seat in a newer one.
                return !saved.IsNull && session.Room.IsNull && latest?.Leaving == null ? await FindSeat() : null;
            }
        }
    }
}
