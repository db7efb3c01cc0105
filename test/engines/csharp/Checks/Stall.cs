using System.Threading;
using Typed;

namespace Matchfleet.Checks
{
    /// <summary>Stops polling in mid-match: for less than a host waits for a silent player, and then until it has hung up.</summary>
    internal static class Stall
    {
        public static Json Run(string url, bool udp)
        {
            using var client = Program.Open(url, udp);
            using var onlooker = Program.Open(url, udp: false);
            onlooker.Await(onlooker.SignInAsGuestAsync("Bo"));
            client.Await(client.SignInAsGuestAsync("Ada"));
            var game = new GameRoom(client.Await(client.CreateRoomAsync("solo")));
            client.PollUntil(() => game.Room.Roster.Phase == "playing");
            var (statuses, presses) = ("", 0);
            game.Room.StatusChanged += status => statuses += $"{status} ";
            Json GoOn()
            {
                game.SetInput(new GameInput { Ref = true });
                presses++;
                client.PollUntil(() => game.View.Runners[game.Room.Seat].Hits >= presses);
                return new Json { ["statuses"] = statuses.Trim(), ["hits"] = game.View.Runners[game.Room.Seat].Hits };
            }
            Thread.Sleep(2000);
            var afterShort = GoOn();
            var hasHungUp = false;
            onlooker.Await(onlooker.SpectateAsync(game.Room.Id)).Noticed += notice => hasHungUp |= notice.Kind == "disconnected";
            onlooker.PollUntil(() => hasHungUp);
            return Json.List(new[] { afterShort, GoOn() });
        }
    }
}
