namespace Matchfleet
{
    /// <summary>What each error means to a client that is looking for its seat.</summary>
    internal static class Refusals
    {
        public const double GiveUpMs = 150_000;
        /// <summary>How long an emptied store may take to be refilled.</summary>
        public const double RefillMs = 5000;
        /// <summary>How long a host has to take the resume secret, once the control plane has refused the player's token.</summary>
        public const double SignedOutMs = 2000;

        public static bool IsFinal(this MatchfleetException error) => error.IsBlocked || error.Code is
            "replaced" or "seat_gone" or "rejoin_refused" or "outdated_client" or "room_closed" or "no_room" or "room_full" or
            "room_cannot_wake" or "already_in_room";

        /// <summary>While a host may still have the room, no_room can come from a store that is being refilled.</summary>
        public static bool IsFinalAfter(this MatchfleetException error, double searchedMs) =>
            error.IsFinal() && (error.Code != "no_room" || searchedMs >= RefillMs);

        /// <summary>The same token or resume secret cannot succeed.</summary>
        public static bool IsSpent(this MatchfleetException error) => error.Code is
            "token_invalid" or "token_expired" or "token_reused" or "token_wrong_host" or "token_stale" or "resume_invalid" or
            "room_not_found";

        public static bool IsUnanswered(this MatchfleetException error) => error.Code is "network" or "host_unreachable";

        public static MatchfleetException GaveUp(this MatchfleetException error) =>
            new(error.Code, $"Gave up after {GiveUpMs / 1000} s: {error.Message}");
    }
}
