using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet.Checks
{
    /// <summary>Runs one scene through the SDK's public API, and prints what it saw as JSON, for a test to judge.</summary>
    internal static class Program
    {
        private static void Main(string[] args) => Console.WriteLine(args[0] switch
        {
            "typed" => TypedPlay.Run(args[1], args[2] == "udp"),
            "allocation" => Allocation.Run(args[1], args[2] == "udp"),
            "stall" => Stall.Run(args[1], args[2] == "udp"),
            "sample" => Sample(args[1]),
            "echo" => Echo(args[1]),
            "download" => Download(args[1]),
            "callbacks" => ScriptedScenes.Callbacks(),
            "restart" => Restart.Run(args[1]),
            "blending" => ScriptedScenes.Blending(),
            "disposal" => ScriptedScenes.Disposal(),
            "retries" => ScriptedScenes.Retries(),
            "token" => ScriptedScenes.BadTokenSource(),
            "gap" => ScriptedScenes.Gap(),
            "window" => ScriptedScenes.Window(),
            "limits" => ScriptedScenes.Limits(),
            "fuzz" => Fuzz.Run(Json.Parse(args[1])),
#if !NET
            "dialing" => Dialing.Run(),
#endif
            _ => throw new ArgumentException($"There is no scene {args[0]}"),
        });

        public static void PollUntil(this MatchfleetClient client, Func<bool> isDone)
        {
            for (var watch = Stopwatch.StartNew(); !isDone(); Thread.Sleep(2))
            {
                if (watch.Elapsed.TotalSeconds > 60) throw new TimeoutException();
                client.Poll();
            }
        }

        public static T Await<T>(this MatchfleetClient client, Task<T> task)
        {
            client.PollUntil(() => task.IsCompleted);
            return task.GetAwaiter().GetResult();
        }

        public static MatchfleetClient Open(string url, bool udp) =>
            new(url, Typed.Game.CreateContract(), new MatchfleetOptions { PrefersUdp = udp, OnError = error => Environment.FailFast(error.ToString()) });

        public static Typed.GameRoom PlayAlone(this MatchfleetClient client)
        {
            client.Await(client.SignInAsGuestAsync("Ada"));
            var game = new Typed.GameRoom(client.Await(client.QueueAsync("solo")));
            client.PollUntil(() => game.Room.Roster.Phase == "playing");
            return game;
        }

        /// <summary>Sends while it receives, and gives how many messages came back unchanged.</summary>
        private static Json Echo(string url)
        {
            using var network = new SystemNetwork();
            using var socket = network.OpenWebSocket(url, new[] { "echo" }, isText: false);
            var messages = Enumerable.Range(0, 50).Select(size => Enumerable.Repeat((byte)size, 1 + 40 * size * size).ToArray()).ToArray();
            foreach (var message in messages) socket.Send(message);
            var echoed = 0;
            for (; echoed < messages.Length && socket.State != SocketState.Closed; Thread.Sleep(2))
            {
                while (socket.TryReceive(out var echo) && echo.Span.SequenceEqual(messages[echoed])) echoed++;
            }
            return echoed;
        }

        /// <summary>The length of the answer, or null if it was refused.</summary>
        private static Json Download(string url)
        {
            using var network = new SystemNetwork();
            var reply = network.SendAsync(new WebCall("GET", url), CancellationToken.None);
            Task.WaitAny(reply);
            return reply.IsFaulted ? Json.Null : reply.Result.Body.Length;
        }

        private static Json Sample(string url)
        {
            using var client = new MatchfleetClient(url, Coins.Game.CreateContract());
            var shown = "";
            var game = client.Await(FirstMatch.EnterAsync(client, "Ada", line => shown += $"{line}\n"));
            client.PollUntil(() => shown.Contains("Hello") && game.SmoothView().Runners.Count == 2);
            return shown;
        }
    }
}
