using System.Collections.Generic;
using System.Linq;

namespace Matchfleet
{
    public enum RoomStatus { Connected, Moving, Reconnecting, Closed }

    public sealed class Roster : FleetMessage
    {
        internal Roster(Json json) : base(json) => Seats = json["seats"].Items.Select(seat => new RosterSeat(seat)).ToArray();

        public string Phase => Json["phase"].Text;
        /// <summary>The latest end of the phase. Null while playing.</summary>
        public long? PhaseEndsAtTick => Json["phaseEndsAtTick"] is { IsNull: false } tick ? (long)tick.Number : null;
        public IReadOnlyList<RosterSeat> Seats { get; }
    }

    public sealed class RosterSeat : FleetMessage
    {
        internal RosterSeat(Json json) : base(json) { }

        public int Id => Whole("id");
        public int Team => Whole("team");
        public string Name => Json["name"].Text;
        /// <summary>Null in a seat that belongs to no player.</summary>
        public string? PlayerId => Json["playerId"].TextOrNull;
        public string Driver => Json["driver"].Text;
        public string? Role => Json["role"].TextOrNull;
    }

    /// <summary>A player or a bot has come or gone.</summary>
    public sealed class Notice : FleetMessage
    {
        internal Notice(Json json) : base(json) { }

        /// <summary>joining, left, disconnected, bot_in, bot_out or reconnected.</summary>
        public string Kind => Json["kind"].Text;
        public int Seat => Whole("seat");
        public string Name => Json["name"].Text;
    }

    public sealed class RoomEvent : FleetMessage
    {
        internal RoomEvent(Json json) : base(json) { }

        public string Name => Json["name"].Text;
        public Json Data => Json["data"];
        public long Seq => (long)Json["seq"].Number;
        public long Tick => (long)Json["tick"].Number;
    }

    public sealed class MatchResult : FleetMessage
    {
        internal MatchResult(Json json) : base(json) { }

        public string Outcome => Json["outcome"].Text;
        /// <summary>A team.</summary>
        public int? Winner => WholeOrNull("winner");
        public Json Data => Json["data"];
    }

    /// <summary>The room has changed hosts, and lost nothing.</summary>
    public sealed class RoomMove
    {
        internal RoomMove(string from, string to) => (From, To) = (from, to);

        public string From { get; }
        public string To { get; }
        /// <summary>The longest gap between two snapshots during the move.</summary>
        public double PauseMs { get; internal set; }
    }

    /// <summary>As docs/client.md describes them.</summary>
    public struct RoomStats
    {
        public int Moves { get; internal set; }
        public int Disconnects { get; internal set; }
        public int Rewinds { get; internal set; }
        public long InputsSent { get; internal set; }
        public int InputsPending { get; internal set; }
        public long InputsLost { get; internal set; }
        public long BytesReceived { get; internal set; }
        public double RoundTripMs { get; internal set; }
        public long QueueDepth { get; internal set; }
        public int Corrections { get; internal set; }
    }
}
