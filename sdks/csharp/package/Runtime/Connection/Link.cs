using System;

namespace Matchfleet
{
    /// <summary>A host, and a way to be let in.</summary>
    internal sealed class Route
    {
        public Route(string url, string? token = null, string? resume = null) => (Url, Token, Resume) = (url, token, resume);

        public string Url { get; }
        public string? Token { get; }
        public string? Resume { get; }

        /// <summary>From an assignment or a redirect.</summary>
        public static Route Of(Json message) => new(message["url"].Text, message["token"].Text);
    }

    /// <summary>Where to go next, or why not. With neither, there is nothing more to do.</summary>
    internal readonly struct Lead
    {
        public Lead(Route route) => (Route, Error) = (route, null);
        public Lead(MatchfleetException error) => (Route, Error) = (null, error);

        public Route? Route { get; }
        public MatchfleetException? Error { get; }
    }

    internal delegate void SnapshotHandler(SnapshotHeader header, ReadOnlySpan<byte> view);

    internal sealed class LinkListener
    {
        public Action? OnOpen, OnDoubt;
        public Action<int>? OnBytes;
        /// <summary>A throw from either of these ends the link.</summary>
        public Action<Json>? OnRecord;
        public SnapshotHandler? OnSnapshot;
        /// <summary>A redirect, or an error. A close that the host did not explain has the code "network".</summary>
        public Action<Lead>? OnEnd;
    }

    /// <summary>One socket to a host. It ends once, and says nothing after that or after Close.</summary>
    internal sealed class Link : ISocketListener
    {
        private readonly ClientParts parts;
        private readonly string? token;
        private readonly Func<double> patienceMs;
        private readonly Alarm reopen;
        private ISocket? socket;

        /// <summary>The patience is asked for each socket: how long it may take to open before another replaces it.</summary>
        public Link(ClientParts parts, string url, string? token, Func<double> patienceMs)
        {
            (this.parts, Url, this.token, this.patienceMs) = (parts, url, token, patienceMs);
            reopen = new Alarm(parts.Loop, Open);
            Open();
        }

        public string Url { get; }
        public SocketState State { get; private set; }
        public LinkListener Listener { get; set; } = new();
        public ILossySocket? Lossy => socket as ILossySocket;

        public void Send(ReadOnlySpan<byte> message)
        {
            if (State == SocketState.Open) socket?.Send(message);
        }

        public void Close()
        {
            if (State == SocketState.Closed) return;
            State = SocketState.Closed;
            reopen.Cancel();
            socket?.Close();
        }

        public void End(MatchfleetException error) => End(new Lead(error));

        void ISocketListener.OnOpen()
        {
            State = SocketState.Open;
            reopen.Cancel();
            Listener.OnOpen?.Invoke();
        }

        void ISocketListener.OnDoubt() => Listener.OnDoubt?.Invoke();
        void ISocketListener.OnClose() => End(new MatchfleetException("network", $"The connection to {Url} closed"));

        void ISocketListener.OnMessage(ReadOnlySpan<byte> message)
        {
            Listener.OnBytes?.Invoke(message.Length);
            try
            {
                for (var records = new HostMessage(message); State == SocketState.Open && records.MoveNext();)
                {
                    if (records.Control == null) Listener.OnSnapshot?.Invoke(records.Header, records.View);
                    else Receive(records.Control);
                    // The game hears of each record while the room still shows it.
                    parts.Loop.RunPosted();
                    if (parts.Loop.IsDisposed) return;
                }
            }
            catch (Exception error)
            {
                // Anything but a refusal is a fault in the SDK, which a new socket may get past.
                if (error is not MatchfleetException) parts.Loop.Report(error);
                End(MatchfleetException.From(error));
            }
        }

        private void Receive(Json record)
        {
            HostMessage.Check(record);
            if (record["type"].Text == "redirect") End(new Lead(Route.Of(record)));
            else if (record["type"].Text == "error") End(new MatchfleetException(record["code"].Text, record["message"].Text));
            else Listener.OnRecord?.Invoke(record);
        }

        private void End(Lead end)
        {
            if (State == SocketState.Closed) return;
            Close();
            Listener.OnEnd?.Invoke(end);
        }

        private void Open()
        {
            socket?.Close();
            try
            {
                socket = parts.Sockets.Open(Url, this, token);
                reopen.SetAfter(patienceMs());
            }
            catch (Exception error)
            {
                var failure = new MatchfleetException("host_unreachable", $"Cannot connect to {Url}: {error.Message}") { IsBlocked = true };
                parts.Loop.Post(() => End(failure));
            }
        }
    }
}
