using System;

namespace Matchfleet
{
    /// <summary>Names what the player had drawn, for the host's lag compensation, as one number.</summary>
    internal static class Moment
    {
        private const int MaxSpan = 63;
        private const int Shares = 1023;

        /// <summary>That share of the way between the snapshots of two ticks.</summary>
        public static long Between(long from, long to, double share) => to - from > MaxSpan
            ? At(from + share * (to - from))
            : (to << 16) + (to - from) * (Shares + 1) + (long)Scalar.Round(share * Shares);

        /// <summary>As if there were a snapshot of every step.</summary>
        public static long At(double tick) => Between((long)Math.Floor(tick), (long)Math.Ceiling(tick), tick % 1);
    }
}
