#if NET6_0_OR_GREATER
using System;
using System.Security.Cryptography;
using System.Text;

namespace Matchfleet
{
    /// <summary>The client's keys and counters for one connection. A nonce would repeat if its random bytes were used twice.</summary>
    internal sealed class Cipher : IDisposable
    {
        public const int CounterBytes = 6, TagBytes = 16;
        private const int KeyBytes = 32, NonceBytes = 12, ReplayWindow = 256;

        private readonly ChaCha20Poly1305 sealer, opener;
        private readonly byte[] nonce = new byte[NonceBytes];
        /// <summary>The last counter received, by its value modulo the window.</summary>
        private readonly long[] received = new long[ReplayWindow];
        private long nextCounter, newest;

        /// <summary>The salt is the cookie, and then the client's random bytes.</summary>
        public Cipher(byte[] passKey, byte[] salt)
        {
            ChaCha20Poly1305 Of(string sender) =>
                new(HKDF.DeriveKey(HashAlgorithmName.SHA256, passKey, KeyBytes, salt, Encoding.ASCII.GetBytes($"matchfleet.udp.v1 {sender}")));
            (sealer, opener) = (Of("client"), Of("host"));
            Array.Fill(received, -1);
        }

        /// <summary>Adds the counter, the ciphertext and the tag to a datagram that holds the rest of its header.</summary>
        public void Seal(ByteBuffer datagram, ReadOnlySpan<byte> plain)
        {
            datagram.AddNumber(nextCounter++, CounterBytes);
            var headerBytes = datagram.Length;
            var body = datagram.Extend(plain.Length + TagBytes);
            var header = datagram.Span[..headerBytes];
            sealer.Encrypt(NonceOf(header), plain, body[..^TagBytes], body[^TagBytes..], header);
        }

        /// <summary>False, with nothing changed, for a host's datagram that is forged, damaged, repeated or too old to tell.</summary>
        public bool TryOpen(ReadOnlySpan<byte> datagram, ByteBuffer plain)
        {
            const int headerBytes = 1 + CounterBytes;
            if (datagram.Length < headerBytes + TagBytes) return false;
            var header = datagram[..headerBytes];
            var counter = ByteBuffer.NumberIn(header[1..]);
            if (counter <= newest - ReplayWindow || received[counter % ReplayWindow] == counter) return false;
            var ciphertext = datagram[headerBytes..^TagBytes];
            plain.Length = 0;
            try
            {
                opener.Decrypt(NonceOf(header), ciphertext, datagram[^TagBytes..], plain.Extend(ciphertext.Length), header);
            }
            catch (CryptographicException)
            {
                return false;
            }
            received[counter % ReplayWindow] = counter;
            newest = Math.Max(newest, counter);
            return true;
        }

        public void Dispose()
        {
            sealer.Dispose();
            opener.Dispose();
        }

        private ReadOnlySpan<byte> NonceOf(ReadOnlySpan<byte> header)
        {
            header[^CounterBytes..].CopyTo(nonce.AsSpan(NonceBytes - CounterBytes));
            return nonce;
        }
    }
}
#endif
