using System;
using System.Collections;
using System.Globalization;
using System.Linq;
using Typed;

namespace Matchfleet.Checks
{
    internal static class TypedPlay
    {
        public static Json Run(string url, bool udp)
        {
            using var client = Program.Open(url, udp);
            var game = client.PlayAlone();
            RoomEvent2? raised = null;
            game.Room2 += parcel => raised = parcel;
            var reply = client.Await(game.EchoAsync(new EchoCommand
            {
                Class = "\"é\"\n😀",
                Mood = EchoCommandMood.Calm2,
                Big = (1L << 40) + 7,
                Sealed = true,
                Weights = new[] { new double?[] { 0.25, null }, Array.Empty<double?>() },
                At = new EchoCommandAt { X = -5, Json2 = EchoCommandAtJson.B },
            }));
            var refusal = game.RaiseAsync();
            game.SetInput(new GameInput { Aim = 0.32, Ref = true, SetIn2 = InputSetIn.Net });
            client.PollUntil(() => game.View.Runners[game.Room.Seat].Hits == 1 && raised != null && refusal.IsCompleted);
            // On UDP, a snapshot of the first size takes several datagrams, and one of the second goes reliably.
            var views = new[] { 0, 500, 2000 }.Select(count =>
            {
                client.Await(game.CrowdAsync(new CrowdCommand { Count = count }));
                var tick = game.Room.Tick;
                client.PollUntil(() => game.Room.Tick > tick + 10);
                return new Json { ["tick"] = game.Room.Tick, ["typed"] = Dump(game.View), ["plain"] = game.Room.View.ToJson() };
            }).ToArray();
            client.Await(game.CrowdAsync(new CrowdCommand { Count = 0 }));
            return new Json
            {
                ["views"] = Json.List(views),
                ["reply"] = reply.ToJson(),
                ["event"] = raised!.ToJson(),
                ["refusal"] = ((MatchfleetException)refusal.Exception!.InnerException!).Reason,
                ["isOnUdp"] = game.Room.IsOnUdp,
            };
        }

        /// <summary>Reads every property of the generated types.</summary>
        private static Json Dump(object? value)
        {
            if (value == null) return Json.Null;
            if (value is string or Enum) return value.ToString()!;
            if (value is bool flag) return flag;
            if (value.GetType().IsPrimitive) return Convert.ToDouble(value, CultureInfo.InvariantCulture);
            if (value is IEnumerable items) return Json.List(items.Cast<object?>().Select(Dump));
            var members = new Json();
            foreach (var property in value.GetType().GetProperties()) members[property.Name] = Dump(property.GetValue(value));
            return members;
        }
    }
}
