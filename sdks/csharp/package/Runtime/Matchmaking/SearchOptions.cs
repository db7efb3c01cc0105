using System;
using System.Collections.Generic;
using System.Threading;

namespace Matchfleet
{
    /// <summary>What a player chooses for themselves.</summary>
    public class PlayerChoices
    {
        /// <summary>Such as a loadout. It reaches the game as seat.data, and no other player.</summary>
        public Json? Data { get; set; }
        /// <summary>The playlist's roles that the player will play. Without any, they play whichever is needed.</summary>
        public IReadOnlyList<string>? Roles { get; set; }
        /// <summary>In a queue or a lobby: the ids of players not to be matched with.</summary>
        public IReadOnlyList<string>? Avoid { get; set; }

        internal Json ToJson() => new() { ["data"] = Data, ["roles"] = Json.Texts(Roles), ["avoid"] = Json.Texts(Avoid) };
    }

    public sealed class SearchOptions : PlayerChoices
    {
        /// <summary>Texts by name. Only tickets with the very same attributes play together.</summary>
        public Json? Attributes { get; set; }
        /// <summary>Round trips in milliseconds, by region. Without them, the SDK measures its own.</summary>
        public Json? Latencies { get; set; }
        /// <summary>In a keyed playlist: the one room to enter, which is made or woken as needed.</summary>
        public string? Key { get; set; }
        /// <summary>Called about once a second.</summary>
        public Action<Ticket>? OnProgress { get; set; }
        /// <summary>Called once for each ready check, with the way to accept. Without it, every match is accepted.</summary>
        public Action<Ticket, Action>? OnReadyCheck { get; set; }
        /// <summary>Withdraws the ticket, or gives up the seat. The search then fails with ticket_cancelled.</summary>
        public CancellationToken Cancellation { get; set; }
    }
}
