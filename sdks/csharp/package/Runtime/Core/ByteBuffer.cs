using System;
using System.Runtime.InteropServices;

namespace Matchfleet
{
    /// <summary>Bytes that are gathered and cleared over and over. It allocates only to grow.</summary>
    internal sealed class ByteBuffer
    {
        private byte[] bytes;

        public ByteBuffer(int capacity) => bytes = new byte[capacity];

        public int Length { get; set; }
        public Span<byte> Span => new(bytes, 0, Length);
        public Memory<byte> Memory => new(bytes, 0, Length);

        /// <summary>Adds that many bytes, for the caller to fill.</summary>
        public Span<byte> Extend(int count)
        {
            if (Length + count > bytes.Length) Array.Resize(ref bytes, Math.Max(Length + count, 2 * bytes.Length));
            Length += count;
            return new Span<byte>(bytes, Length - count, count);
        }

        public void Add(ReadOnlySpan<byte> more) => more.CopyTo(Extend(more.Length));

        /// <summary>Big-endian, in that many bytes.</summary>
        public void AddNumber(long value, int count)
        {
            var to = Extend(count);
            for (var index = count - 1; index >= 0; index--, value >>= 8) to[index] = (byte)value;
        }

        /// <summary>The C# compiler refuses the indexer of ReadOnlySpan as Debian's Mono declares it.</summary>
        public static byte At(ReadOnlySpan<byte> span, int index) => MemoryMarshal.GetReference(span.Slice(index, 1));

        public static long NumberIn(ReadOnlySpan<byte> bigEndian)
        {
            long value = 0;
            for (var index = 0; index < bigEndian.Length; index++) value = value << 8 | At(bigEndian, index);
            return value;
        }
    }
}
