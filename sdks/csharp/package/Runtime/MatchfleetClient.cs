using System;
using System.Diagnostics;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>
    /// One player's client. Use it, and all that it gives, from one thread. Nothing blocks; events are raised, and tasks
    /// complete, only inside Poll. A task fails with a MatchfleetException.
    /// </summary>
    public sealed class MatchfleetClient : IDisposable
    {
        private readonly ClientParts parts;
        private readonly Loop loop;
        private readonly PlayerSeat seat;
        private readonly SystemNetwork systemNetwork = new();
        private Lobby? lobby;
        private (string Name, Promise<Guest> Guest)? signingIn;

        /// <param name="url">The control plane.</param>
        /// <param name="contract">The game's, from the generated code.</param>
        /// <param name="options">All are optional.</param>
        public MatchfleetClient(string url, Contract contract, MatchfleetOptions? options = null)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out var address) || address.Scheme is not ("http" or "https"))
            {
                throw new ArgumentException($"The URL must start with http:// or https://, not \"{url}\"", nameof(url));
            }
            options ??= new MatchfleetOptions();
            if (!Jwt.FitsHeader(options.Token ?? "")) throw new ArgumentException("The Token must be a JWT, with no spaces or line ends", nameof(options));
            var watch = Stopwatch.StartNew();
            // Mono's own seed is the time, which two clients may share.
            var random = options.Random ?? new Random(Guid.NewGuid().GetHashCode()).NextDouble;
            loop = new Loop(options.Clock ?? (() => watch.Elapsed.TotalMilliseconds), random, options.OnError);
            parts = new ClientParts(loop, options.Network ?? systemNetwork, address.AbsoluteUri.TrimEnd('/'), contract, options);
            seat = new PlayerSeat(parts);
        }

        /// <summary>Whether this platform has ChaCha20-Poly1305. Unity and Mono do not.</summary>
#if NET6_0_OR_GREATER
        public static bool SupportsUdp => System.Security.Cryptography.ChaCha20Poly1305.IsSupported;
#else
        public static bool SupportsUdp => false;
#endif

        public bool IsSignedIn => parts.Session.IsSignedIn;

        /// <summary>Call it once a frame. It takes in what has come, sends the inputs that are due, and runs the callbacks.</summary>
        public void Poll() => loop.Poll();

        /// <summary>Makes a new guest. A saved guest who gives another name keeps their id, and so their ratings.</summary>
        public Task<Guest> SignInAsGuestAsync(string name)
        {
            if (signingIn?.Name != name || signingIn.Value.Guest.IsCompleted) signingIn = (name, RequestGuest(name, signingIn?.Guest));
            return loop.ToTask(signingIn.Value.Guest);
        }

        /// <summary>Finds a match, and gives its room after the first snapshot.</summary>
        public Task<Room> QueueAsync(string playlist, SearchOptions? options = null)
        {
            options ??= new SearchOptions();
            var body = options.ToJson();
            (body["playlist"], body["key"], body["attributes"]) = (playlist, options.Key, options.Attributes);
            return loop.ToTask(seat.Enter("/v1/tickets", body, options, measuresLatencies: true));
        }

        /// <summary>Opens a room that anybody can find in the room list, and enters it.</summary>
        public Task<Room> CreateRoomAsync(string playlist, string? title = null, bool bots = true, SearchOptions? options = null)
        {
            options ??= new SearchOptions();
            var body = options.ToJson();
            (body["playlist"], body["title"], body["bots"], body["attributes"]) = (playlist, title, bots, options.Attributes);
            return loop.ToTask(seat.Enter("/v1/rooms", body, options, measuresLatencies: true));
        }

        public Task<Room> JoinRoomAsync(string roomId, SearchOptions? options = null)
        {
            options ??= new SearchOptions();
            return loop.ToTask(seat.Enter(Request.RoomPath(roomId, "join"), options.ToJson(), options, measuresLatencies: false));
        }

        /// <summary>Watches a public room, or that of the player's lobby.</summary>
        public Task<Room> SpectateAsync(string roomId) => loop.ToTask(Spectate(roomId));

        /// <summary>The room in which this player still has a seat, as after a restart; else null.</summary>
        public Task<Room?> RejoinAsync() => loop.ToTask(seat.Rejoin());

        /// <summary>Enters a room that keeps the player's seat, and wakes it if need be. It disconnects from the one before.</summary>
        public Task<Room> EnterRoomAsync(string roomId) => loop.ToTask(seat.EnterRoom(roomId));

        /// <summary>Gives up the player's seat, or that in a room which keeps it. It works for a client that cannot rejoin.</summary>
        public Task LeaveRoomAsync(string? roomId = null) => loop.ToTask(seat.Leave(roomId));

        /// <summary>The ticket of a search that still runs, as after a restart; else null.</summary>
        public Task<Ticket?> FindSearchAsync() => loop.ToTask(seat.FindSearch());

        /// <summary>Takes up that search, and goes on as QueueAsync does. Null if there is none.</summary>
        public Task<Room?> ResumeSearchAsync(SearchOptions? options = null) => loop.ToTask(seat.ResumeSearch(options ?? new SearchOptions()));

        /// <summary>Withdraws the player's search, if there is one. A task that waits for it fails with ticket_cancelled.</summary>
        public Task CancelSearchAsync() => loop.ToTask(seat.CancelSearch());

        public Task<Lobby> CreateLobbyAsync(string playlist, bool bots = true, PlayerChoices? choices = null)
        {
            var body = choices?.ToJson() ?? new Json();
            (body["playlist"], body["bots"]) = (playlist, bots);
            return loop.ToTask(parts.Api.Create("/v1/lobbies", body), view => Follow(view, isNewMember: true));
        }

        public Task<Lobby> JoinLobbyAsync(string code, PlayerChoices? choices = null)
        {
            var body = choices?.ToJson() ?? new Json();
            body["code"] = code;
            return loop.ToTask(parts.Api.Create("/v1/lobbies/join", body), view => Follow(view, isNewMember: true));
        }

        /// <summary>The lobby of which this player is still a member, as after a restart; else null.</summary>
        public Task<Lobby?> CurrentLobbyAsync() => loop.ToTask(CurrentLobby());

        /// <summary>Joins a lobby's channel under this name, or without a lobby the shared channel.</summary>
        public Chat OpenChat(string name, Lobby? ofLobby = null) => new(parts, name, ofLobby?.View.Id);

        /// <summary>The stored result of a room that this player was in. It can be asked for as soon as the room ends.</summary>
        public Task<MatchResult> ResultAsync(string roomId) => loop.ToTask(
            parts.Api.Call(new Request("GET", Request.RoomPath(roomId, "result")) { Lagging = "result_not_found" }),
            result => new MatchResult(result));

        /// <summary>Reads a route of docs/api.md as this player, such as /v1/rooms, /v1/me/rooms or /v1/me/ratings.</summary>
        public Task<Json> GetAsync(string path) => path.StartsWith('/')
            ? loop.ToTask(parts.Api.Call("GET", path))
            : throw new ArgumentException($"The path must start with a slash, not \"{path}\"", nameof(path));

        /// <summary>Closes every socket, and keeps the seat as after a drop. No callback runs, and no task completes, after it.</summary>
        public void Dispose()
        {
            loop.Dispose();
            systemNetwork.Dispose();
        }

        private async Promise<Guest> RequestGuest(string name, Promise? earlier)
        {
            await Promise.Settled(earlier);
            var session = parts.Session;
            var isRenaming = session.Guest != null && Jwt.Claim(session.Token, "name") != name;
            var answer = await parts.Api.Call(new Request("POST", "/v1/guests", new Json { ["name"] = name }) { IsAnonymous = !isRenaming });
            var guest = new Guest(answer);
            var isSamePlayer = session.Guest?.PlayerId == guest.PlayerId;
            session.SaveGuest(guest);
            if (!isSamePlayer) parts.Feed.Restart();
            return guest;
        }

        private async Promise<Room> Spectate(string roomId)
        {
            var assignment = await parts.Api.Call(new Request("POST", Request.RoomPath(roomId, "watch")) { IsHedged = true });
            return await new Room(parts, roomId, Route.Of(assignment), isSpectator: true).Joined;
        }

        private async Promise<Lobby?> CurrentLobby()
        {
            try
            {
                return Follow(await parts.Api.Call(new Request("GET", Lobby.Path) { IsHedged = true }), isNewMember: false);
            }
            catch (MatchfleetException error) when (!IsSignedIn || error.Code == "no_lobby")
            {
                return null;
            }
        }

        private Lobby Follow(Json view, bool isNewMember) => lobby is { IsClosed: false } && lobby.View.Id == view["id"].Text
            ? lobby
            : lobby = new Lobby(parts, seat, new LobbyView(view), isNewMember);
    }
}
