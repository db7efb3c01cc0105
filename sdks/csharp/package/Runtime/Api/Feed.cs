using System;

namespace Matchfleet
{
    /// <summary>The socket on which the control plane reaches this player. It is open while anything listens.</summary>
    internal sealed class Feed : KeptSocket.IConversation
    {
        /// <summary>After the refusal of a token that cannot be renewed, or was just renewed, to ask again at once would not help.</summary>
        private const double RefusedRetryMs = 30_000;

        private readonly Session session;
        private readonly KeptSocket socket;
        private Action<Json>? listeners;
        private string? token;
        /// <summary>How often the token was refused since a socket last worked.</summary>
        private int refusals;

        public Feed(ClientParts parts)
        {
            session = parts.Session;
            // It reconnects after one missed ping, to be back in time to answer the control plane's probes.
            socket = new KeptSocket(parts, "/v1/events", 1.25 * KeptSocket.PingMs, this);
        }

        /// <summary>Gives the way to stop, to be called once.</summary>
        public Action Listen(Action<Json> listener)
        {
            if (listeners == null) socket.Open();
            listeners += listener;
            return () =>
            {
                listeners -= listener;
                if (listeners == null) socket.Close();
            };
        }

        public void Send(Json request) => socket.Send(request);

        /// <summary>For when another player has signed in.</summary>
        public void Restart()
        {
            if (listeners != null) socket.Reopen();
        }

        public string[] Subprotocols(string? token) => Array.Empty<string>();
        public Json Greeting(string? token) => new() { ["type"] = "hello", ["token"] = this.token = token ?? "" };
        public void OnLost() { }

        public void Receive(Json message)
        {
            if (message["type"].Text != "error")
            {
                refusals = 0;
                socket.Confirm();
            }
            else if (message["code"].Text == "unauthorized") socket.Reopen(session.Renew(token) && refusals++ == 0 ? 0 : RefusedRetryMs);
            else socket.Reopen();
            listeners?.Invoke(message);
        }
    }
}
