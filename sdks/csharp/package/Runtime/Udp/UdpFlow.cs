#if NET6_0_OR_GREATER
using System;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>Datagrams to and from the host and port number of a WebSocket address. It has no thread, and never waits.</summary>
    internal sealed class UdpFlow : IDisposable
    {
        public const int MaxDatagramBytes = 1472;

        private readonly int port;
        private readonly byte[] received = new byte[MaxDatagramBytes + 1];
        private Task<IPAddress[]>? lookup;
        private IPEndPoint? remote;
        private Socket? socket;
        /// <summary>The newest datagram, while the name is being looked up.</summary>
        private byte[]? waiting;
        private bool hasFailed;

        public UdpFlow(Uri url) => (port, lookup) = (url.Port, Dns.GetHostAddressesAsync(url.DnsSafeHost));

        /// <summary>True once after the name was unknown, or the network said that nothing listens. Anybody can forge the latter.</summary>
        public bool TakeFailure()
        {
            var failed = hasFailed;
            hasFailed = false;
            return failed;
        }

        public void Send(ReadOnlySpan<byte> datagram)
        {
            if (lookup != null) waiting = datagram.ToArray();
            if (socket == null) return;
            socket.Send(datagram, SocketFlags.None, out var error);
            hasFailed |= error is not (SocketError.Success or SocketError.WouldBlock);
        }

        /// <summary>The datagram is good until the next call.</summary>
        public bool TryReceive(out ReadOnlySpan<byte> datagram)
        {
            datagram = default;
            if (lookup is { IsCompleted: true }) Connect(lookup.IsCompletedSuccessfully ? lookup.Result : Array.Empty<IPAddress>());
            if (socket == null) return false;
            var length = socket.Receive(received, SocketFlags.None, out var error);
            hasFailed |= error is not (SocketError.Success or SocketError.WouldBlock or SocketError.MessageSize);
            if (length <= MaxDatagramBytes) datagram = received.AsSpan(0, Math.Max(0, length));
            return error == SocketError.Success;
        }

        /// <summary>Goes on from another local port, which is a new flow to every NAT on the way.</summary>
        public void Rebind()
        {
            Dispose();
            if (remote == null) return;
            try
            {
                socket = new Socket(remote.AddressFamily, SocketType.Dgram, ProtocolType.Udp);
                // Before it is told not to block, so that this is done on return. It sends nothing.
                socket.Connect(remote);
                socket.Blocking = false;
            }
            catch (SocketException)
            {
                Dispose();
                hasFailed = true;
            }
        }

        public void Dispose()
        {
            socket?.Dispose();
            (socket, lookup) = (null, null);
        }

        private void Connect(IPAddress[] found)
        {
            hasFailed = found.Length == 0;
            if (!hasFailed) remote = new IPEndPoint(Array.Find(found, each => each.AddressFamily == AddressFamily.InterNetwork) ?? found[0], port);
            Rebind();
            if (waiting != null) Send(waiting);
        }
    }
}
#endif
