using System;
using System.Linq;

namespace Matchfleet.Checks
{
    /// <summary>Gives a playing client damaged copies of a host's messages. Each must be taken, or end the socket as malformed.</summary>
    internal static class Fuzz
    {
        private const int Rounds = 3000;

        /// <summary>The messages are in base64, and the first is a whole snapshot.</summary>
        public static Json Run(Json messages)
        {
            var valid = messages.Items.Select(message => Convert.FromBase64String(message.Text)).ToArray();
            var (random, contract) = (new Random(20_240_607), Typed.Game.CreateContract());
            var (taken, refused, errors) = (0, 0, "");
            for (var round = 0; round < Rounds; round++)
            {
                var network = new ScriptedNetwork(contract);
                var room = network.Enter(valid[0]);
                var damaged = valid[random.Next(valid.Length)].ToArray();
                for (var flips = random.Next(1, 4); flips > 0; flips--) damaged[random.Next(damaged.Length)] ^= (byte)(1 << random.Next(8));
                network.Hear(damaged);
                network.Advance(10);
                if (room.Stats.Disconnects == 0) taken++;
                else refused++;
                _ = room.View.ToJson();
                if (round % 20 == 0) _ = room.SmoothView().ToJson();
                errors += string.Concat(network.Errors);
            }
            return new Json { ["taken"] = taken, ["refused"] = refused, ["errors"] = errors };
        }
    }
}
