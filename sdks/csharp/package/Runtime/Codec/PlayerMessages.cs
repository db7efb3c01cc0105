using System;

namespace Matchfleet
{
    /// <summary>Writes the binary messages to a host. Each is good until the next is written.</summary>
    internal sealed class PlayerMessages
    {
        public const int MaxInputs = 16;

        private enum Kind { Hello = 1, Inputs = 2, Ack = 3, Leave = 4, Command = 6, InputsWithMoments = 7 }

        private readonly Scalar[] fields;
        private readonly ByteBuffer buffer = new(4096);
        private int freeBits;

        public PlayerMessages(Contract contract) => fields = contract.Input;

        public ReadOnlySpan<byte> Hello(Json hello)
        {
            Begin(Kind.Hello);
            buffer.Add(hello.ToUtf8());
            return buffer.Span;
        }

        /// <summary>The codes are those of each input in turn. The moments are one for each, or none.</summary>
        public ReadOnlySpan<byte> Inputs(long firstSeq, int count, Span<uint> codes, Span<long> moments)
        {
            Begin(moments.IsEmpty ? Kind.Inputs : Kind.InputsWithMoments);
            WriteVarint(firstSeq);
            buffer.AddNumber(count, 1);
            foreach (var moment in moments) WriteVarint(moment);
            for (var index = 0; index < codes.Length; index++) WriteBits(codes[index], fields[index % fields.Length].Bits);
            return buffer.Span;
        }

        public ReadOnlySpan<byte> Command(long seq, byte[] body)
        {
            Begin(Kind.Command);
            WriteVarint(seq);
            buffer.Add(body);
            return buffer.Span;
        }

        public ReadOnlySpan<byte> Ack(long lastEvent)
        {
            Begin(Kind.Ack);
            WriteVarint(lastEvent);
            return buffer.Span;
        }

        public static byte[] Leave() => new[] { (byte)Kind.Leave };

        private void Begin(Kind kind)
        {
            buffer.Length = freeBits = 0;
            buffer.AddNumber((long)kind, 1);
        }

        private void WriteVarint(long value)
        {
            for (; value > 127; value >>= 7) buffer.AddNumber(value | 128, 1);
            buffer.AddNumber(value, 1);
        }

        private void WriteBits(uint value, int bits)
        {
            for (; bits > 0; bits--, freeBits--, value >>= 1)
            {
                if (freeBits == 0)
                {
                    buffer.AddNumber(0, 1);
                    freeBits = 8;
                }
                buffer.Span[buffer.Length - 1] |= (byte)((value & 1) << 8 - freeBits);
            }
        }
    }
}
