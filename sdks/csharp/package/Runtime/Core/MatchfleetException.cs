using System;

namespace Matchfleet
{
    /// <summary>A refusal by the fleet, or a failure to reach it.</summary>
    public sealed class MatchfleetException : Exception
    {
        public MatchfleetException(string code, string message) : base(message) => Code = code;

        /// <summary>One of the error codes of docs/protocol.md.</summary>
        public string Code { get; }
        /// <summary>For a command: why it was refused, or went unanswered.</summary>
        public string? Reason { get; internal set; }
        /// <summary>How long the fleet asks to be left alone, or 0.</summary>
        public double RetryAfterSeconds { get; internal set; }

        /// <summary>The platform will not even try the address.</summary>
        internal bool IsBlocked { get; set; }
        /// <summary>Set if the match ended while the player had no host to say so.</summary>
        internal Json? Ended { get; set; }
        internal bool IsSignedOut => Code is "unauthorized" or "not_signed_in";

        internal static MatchfleetException Malformed(string message) => new("malformed_message", message);

        internal static MatchfleetException From(Exception error) =>
            error as MatchfleetException ?? new MatchfleetException("network", error.Message);
    }
}
