using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>Opens a client's sockets to hosts: on UDP if it is wanted and can be had, and otherwise on WebSocket.</summary>
    internal sealed class GameSockets
    {
        private const int MaxPasses = 32;
        private const int PassBytes = 48;

        private readonly Loop loop;
        private readonly INetwork network;
        private readonly bool wantsUdp;
        private readonly string[] subprotocols = { "matchfleet.v1" };
        /// <summary>Oldest first. A pass serves again to resume at its host.</summary>
        private readonly List<(string Url, byte[] Pass)> passes = new();
        /// <summary>Whether the last token held a pass. One for a gateway does not.</summary>
        private bool isOffered;

        public GameSockets(Loop loop, INetwork network, bool prefersUdp) =>
            (this.loop, this.network, wantsUdp) = (loop, network, prefersUdp && MatchfleetClient.SupportsUdp);

        /// <summary>The token is the one that the hello will carry, if that is known by now.</summary>
        public ISocket Open(string url, ISocketListener listener, string? token)
        {
            if (token != null) isOffered = wantsUdp && NotePass(url, Jwt.Claim(token, "udp"));
#if NET6_0_OR_GREATER
            if (isOffered) return new UdpSocket(loop, url, listener, helloToken => PassFor(url, helloToken));
#endif
            return PolledSocket.Start(loop, network.OpenWebSocket(url, subprotocols, isText: false), listener);
        }

        /// <summary>False for anything that is no pass.</summary>
        public bool NotePass(string url, string? text)
        {
            var pass = Jwt.FromBase64Url(text ?? "");
            if (pass.Length != PassBytes) return false;
            passes.RemoveAll(kept => kept.Url == url);
            passes.Add((url, pass));
            if (passes.Count > MaxPasses) passes.RemoveAt(0);
            return true;
        }

        public byte[]? PassFor(string url, string? token) =>
            token == null || NotePass(url, Jwt.Claim(token, "udp")) ? passes.Find(kept => kept.Url == url).Pass : null;
    }
}
