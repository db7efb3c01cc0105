using System;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>Follows the player's lobby, keeps their place in it, and takes them into each of its matches.</summary>
    public sealed class Lobby
    {
        internal const string Path = "/v1/me/lobby";

        private readonly ClientParts parts;
        private readonly PlayerSeat seat;
        private readonly Emitter emitter;
        private readonly Action stopListening;
        private readonly Promise? measuring;
        private string? enteredRoomId;
        private bool hasOwnLatencies;

        internal Lobby(ClientParts parts, PlayerSeat seat, LobbyView view, bool isNewMember)
        {
            (this.parts, this.seat, View) = (parts, seat, view);
            emitter = new Emitter(parts.Loop);
            emitter.Release();
            stopListening = parts.Feed.Listen(Hear);
            // A socket that was already open may have brought a change before anything listened.
            Refresh();
            if (isNewMember) measuring = TellLatencies();
        }

        public event Action<LobbyView>? Changed;
        /// <summary>The search's progress, and its ready check.</summary>
        public event Action<Ticket>? TicketChanged;
        /// <summary>The lobby's match, after its first snapshot.</summary>
        public event Action<Room>? RoomEntered;
        /// <summary>The player has left, was kicked or was away for too long, or the fleet has lost the lobby.</summary>
        public event Action<Lobby>? Closed;
        /// <summary>The match could not be entered, or the fleet refuses the player's token.</summary>
        public event Action<MatchfleetException>? Failed;

        public LobbyView View { get; private set; }
        public bool IsClosed { get; private set; }

        public Task SetReadyAsync(bool isReady = true) => ChooseAsync(new Json { ["ready"] = isReady });

        /// <summary>Any of team, ready, roles, avoid, data and latencies. Whatever is left out stays as it is.</summary>
        public Task ChooseAsync(Json choices) => parts.Loop.ToTask(Choose(choices));

        /// <summary>For the leader: any of playlist and bots.</summary>
        public Task ConfigureAsync(Json rules) => parts.Loop.ToTask(Ask("PATCH", "", rules));

        public Task KickAsync(string playerId) => parts.Loop.ToTask(Ask("DELETE", $"/members/{Uri.EscapeDataString(playerId)}"));

        /// <summary>Opens a private room of the lobby's own. The preferences are any of attributes and latencies.</summary>
        public Task StartAsync(Json? preferences = null) => parts.Loop.ToTask(Launch("/start", preferences));

        /// <summary>Searches as a party, against others.</summary>
        public Task QueueAsync(Json? preferences = null) => parts.Loop.ToTask(Launch("/queue", preferences));

        /// <summary>Answers a ready check for this player.</summary>
        public Task AcceptAsync() => parts.Loop.ToTask(WhileMember(() => parts.Api.Call("POST",
            $"{Request.TicketPath(View.TicketId ?? throw new MatchfleetException("no_ready_check", "The lobby has no match to accept."))}/accept")));

        public Task CancelAsync() => parts.Loop.ToTask(Cancel());

        /// <summary>The lobby is closed even if this fails, and the fleet then drops the player for being away.</summary>
        public Task LeaveAsync() => parts.Loop.ToTask(Leave());

        private void Hear(Json message)
        {
            switch (message["type"].Text)
            {
                case "ticket" when message["ticket"]["id"].Text == View.TicketId:
                    emitter.Emit(() => TicketChanged, new Ticket(message["ticket"]));
                    break;
                case "outdated": emitter.Emit(() => Failed, new MatchfleetException("outdated_client", message["message"].Text)); break;
                case "lobby" when message["lobby"]["id"].Text == View.Id: Update(message["lobby"]); break;
                // A message about another lobby, or none, may be older than this lobby, so ask before closing.
                case "lobby":
                case "error" when message["code"].Text == "unauthorized":
                    Refresh();
                    break;
            }
        }

        private Promise Choose(Json choices)
        {
            hasOwnLatencies |= choices.Has("latencies");
            return Ask("PATCH", "/member", WithViewVersion(choices));
        }

        private async Promise TellLatencies()
        {
            if (await parts.Latencies.Get() is { } latencies && !hasOwnLatencies) await Choose(new Json { ["latencies"] = latencies });
        }

        private async Promise Launch(string path, Json? preferences)
        {
            await Promise.Settled(measuring);
            Update(await WhileMember(() => parts.Api.Create(Path + path, WithViewVersion(preferences ?? Json.Null))));
        }

        private async Promise Cancel()
        {
            // A launch waits for this too, and must not be overtaken.
            await Promise.Settled(measuring);
            await Ask("DELETE", "/ticket");
        }

        private async Promise Leave()
        {
            try
            {
                if (!IsClosed) await parts.Api.Call("DELETE", Path);
            }
            catch (MatchfleetException error) when (!parts.Session.IsSignedIn || error.Code == "no_lobby")
            {
                // The player is out of it already.
            }
            finally
            {
                Close();
            }
        }

        private Json WithViewVersion(Json fields)
        {
            var body = new Json { ["viewVersion"] = parts.Contract.ViewVersion };
            foreach (var (name, value) in fields) body[name] = value;
            return body;
        }

        private async Promise Ask(string method, string path, Json? body = null) =>
            Update(await WhileMember(() => parts.Api.Call(method, Path + path, body)));

        /// <summary>The routes act on whichever lobby the player is in now, so a closed lobby must not call them.</summary>
        private async Promise<Json> WhileMember(Func<Promise<Json>> call)
        {
            if (IsClosed) throw new MatchfleetException("no_lobby", "You are no longer in this lobby.");
            try
            {
                return await call();
            }
            catch (MatchfleetException error) when (error.IsSignedOut || error.Code == "no_lobby")
            {
                if (error.IsSignedOut && !IsClosed) emitter.Emit(() => Failed, error);
                Close();
                throw;
            }
        }

        /// <summary>A network failure is ignored, since the feed sends the lobby again when it reconnects.</summary>
        private void Refresh() => parts.Loop.Detach(Ask("GET", ""));

        private void Update(Json answer)
        {
            var view = new LobbyView(answer);
            if (view.Id != View.Id) Close();
            if (IsClosed) return;
            if (view.Revision > View.Revision) emitter.Emit(() => Changed, View = view);
            if (View.RoomId == null || View.RoomId == enteredRoomId) return;
            enteredRoomId = View.RoomId;
            parts.Loop.Detach(TakeSeat());
        }

        private async Promise TakeSeat()
        {
            try
            {
                if (await seat.Rejoin() is not { } room) return;
                room.Closed += _ => Refresh();
                emitter.Emit(() => RoomEntered, room);
            }
            catch (MatchfleetException error)
            {
                emitter.Emit(() => Failed, error);
            }
        }

        private void Close()
        {
            if (IsClosed) return;
            IsClosed = true;
            stopListening();
            emitter.Emit(() => Closed, this);
        }
    }
}
