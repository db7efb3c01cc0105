using System.Threading;
using Typed;

namespace Matchfleet.Checks
{
    /// <summary>Stops polling in mid-match: for less than a host waits for a silent player, and then for longer.</summary>
    internal static class Stall
    {
        public static Json Run(string url, bool udp)
        {
            using var client = Program.Open(url, udp);
            var game = client.PlayAlone();
            var statuses = "";
            game.Room.StatusChanged += status => statuses += $"{status} ";
            var hits = 0;
            Json After(int stallMs)
            {
                game.SetInput(new GameInput { Ref = true });
                hits++;
                Thread.Sleep(stallMs);
                client.PollUntil(() => game.View.Runners[game.Room.Seat].Hits >= hits);
                client.Await(game.CrowdAsync(new CrowdCommand()));
                return new Json { ["statuses"] = statuses.Trim(), ["hits"] = game.View.Runners[game.Room.Seat].Hits };
            }
            return Json.List(new[] { After(2500), After(7500) });
        }
    }
}
