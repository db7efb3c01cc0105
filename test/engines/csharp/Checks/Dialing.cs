#if !NET
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Matchfleet.Checks
{
    /// <summary>Dials an address that answers nothing and then one that works, and gives the one that it reached.</summary>
    internal static class Dialing
    {
        public static Json Run()
        {
            var (mute, working) = (IPAddress.Parse("127.0.0.2"), IPAddress.Loopback);
            using Socket full = NewSocket(), open = NewSocket(), filler = NewSocket();
            open.Bind(new IPEndPoint(working, 0));
            open.Listen(8);
            var port = ((IPEndPoint)open.LocalEndPoint).Port;
            // Linux drops what comes to a listener whose backlog is full.
            full.Bind(new IPEndPoint(mute, port));
            full.Listen(0);
            filler.Connect(mute, port);
            using var limit = new CancellationTokenSource(30_000);
            using var socket = MonoWebSocket.Dial(new[] { mute, working }, port, limit.Token);
            return ((IPEndPoint)socket.RemoteEndPoint).Address.ToString();
        }

        private static Socket NewSocket() => new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
    }
}
#endif
