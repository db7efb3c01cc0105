using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>HTTP and WebSocket, for a platform such as WebGL to supply. It is called from the polling thread, and must not block.</summary>
    public interface INetwork
    {
        /// <summary>Fails only if no answer came. The task may complete on any thread.</summary>
        Task<WebReply> SendAsync(WebCall request, CancellationToken cancellation);

        /// <summary>The socket carries either text, as UTF-8, or binary messages. Throw if the address cannot be tried at all.</summary>
        IWebSocket OpenWebSocket(string url, IReadOnlyList<string> subprotocols, bool isText);
    }

    public enum SocketState { Opening, Open, Closed }

    /// <summary>Dispose sends what was queued, and then closes.</summary>
    public interface IWebSocket : IDisposable
    {
        /// <summary>Closed also if it never opened. Messages that came before the close can still be received.</summary>
        SocketState State { get; }

        void Send(ReadOnlySpan<byte> message);

        /// <summary>The next whole message, which need only be good until the next call.</summary>
        bool TryReceive(out ReadOnlyMemory<byte> message);
    }

    public sealed class WebCall
    {
        public WebCall(string method, string url) => (Method, Url) = (method, url);

        public string Method { get; }
        public string Url { get; }
        public Dictionary<string, string> Headers { get; } = new();
        /// <summary>To be sent as application/json, if there is one.</summary>
        public string? Body { get; set; }
    }

    public sealed class WebReply
    {
        public int Status { get; set; }
        public string Body { get; set; } = "";
        public double RetryAfterSeconds { get; set; }
        /// <summary>How long the answer took, if that is known better than to the nearest poll. Regions are chosen by it.</summary>
        public double? ElapsedMs { get; set; }
    }
}
