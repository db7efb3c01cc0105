using System;
using System.Collections.Generic;
using System.Globalization;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>One channel. It joins again after a drop; lines said meanwhile are missed.</summary>
    public sealed class Chat : KeptSocket.IConversation
    {
        private readonly ClientParts parts;
        private readonly string name;
        private readonly string? lobbyId;
        private readonly Emitter emitter;
        private readonly KeptSocket socket;
        private readonly Alarm keepAlive;
        private readonly Signal closing = new();
        /// <summary>Sent, and not yet echoed.</summary>
        private readonly List<(long SentAt, Promise<long> Echo)> pings = new();
        private Promise<string> joining;
        private Promise? checking;

        internal Chat(ClientParts parts, string name, string? lobbyId)
        {
            (this.parts, this.name, this.lobbyId) = (parts, name, lobbyId);
            emitter = new Emitter(parts.Loop);
            emitter.Release();
            joining = new Promise<string>(parts.Loop);
            var channel = lobbyId == null ? "shared" : $"lobby:{Uri.EscapeDataString(lobbyId)}";
            socket = new KeptSocket(parts, $"/v1/chat?channel={channel}", 2.5 * KeptSocket.PingMs, this);
            socket.Open();
            keepAlive = parts.Loop.After(KeptSocket.PingMs, KeepAlive);
        }

        public event Action<ChatLine>? LineReceived;
        /// <summary>With the new ActorId.</summary>
        public event Action<string?>? StatusChanged;
        /// <summary>A name or a line was refused; or the player was, which closes the chat.</summary>
        public event Action<MatchfleetException>? Failed;

        /// <summary>The sender's id on this player's own lines. Null while not joined, and new after each drop.</summary>
        public string? ActorId { get; private set; }

        /// <summary>Gives the ActorId as soon as there is one. It fails if the chat closes first.</summary>
        public Task<string> WhenJoinedAsync() => parts.Loop.ToTask(joining);

        /// <summary>Gives the time as the fleet has echoed it. It waits until the chat is joined, and then for 5 s.</summary>
        public Task<long> PingAsync(long sentAtUnixMs) => parts.Loop.ToTask(Ping(sentAtUnixMs));

        /// <summary>False, with nothing sent, while not joined. A line that was posted comes back as any other does.</summary>
        public bool Send(string text)
        {
            socket.Send(new Json { ["type"] = "ChatMsg", ["text"] = text });
            return socket.IsReady;
        }

        public void Close() => Close(new MatchfleetException("not_joined", "The chat was closed"));

        string[] KeptSocket.IConversation.Subprotocols(string? token) =>
            token == null ? Array.Empty<string>() : new[] { "matchfleet.chat.v1", $"bearer.{token}" };

        Json KeptSocket.IConversation.Greeting(string? token) => new() { ["type"] = "JoinReq", ["name"] = name };

        void KeptSocket.IConversation.OnLost()
        {
            if (ActorId != null) JoinedAs(null);
            else if (checking is not { IsCompleted: false }) checking = CheckAccess();
        }

        void KeptSocket.IConversation.Receive(Json message)
        {
            if (message["type"].Text == "ErrorRes")
            {
                var error = new MatchfleetException(message["code"].Text, message["message"].Text);
                if ((ActorId == null && error.Code == "invalid_request") || error.Code == "forbidden") Close(error);
                emitter.Emit(() => Failed, error);
                return;
            }
            socket.Confirm();
            switch (message["type"].Text)
            {
                case "JoinRes": JoinedAs(message["actorId"].Text); break;
                case "ChatNotify": emitter.Emit(() => LineReceived, new ChatLine(message)); break;
                case "PingRes" when long.TryParse(message["sentAtUnixMs"].Text, NumberStyles.Integer, CultureInfo.InvariantCulture, out var echoed):
                    pings.FindAll(ping => ping.SentAt == echoed).ForEach(ping => ping.Echo.Resolve(echoed));
                    break;
            }
        }

        private async Promise<long> Ping(long sentAtUnixMs)
        {
            await joining;
            var ping = (SentAt: sentAtUnixMs, Echo: new Promise<long>(parts.Loop));
            pings.Add(ping);
            ping.Echo.OnCompleted(() => pings.Remove(ping));
            parts.Loop.Deadline(ping.Echo, Api.TimeoutMs, () =>
                ping.Echo.Reject(new MatchfleetException("network", $"The ping had no echo within {Api.TimeoutMs} ms")));
            SendPing(sentAtUnixMs);
            return await ping.Echo;
        }

        private void SendPing(long sentAtUnixMs) =>
            socket.Send(new Json { ["type"] = "PingReq", ["sentAtUnixMs"] = sentAtUnixMs.ToString(CultureInfo.InvariantCulture) });

        private void KeepAlive()
        {
            keepAlive.SetAfter(KeptSocket.PingMs);
            SendPing(0);
        }

        /// <summary>A socket does not say why it was refused, so a REST call finds out, and renews an expired token.</summary>
        private async Promise CheckAccess()
        {
            try
            {
                var answer = await parts.Api.CallOnce(new Request("GET", lobbyId == null ? "/v1/me/ratings" : Lobby.Path) { Signal = closing });
                if (answer["id"].TextOrNull != lobbyId) throw new MatchfleetException("no_lobby", "You are in another lobby now.");
            }
            catch (MatchfleetException error)
            {
                // The shared channel may take a caller who has no token at all.
                var isRefused = error.IsSignedOut ? parts.Session.IsSignedIn || lobbyId != null : error.Code == "no_lobby";
                if (!isRefused || closing.IsAborted) return;
                Close(error);
                emitter.Emit(() => Failed, error);
            }
        }

        private void Close(MatchfleetException cause)
        {
            closing.Abort();
            keepAlive.Cancel();
            socket.Close();
            JoinedAs(null);
            joining.Reject(cause);
        }

        private void JoinedAs(string? actorId)
        {
            if (actorId == ActorId) return;
            if (joining.IsCompleted) joining = new Promise<string>(parts.Loop);
            ActorId = actorId;
            if (actorId != null) joining.Resolve(actorId);
            emitter.Emit(() => StatusChanged, actorId);
        }
    }
}
