using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet.Checks
{
    /// <summary>A client whose clock and network are the scene's own, with no thread, as they would be on WebGL.</summary>
    internal sealed class ScriptedNetwork : INetwork
    {
        public ScriptedNetwork(Contract contract) => Client = new MatchfleetClient("http://fleet.invalid", contract, new MatchfleetOptions
        {
            Token = "token",
            Network = this,
            Clock = () => Now,
            Random = () => 0.5,
            OnError = Errors.Add,
        });

        public MatchfleetClient Client { get; }
        public double Now { get; set; }
        public List<Exception> Errors { get; } = new();
        public List<WebCall> Calls { get; } = new();
        public List<Socket> Hosts { get; } = new();

        public static byte[] Record(int kind, byte[] body)
        {
            var record = new List<byte> { (byte)kind };
            var length = body.Length;
            for (; length > 127; length >>= 7) record.Add((byte)(length | 128));
            return record.Append((byte)length).Concat(body).ToArray();
        }

        public static byte[] Control(string json) => Record(1, Encoding.UTF8.GetBytes(json.Replace('\'', '"')));

        public static byte[] Welcome(int maxQueued = 60) => Control("{'type':'welcome','hostId':'h','seat':0,'team':0,'tick':0,'tickRate':30," +
            $"'ack':0,'event':0,'timeline':1,'resume':'r','maxQueuedInputs':{maxQueued}}}");

        public Task<WebReply> SendAsync(WebCall request, CancellationToken cancellation)
        {
            Calls.Add(request);
            return Task.FromResult(new WebReply { Status = 200, Body = "{\"roomId\":\"room\",\"url\":\"ws://host.invalid\",\"token\":\"t\"}" });
        }

        public IWebSocket OpenWebSocket(string url, IReadOnlyList<string> subprotocols, bool isText)
        {
            var socket = new Socket();
            if (!isText) Hosts.Add(socket);
            return socket;
        }

        public void Advance(double ms, double frameMs = 10)
        {
            for (var end = Now + ms; Now < end; Client.Poll()) Now += frameMs;
        }

        /// <summary>Ends with the poll in which the room is given.</summary>
        public Room Enter(byte[] firstSnapshot, int maxQueued = 60)
        {
            var entering = Client.EnterRoomAsync("room");
            Advance(20);
            Hear(Welcome(maxQueued).Concat(firstSnapshot).ToArray());
            Advance(10);
            return entering.IsCompleted ? entering.Result : throw new InvalidOperationException("The room was not entered.");
        }

        public void Hear(byte[] message) => Hosts[Hosts.Count - 1].Incoming.Enqueue(message);

        public sealed class Socket : IWebSocket
        {
            public Queue<byte[]> Incoming { get; } = new();
            public List<byte[]> Sent { get; } = new();
            public SocketState State { get; private set; } = SocketState.Open;

            public void Send(ReadOnlySpan<byte> message) => Sent.Add(message.ToArray());
            public void Dispose() => State = SocketState.Closed;

            public bool TryReceive(out ReadOnlyMemory<byte> message)
            {
                var hasOne = Incoming.TryDequeue(out var bytes);
                message = bytes;
                return hasOne;
            }
        }
    }
}
