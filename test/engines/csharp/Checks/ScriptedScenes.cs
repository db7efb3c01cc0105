using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using static Matchfleet.Checks.ScriptedNetwork;

namespace Matchfleet.Checks
{
    /// <summary>What the SDK promises about Poll, on a virtual clock.</summary>
    internal static class ScriptedScenes
    {
        /// <summary>The game of the protocol's vectors.</summary>
        private const string Demo = "{'format':1,'viewVersion':'49b27cb5248649fc','name':'demo','tickRate':30,'input':{'x':{'kind':'int','min':-1,'max':1}}," +
            "'view':{'score':{'kind':'int','min':0,'max':15},'ships':{'kind':'collection','fields':{'x':{'kind':'fixed','min':-1,'max':1,'precision':0.1}}}}}";

        public static Json Callbacks()
        {
            var network = new ScriptedNetwork(DemoContract());
            var room = network.Enter(Snapshot(0).Concat(Snapshot(1)).Concat(Control("{'type':'event','seq':1,'name':'early'}")).ToArray());
            var heard = new List<string>();
            room.Snapshot += () => throw new InvalidOperationException("snapshot");
            room.Snapshot += () => heard.Add($"tick {room.Tick}");
            room.EventReceived += _ => network.Client.Poll();
            room.EventReceived += raised => heard.Add(raised.Name);
            room.Closed += _ => heard.Add("closed");
            network.Hear(Snapshot(2).Concat(Control("{'type':'event','seq':2,'name':'late'}")).Concat(Snapshot(3)).ToArray());
            network.Advance(10);
            network.Hear(Control("{'type':'roster','phase':'playing','seats':[]}"));
            network.Advance(10);
            room.Predict = (view, _, _, _) => view.Fields.Set(0, 9);
            heard.Add($"drawn {room.SmoothView().ToJson()}");
            heard.Add($"{room.Status} with {room.Stats.Disconnects} disconnects");
            room.Disconnect();
            var call = room.CallAsync("go");
            heard.Add($"before the poll, the call is {call.Status}");
            network.Advance(10);
            heard.Add($"after it, {call.Status}");
            return new Json { ["heard"] = Texts(heard), ["errors"] = Texts(network.Errors.Select(error => error.Message)) };
        }

        /// <summary>A listener disposes of the client, with another listener and another record still to come.</summary>
        public static Json Disposal()
        {
            var network = new ScriptedNetwork(DemoContract());
            var room = network.Enter(Snapshot(1));
            network.Advance(10);
            var heard = new List<string>();
            room.EventReceived += raised => heard.Add(raised.Name);
            room.EventReceived += _ => network.Client.Dispose();
            room.EventReceived += _ => heard.Add("too late");
            network.Hear(Control("{'type':'event','seq':1,'name':'quit'}").Concat(Snapshot(2)).ToArray());
            network.Advance(20);
            return new Json { ["heard"] = Texts(heard), ["tick"] = room.Tick };
        }

        /// <summary>How often a call that is refused at once, and repeated at once, has been tried after each of three polls.</summary>
        public static Json Retries()
        {
            var network = new ScriptedNetwork(DemoContract());
            var room = network.Enter(Snapshot(1));
            var tries = 0;
            void Try()
            {
                if (++tries < 1000) room.CallAsync("go").ContinueWith(_ => Try(), TaskContinuationOptions.ExecuteSynchronously);
            }
            Try();
            return Json.List(Enumerable.Range(0, 3).Select(_ =>
            {
                network.Advance(10);
                return (Json?)tries;
            }).ToArray());
        }

        public static Json BadTokenSource()
        {
            var network = new ScriptedNetwork(DemoContract());
            var options = new MatchfleetOptions { Network = network, TokenSource = () => Task.FromResult("secret\n") };
            using var client = new MatchfleetClient("http://fleet.invalid", DemoContract(), options);
            var ratings = client.GetAsync("/v1/me/ratings");
            client.PollUntil(() => ratings.IsCompleted);
            return new Json { ["code"] = (ratings.Exception?.InnerException as MatchfleetException)?.Code, ["calls"] = network.Calls.Count };
        }

        public static Json Gap()
        {
            var network = new ScriptedNetwork(DemoContract());
            var room = network.Enter(Snapshot(1));
            network.Hear(Control("{'type':'standby','url':'ws://standby.invalid','resume':'s'}"));
            Json After(double ms, double frameMs)
            {
                var before = room.Stats.InputsSent;
                network.Advance(ms, frameMs);
                return new Json
                {
                    ["status"] = room.Status.ToString(),
                    ["hosts"] = network.Hosts.Count,
                    ["reports"] = network.Calls.Count(call => call.Body?.Contains("silent") == true) > 0,
                    ["inputs"] = room.Stats.InputsSent - before,
                };
            }
            var slowFrames = After(300, 60);
            network.Hear(Snapshot(2));
            network.Advance(10);
            return new Json { ["slowFrames"] = slowFrames, ["gap"] = After(600_000, 600_000), ["silence"] = After(1800, 10) };
        }

        /// <summary>The inputs made with no further snapshot, after one whose ack ran 19 steps ahead of a stalled game.</summary>
        public static Json Window()
        {
            var network = new ScriptedNetwork(DemoContract());
            var room = network.Enter(Snapshot(1), maxQueued: 16);
            network.Hear(Snapshot(20, ack: 19));
            network.Advance(1200);
            return room.Stats.InputsSent;
        }

        /// <summary>Where a ship is drawn halfway from 0.9 to -0.9.</summary>
        public static Json Blending()
        {
            static Json Halfway(Contract contract)
            {
                var network = new ScriptedNetwork(contract);
                var room = network.Enter(Snapshot(0, code: 19));
                room.SmoothView();
                network.Hear(Snapshot(6, code: 1));
                network.Advance(100);
                return room.SmoothView().ToJson()["ships"]["2"]["x"];
            }
            return new Json
            {
                ["plain"] = Halfway(DemoContract()),
                ["round"] = Halfway(DemoContract(",'period':2")),
                ["jump"] = Halfway(DemoContract(",'snapAbove':1")),
            };
        }

        public static Json Limits()
        {
            static string Outcome(Action action)
            {
                try
                {
                    action();
                    return "fine";
                }
                catch (Exception error) when (error is FormatException or ArgumentException)
                {
                    return error.Message.Split('\n')[0];
                }
            }
            var room = new ScriptedNetwork(DemoContract()).Enter(Snapshot(1));
            return Texts(new Action[]
            {
                () => Json.Parse(new string('[', 512) + new string(']', 512)).ToString(),
                () => Json.Parse(new string('[', 513) + new string(']', 513)),
                () => Contract.Parse(Demo.Replace("'input'", "'frames':{},'input'").Replace('\'', '"')),
                () => new MatchfleetClient("fleet.invalid", DemoContract()).Dispose(),
                () => new MatchfleetClient("http://fleet.invalid", DemoContract(), new MatchfleetOptions { Token = "a\r\nb" }).Dispose(),
                () => room.SetInput(new Json { ["y"] = 1 }),
                () => room.SetInput(new Json { ["x"] = "left" }),
                () => room.SetInput(new[] { double.NaN }),
            }.Select(Outcome));
        }

        private static Contract DemoContract(string blending = "") => Contract.Parse(Demo.Replace("0.1", "0.1" + blending).Replace('\'', '"'));
        private static byte[] Snapshot(byte tick, int code = 15, byte ack = 0) => Record(2, new byte[] { tick, ack, 1, 0, 0xd5, 0x94, (byte)(code << 2 | 1) });
        private static Json Texts(IEnumerable<string> texts) => Json.List(texts.Select(text => (Json?)text));
    }
}
