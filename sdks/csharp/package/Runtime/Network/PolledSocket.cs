using System;

namespace Matchfleet
{
    internal interface ISocketListener
    {
        void OnOpen();
        void OnMessage(ReadOnlySpan<byte> message);
        /// <summary>The network says that nobody listens any more, which may be forged.</summary>
        void OnDoubt();
        /// <summary>Also for a socket that never opened.</summary>
        void OnClose();
    }

    /// <summary>Once it has been closed, it tells its listener nothing more.</summary>
    internal interface ISocket
    {
        void Send(ReadOnlySpan<byte> message);
        void Close();
    }

    /// <summary>A socket whose snapshots and inputs may be lost, repeated and reordered.</summary>
    internal interface ILossySocket : ISocket
    {
        /// <summary>Until then, lossy messages have overtaken the welcome, and are dropped.</summary>
        void OnWelcome();
        /// <summary>Confirms a snapshot, and sends a binary input message unless that is empty.</summary>
        void SendLossy(long snapshotId, ReadOnlySpan<byte> inputs);
    }

    /// <summary>Tells a listener, inside Poll, what has happened on a WebSocket.</summary>
    internal sealed class PolledSocket : ISocket, IPolled
    {
        /// <summary>So that a flood cannot hold up the game's frame for ever.</summary>
        public const int MaxMessagesPerPoll = 1024;

        private readonly IWebSocket socket;
        private readonly ISocketListener listener;
        private bool isOpen, isClosed;

        private PolledSocket(IWebSocket socket, ISocketListener listener) => (this.socket, this.listener) = (socket, listener);

        /// <summary>The loop owns it, and disposes of it if nobody has closed it.</summary>
        public static PolledSocket Start(Loop loop, IWebSocket socket, ISocketListener listener)
        {
            var polled = new PolledSocket(socket, listener);
            loop.Add(polled);
            return polled;
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (!isClosed) socket.Send(message);
        }

        public void Close() => Dispose();

        public void Dispose()
        {
            if (isClosed) return;
            isClosed = true;
            socket.Dispose();
        }

        public bool Poll()
        {
            if (isClosed) return false;
            // Read first, so that no message can come between the last one taken and the close.
            var state = socket.State;
            if (state == SocketState.Opening) return true;
            if (state == SocketState.Open) NoteOpen();
            for (var count = 0; !isClosed && socket.TryReceive(out var message);)
            {
                NoteOpen();
                listener.OnMessage(message.Span);
                if (++count == MaxMessagesPerPoll) return true;
            }
            if (isClosed || state == SocketState.Open) return !isClosed;
            Close();
            listener.OnClose();
            return false;
        }

        private void NoteOpen()
        {
            if (isOpen) return;
            isOpen = true;
            listener.OnOpen();
        }
    }
}
