using System;

namespace Matchfleet
{
    /// <summary>The inputs that no step is known to have applied, oldest first, each with its moment.</summary>
    internal sealed class InputLog
    {
        private readonly int fields;
        private uint[] codes;
        private long[] moments = new long[128];

        public InputLog(int fields) => (this.fields, codes) = (fields, new uint[moments.Length * fields]);

        public int Count { get; private set; }

        public Span<uint> Codes(int first, int count) => codes.AsSpan(first * fields, count * fields);
        public Span<long> Moments(int first, int count) => moments.AsSpan(first, count);

        public void Add(Span<uint> input, long moment)
        {
            if (Count == moments.Length)
            {
                Array.Resize(ref moments, 2 * Count);
                Array.Resize(ref codes, 2 * Count * fields);
            }
            input.CopyTo(codes.AsSpan(Count * fields));
            moments[Count++] = moment;
        }

        public void KeepLast(long count)
        {
            if (count >= Count) return;
            var kept = (int)Math.Max(0, count);
            Array.Copy(codes, (Count - kept) * fields, codes, 0, kept * fields);
            Array.Copy(moments, Count - kept, moments, 0, kept);
            Count = kept;
        }
    }
}
