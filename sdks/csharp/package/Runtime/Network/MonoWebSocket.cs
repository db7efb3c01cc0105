#if !NET
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>
    /// Opens the platform's WebSocket on a connection of our own. Mono's ClientWebSocket leaves Nagle's algorithm on,
    /// which holds each input back until the one before is acknowledged, and it allocates more.
    /// </summary>
    internal static class MonoWebSocket
    {
        private const int MaxAnswerBytes = 16_384;
        /// <summary>Within the 2 s that the SDK gives a socket to open, so that an address which drops packets does not hide the next.</summary>
        private const int AddressTimeoutMs = 1000;
        /// <summary>From RFC 6455.</summary>
        private const string AcceptSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

        /// <summary>It blocks, and so do the socket's methods. The cancellation closes the connection, also later on.</summary>
        public static WebSocket Connect(Uri url, IReadOnlyList<string> subprotocols, CancellationToken cancellation)
        {
            Stream stream = new NetworkStream(Dial(Dns.GetHostAddresses(url.DnsSafeHost), url.Port, cancellation), ownsSocket: true);
            if (url.Scheme == "wss")
            {
                var tls = new SslStream(stream);
                tls.AuthenticateAsClient(url.IdnHost);
                stream = tls;
            }
            var offered = string.Join(", ", subprotocols);
            if (Regex.IsMatch(offered, "[^ -~]")) throw new IOException("A subprotocol has a character that a header cannot.");
            var key = Convert.ToBase64String(Guid.NewGuid().ToByteArray());
            stream.Write(Encoding.ASCII.GetBytes(
                $"GET {url.PathAndQuery} HTTP/1.1\r\nHost: {url.Authority}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
                $"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n" +
                (offered.Length > 0 ? $"Sec-WebSocket-Protocol: {offered}\r\n\r\n" : "\r\n")));
            using var sha1 = SHA1.Create();
            var accept = Convert.ToBase64String(sha1.ComputeHash(Encoding.ASCII.GetBytes(key + AcceptSuffix)));
            var answer = ReadAnswer(stream);
            if (!answer.StartsWith("HTTP/1.1 101", StringComparison.Ordinal) || !answer.Contains(accept)) throw new IOException("The upgrade was refused.");
            return WebSocket.CreateFromStream(new BlockingStream(stream), isServer: false, null, Timeout.InfiniteTimeSpan);
        }

        /// <summary>Tries the addresses in turn. Only the last may take as long as it likes.</summary>
        public static Socket Dial(IPAddress[] addresses, int port, CancellationToken cancellation)
        {
            for (var index = 0; index < addresses.Length; index++)
            {
                try
                {
                    var socket = new Socket(addresses[index].AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
                    cancellation.Register(socket.Dispose);
                    using var patience = new CancellationTokenSource(index < addresses.Length - 1 ? AddressTimeoutMs : Timeout.Infinite);
                    using var giveUp = patience.Token.Register(socket.Dispose);
                    socket.Connect(addresses[index], port);
                    return socket;
                }
                catch (Exception error) when (error is SocketException or ObjectDisposedException)
                {
                    // The next address may work.
                }
            }
            throw new IOException("No address answers.");
        }

        /// <summary>A byte at a time, so as to leave the first frame unread.</summary>
        private static string ReadAnswer(Stream stream)
        {
            var answer = new StringBuilder();
            for (var lastFour = 0; lastFour != 0x0d0a0d0a;)
            {
                var next = stream.ReadByte();
                if (next < 0 || answer.Length == MaxAnswerBytes) throw new IOException("The answer to the upgrade has no end.");
                answer.Append((char)next);
                lastFour = lastFour << 8 | next;
            }
            return answer.ToString();
        }

        /// <summary>Its asynchronous methods finish before they return, so that no task is allocated for them.</summary>
        private sealed class BlockingStream : Stream
        {
            private readonly Stream inner;

            public BlockingStream(Stream inner) => this.inner = inner;

            public override bool CanRead => true;
            public override bool CanWrite => true;
            public override bool CanSeek => false;
            public override long Length => throw new NotSupportedException();
            public override long Position { get => throw new NotSupportedException(); set => throw new NotSupportedException(); }

            public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();
            public override void SetLength(long value) => throw new NotSupportedException();
            public override void Flush() => inner.Flush();
            public override int Read(byte[] buffer, int offset, int count) => inner.Read(buffer, offset, count);
            public override void Write(byte[] buffer, int offset, int count) => inner.Write(buffer, offset, count);

            public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellationToken)
            {
                var bytes = ArrayOf(buffer);
                return new ValueTask<int>(Read(bytes.Array, bytes.Offset, bytes.Count));
            }

            public override ValueTask WriteAsync(ReadOnlyMemory<byte> buffer, CancellationToken cancellationToken)
            {
                var bytes = ArrayOf(buffer);
                Write(bytes.Array, bytes.Offset, bytes.Count);
                return default;
            }

            protected override void Dispose(bool disposing)
            {
                if (disposing) inner.Dispose();
                base.Dispose(disposing);
            }

            private static ArraySegment<byte> ArrayOf(ReadOnlyMemory<byte> memory) =>
                MemoryMarshal.TryGetArray(memory, out var bytes) ? bytes : throw new NotSupportedException();
        }
    }
}
#endif
