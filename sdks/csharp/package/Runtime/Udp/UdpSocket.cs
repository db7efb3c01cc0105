#if NET6_0_OR_GREATER
using System;
using System.Security.Cryptography;

namespace Matchfleet
{
    /// <summary>The client's end of one UDP connection, as docs/udp.md has it. It counts as open once the host has answered a knock.</summary>
    internal sealed class UdpSocket : ILossySocket, IPolled, IEndpointOwner
    {
        private const byte Knock = 1, Answer = 2, Opening = 3, FromClient = 4, FromHost = 5, Version = 1;
        private const int KnockBytes = 64, RandomBytes = 16, CookieBytes = 30, ConnectionIdBytes = 8, PassIdBytes = 16, SnapshotIdBytes = 4;
        /// <summary>Silence is counted in beats, so that a gap between polls is not taken for it.</summary>
        private const double BeatMs = 250;
        /// <summary>By now the host has dropped the connection, and its close may have been lost.</summary>
        private const int GiveUpBeats = 24;

        private readonly Loop loop;
        private readonly Func<string?, byte[]?> passFor;
        private readonly UdpFlow flow;
        private readonly Alarm beat;
        private readonly byte[] random = RandomNumberGenerator.GetBytes(RandomBytes);
        private readonly ByteBuffer datagram = new(UdpFlow.MaxDatagramBytes), plain = new(UdpFlow.MaxDatagramBytes), lossy = new(4096);
        /// <summary>Null once the socket has been closed, while it may still be delivering what was sent.</summary>
        private ISocketListener? listener;
        /// <summary>The cookie, and then the random bytes.</summary>
        private byte[]? handshake;
        private byte[]? passId;
        private Cipher? cipher;
        private Endpoint? endpoint;
        /// <summary>The host has shown that it has the keys.</summary>
        private bool isAccepted;
        private bool isWelcomed, isReleased;
        private int quietBeats;

        /// <summary>The pass is asked for once, with the hello's token if it has one. Null closes the socket.</summary>
        public UdpSocket(Loop loop, string url, ISocketListener listener, Func<string?, byte[]?> passFor)
        {
            (this.loop, this.listener, this.passFor) = (loop, listener, passFor);
            flow = new UdpFlow(new Uri(url));
            beat = new Alarm(loop, OnBeat);
            OnBeat();
            loop.Add(this);
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (isReleased || handshake == null) return;
            if (endpoint == null)
            {
                var pass = passFor(Json.ParseOrNull(HostMessage.TextOf(message[1..]))["token"].TextOrNull);
                if (pass == null) loop.Post(OnFinished);
                else (passId, cipher, endpoint) = (pass[..PassIdBytes], new Cipher(pass[PassIdBytes..], handshake), new Endpoint(loop, this));
            }
            endpoint?.Send(message);
        }

        public void OnWelcome() => isWelcomed = true;

        public void SendLossy(long snapshotId, ReadOnlySpan<byte> inputs)
        {
            lossy.Length = 0;
            lossy.AddNumber(snapshotId, SnapshotIdBytes);
            lossy.Add(inputs);
            endpoint?.SendLossy(lossy.Span);
        }

        public void Close()
        {
            listener = null;
            if (endpoint == null) OnFinished();
            else endpoint.Close();
        }

        public void Dispose()
        {
            listener = null;
            endpoint?.Abort();
            OnFinished();
        }

        public bool Poll()
        {
            for (var count = 0; count < PolledSocket.MaxMessagesPerPoll && flow.TryReceive(out var bytes); count++) Receive(bytes);
            if (!flow.TakeFailure()) return !isReleased;
            if (isAccepted) listener?.OnDoubt();
            else Abort();
            return !isReleased;
        }

        public void Transmit(ReadOnlySpan<byte> parts)
        {
            datagram.Length = 0;
            datagram.AddNumber(isAccepted ? FromClient : Opening, 1);
            datagram.Add(isAccepted ? handshake.AsSpan(0, ConnectionIdBytes) : handshake);
            if (!isAccepted) datagram.Add(passId);
            cipher!.Seal(datagram, parts);
            flow.Send(datagram.Span);
        }

        public void OnMessage(ReadOnlySpan<byte> message, bool isLossy)
        {
            if (isWelcomed || !isLossy) listener?.OnMessage(message);
        }

        public void OnFinished()
        {
            if (isReleased) return;
            isReleased = true;
            beat.Cancel();
            flow.Dispose();
            cipher?.Dispose();
            listener?.OnClose();
        }

        private void Receive(ReadOnlySpan<byte> bytes)
        {
            if (handshake == null && bytes.Length == 1 + CookieBytes + RandomBytes && bytes[0] == Answer && bytes.EndsWith(random))
            {
                handshake = bytes[1..].ToArray();
                listener?.OnOpen();
            }
            if (bytes.IsEmpty || bytes[0] != FromHost || cipher?.TryOpen(bytes, plain) != true) return;
            (isAccepted, quietBeats) = (true, 0);
            try
            {
                endpoint!.Receive(plain.Span);
            }
            catch (MatchfleetException)
            {
                Abort();
            }
        }

        private void OnBeat()
        {
            beat.SetAfter(BeatMs);
            if (handshake == null)
            {
                var knock = new byte[KnockBytes];
                (knock[0], knock[1]) = (Knock, Version);
                random.CopyTo(knock, 2);
                flow.Send(knock);
            }
            if (endpoint == null) return;
            var quiet = quietBeats++;
            if (quiet >= GiveUpBeats) Abort();
            // The gaps grow, so that a slow path has time to answer. Until it is accepted, the cookie ties it to this port.
            else if (isAccepted && quiet is 3 or 7 or 15) flow.Rebind();
            if (quiet > 0) endpoint.Signal(new Part(PartKind.Ping));
        }

        private void Abort()
        {
            if (endpoint == null) OnFinished();
            else endpoint.Abort();
        }
    }
}
#endif
