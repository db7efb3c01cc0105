using System;

namespace Matchfleet
{
    /// <summary>A socket of JSON messages to the control plane, replaced whenever it closes or falls silent.</summary>
    internal sealed class KeptSocket : ISocketListener
    {
        /// <summary>How often the control plane pings on the event socket, and a chat pings the control plane.</summary>
        public const double PingMs = 10_000;
        private const double OpenTimeoutMs = 2000;
        /// <summary>The first failures may only be a dead replica's, so the timeout grows after these.</summary>
        private const int QuickAttempts = 4;

        private readonly ClientParts parts;
        private readonly string url;
        private readonly double silenceMs;
        private readonly IConversation conversation;
        private readonly Alarm retry, timeout;
        private readonly byte[] ping = new Json { ["type"] = "ping" }.ToUtf8();
        private PolledSocket? socket;
        private string? token;
        private int failures;
        /// <summary>Raised at each open and close, so that a token which comes late opens nothing.</summary>
        private int attempts;

        public KeptSocket(ClientParts parts, string path, double silenceMs, IConversation conversation)
        {
            (this.parts, this.silenceMs, this.conversation) = (parts, silenceMs, conversation);
            url = $"ws{parts.Url["http".Length..]}{path}";
            retry = new Alarm(parts.Loop, Open);
            timeout = new Alarm(parts.Loop, () => Reopen());
        }

        public interface IConversation
        {
            string[] Subprotocols(string? token);
            /// <summary>The first message on each new socket.</summary>
            Json Greeting(string? token);
            void Receive(Json message);
            void OnLost();
        }

        public bool IsReady { get; private set; }

        public void Open()
        {
            var attempt = ++attempts;
            if (parts.Session.NeedsToken)
            {
                var loading = parts.Session.LoadToken();
                loading.OnCompleted(() =>
                {
                    if (attempt != attempts) return;
                    if (loading.Error == null) Open();
                    else Reopen();
                });
                return;
            }
            token = parts.Session.Token;
            timeout.SetAfter(OpenTimeoutMs * (failures <= QuickAttempts ? 1 : 4));
            try
            {
                socket = PolledSocket.Start(parts.Loop, parts.Network.OpenWebSocket(url, conversation.Subprotocols(token), isText: true), this);
            }
            catch (Exception error)
            {
                parts.Loop.Post(() => parts.Loop.Report(error));
            }
        }

        /// <summary>Call it for each message that shows that the control plane is serving this socket.</summary>
        public void Confirm()
        {
            (IsReady, failures) = (true, 0);
            timeout.SetAfter(silenceMs);
        }

        public void Send(Json message)
        {
            if (IsReady) socket?.Send(message.ToUtf8());
        }

        public void Reopen(double atLeastMs = 0)
        {
            Close();
            retry.SetAfter(atLeastMs + parts.Loop.BackoffMs(failures++));
            conversation.OnLost();
        }

        public void Close()
        {
            attempts++;
            IsReady = false;
            retry.Cancel();
            timeout.Cancel();
            socket?.Close();
            socket = null;
        }

        void ISocketListener.OnOpen() => socket?.Send(conversation.Greeting(token).ToUtf8());
        void ISocketListener.OnDoubt() { }
        void ISocketListener.OnClose() => Reopen();

        void ISocketListener.OnMessage(ReadOnlySpan<byte> message)
        {
            // Pings go on all through a match, and to parse one would allocate.
            if (message.SequenceEqual(ping)) Confirm();
            else if (Json.ParseOrNull(HostMessage.TextOf(message)) is { IsNull: false } parsed) conversation.Receive(parsed);
            else Reopen();
        }
    }
}
