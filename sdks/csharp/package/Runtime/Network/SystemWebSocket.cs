using System;
using System.Collections.Generic;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>The platform's WebSocket, which connects and sends on one thread of its own, and receives on another.</summary>
    internal sealed class SystemWebSocket : IWebSocket
    {
        private const int CloseTimeoutMs = 1000;

        private readonly MessageQueue incoming = new(), outgoing = new();
        private readonly CancellationTokenSource giveUp = new();
        private readonly WebSocketMessageType type;
        private volatile SocketState state;

        public SystemWebSocket(Uri url, IReadOnlyList<string> subprotocols, bool isText)
        {
            if (url.Scheme is not ("ws" or "wss")) throw new ArgumentException("The address must start with ws:// or wss://");
            type = isText ? WebSocketMessageType.Text : WebSocketMessageType.Binary;
            new Thread(() => Run(url, subprotocols)) { IsBackground = true, Name = "Matchfleet socket" }.Start();
        }

        public SocketState State => state;

        public void Send(ReadOnlySpan<byte> message)
        {
            if (!outgoing.TryAdd(message)) Dispose();
        }

        public bool TryReceive(out ReadOnlyMemory<byte> message) => incoming.TryTake(out message);

        public void Dispose()
        {
            outgoing.End();
            // Even with no delay this cancels on a timer's thread, so the caller does not wait for the socket.
            giveUp.CancelAfter(state == SocketState.Opening ? 0 : CloseTimeoutMs);
        }

        private void Run(Uri url, IReadOnlyList<string> subprotocols)
        {
            Task? receiving = null;
            try
            {
#if NET
                using var socket = new ClientWebSocket();
                // The protocol has pings of its own.
                socket.Options.KeepAliveInterval = TimeSpan.Zero;
                foreach (var subprotocol in subprotocols) socket.Options.AddSubProtocol(subprotocol);
                socket.ConnectAsync(url, giveUp.Token).Wait();
#else
                using var socket = MonoWebSocket.Connect(url, subprotocols, giveUp.Token);
#endif
                using var abort = giveUp.Token.Register(socket.Abort);
                state = SocketState.Open;
                receiving = Task.Factory.StartNew(() => Receive(socket), default, TaskCreationOptions.LongRunning, TaskScheduler.Default).Unwrap();
                try
                {
                    SendAll(socket);
                }
                finally
                {
                    // Also after a failed send, since the peer's last message may say why it has closed.
                    receiving.Wait(CloseTimeoutMs);
                }
            }
            catch (Exception)
            {
                // Whatever the cause, the SDK learns of it from the state, and reconnects.
                if (receiving == null) state = SocketState.Closed;
                giveUp.CancelAfter(0);
            }
        }

        private void SendAll(WebSocket socket)
        {
            while (outgoing.TryTake(out var message, waits: true))
            {
                var sending = socket.SendAsync(message, type, true, CancellationToken.None);
                if (sending.IsCompleted) sending.GetAwaiter().GetResult();
                else sending.AsTask().Wait();
            }
            socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", giveUp.Token).Wait();
        }

        private async Task Receive(WebSocket socket)
        {
            var piece = new byte[16_384];
            var message = new ByteBuffer(piece.Length);
            try
            {
                while (message.Length <= MessageQueue.MaxBytes)
                {
                    var read = await socket.ReceiveAsync(piece.AsMemory(), CancellationToken.None).ConfigureAwait(false);
                    if (read.MessageType == WebSocketMessageType.Close) return;
                    message.Add(piece.AsSpan(0, read.Count));
                    if (!read.EndOfMessage) continue;
                    if (read.MessageType == type && !incoming.TryAdd(message.Span)) return;
                    message.Length = 0;
                }
            }
            catch (Exception)
            {
                // A broken connection is a close like any other.
            }
            finally
            {
                state = SocketState.Closed;
                outgoing.End();
            }
        }
    }
}
