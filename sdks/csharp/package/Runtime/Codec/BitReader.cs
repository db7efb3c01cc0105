using System;
using static Matchfleet.MatchfleetException;

namespace Matchfleet
{
    /// <summary>Reads numbers low bit first, and throws malformed_message instead of reading past the end.</summary>
    internal ref struct BitReader
    {
        private readonly ReadOnlySpan<byte> bytes;
        private long position;

        public BitReader(ReadOnlySpan<byte> bytes)
        {
            this.bytes = bytes;
            position = 0;
        }

        public long BitsLeft => bytes.Length * 8L - position;

        public bool ReadFlag() => Read(1) == 1;

        public uint Read(int bits)
        {
            ExpectBits(bits);
            uint value = 0;
            for (var done = 0; done < bits;)
            {
                var used = (int)(position & 7);
                var taken = Math.Min(8 - used, bits - done);
                value |= (uint)(ByteBuffer.At(bytes, (int)(position >> 3)) >> used & (1 << taken) - 1) << done;
                done += taken;
                position += taken;
            }
            return value;
        }

        public long ReadGolomb()
        {
            var digits = 0;
            while (!ReadFlag())
            {
                if (++digits > 31) throw Malformed("a number is longer than 32 bits");
            }
            return (1L << digits) + Read(digits) - 1;
        }

        public long ReadVarint()
        {
            long value = 0;
            for (var shift = 0; shift < 49; shift += 7)
            {
                long next = Read(8);
                value |= (next & 127) << shift;
                if (next < 128) return value;
            }
            throw Malformed("a number is longer than 7 bytes");
        }

        /// <summary>The reader must stand at the start of a byte.</summary>
        public ReadOnlySpan<byte> ReadBytes(long count)
        {
            ExpectBits(count * 8);
            var start = (int)(position >> 3);
            position += count * 8;
            return bytes.Slice(start, (int)count);
        }

        public ReadOnlySpan<byte> ReadRest() => ReadBytes(BitsLeft / 8);

        public void ExpectBits(long bits)
        {
            if (bits > BitsLeft) throw Malformed("the message ends too early");
        }

        /// <summary>0, 1, 2, 3 and 4 mean 0, -1, +1, -2 and +2.</summary>
        public static long Unzigzag(long value) => value >> 1 ^ -(value & 1);
    }
}
