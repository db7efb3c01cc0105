using System.Collections.Generic;
using System.Linq;

namespace Matchfleet
{
    /// <summary>A message from the fleet, with its usual fields as properties.</summary>
    public abstract class FleetMessage
    {
        private protected FleetMessage(Json json) => Json = json;

        /// <summary>All of it, as docs/protocol.md and docs/api.md describe it.</summary>
        public Json Json { get; }

        public override string ToString() => Json.ToString();

        private protected int Whole(string key) => (int)Json[key].Number;
        private protected int? WholeOrNull(string key) => Json[key].IsNull ? null : Whole(key);
    }

    public sealed class Guest : FleetMessage
    {
        internal Guest(Json json) : base(json) { }

        public string PlayerId => Json["playerId"].Text;
        public string Token => Json["token"].Text;
    }

    public sealed class Ticket : FleetMessage
    {
        internal Ticket(Json json) : base(json) { }

        public string Id => Json["id"].Text;
        /// <summary>searching, matched, cancelled or expired.</summary>
        public string Status => Json["status"].Text;
        public double WaitedSeconds => Json["waitedSeconds"].Number;
        public int PlayersFound => Whole("playersFound");
        public int PlayersNeeded => Whole("playersNeeded");
        /// <summary>Set while a match waits for this player to accept it.</summary>
        public double? SecondsToAccept =>
            Json["readyCheck"] is { IsNull: false } check && !check["accepted"].Bool ? check["secondsLeft"].Number : null;
    }

    public sealed class LobbyView : FleetMessage
    {
        internal LobbyView(Json json) : base(json) => Members = json["members"].Items.Select(member => new LobbyMember(member)).ToArray();

        public string Id => Json["id"].Text;
        /// <summary>What friends join by.</summary>
        public string Code => Json["code"].Text;
        public int Revision => Whole("revision");
        /// <summary>open, searching or playing.</summary>
        public string State => Json["state"].Text;
        public string Playlist => Json["playlist"].Text;
        public string LeaderId => Json["leaderId"].Text;
        /// <summary>The id of this player.</summary>
        public string You => Json["you"].Text;
        public IReadOnlyList<LobbyMember> Members { get; }
        public string? TicketId => Json["ticketId"].TextOrNull;
        public string? RoomId => Json["roomId"].TextOrNull;
    }

    public sealed class LobbyMember : FleetMessage
    {
        internal LobbyMember(Json json) : base(json) { }

        public string PlayerId => Json["playerId"].Text;
        public string Name => Json["name"].Text;
        /// <summary>Null for any team.</summary>
        public int? Team => WholeOrNull("team");
        public bool IsReady => Json["ready"].Bool;
        public bool IsConnected => Json["connected"].Bool;
    }

    public sealed class ChatLine : FleetMessage
    {
        internal ChatLine(Json json) : base(json) { }

        /// <summary>Tells apart participants who share a name.</summary>
        public string ActorId => Json["actorId"].Text;
        public string Name => Json["name"].Text;
        public string Text => Json["text"].Text;
    }
}
