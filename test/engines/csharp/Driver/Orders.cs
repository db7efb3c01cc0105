using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Threading.Tasks;

namespace Matchfleet.Driver
{
    /// <summary>Plays one player through the SDK's public API.</summary>
    internal sealed class Orders : IDisposable
    {
        private const double FrameMs = 1000.0 / 60;

        private readonly Action<Json> say;
        private Json contract = Json.Null;
        private CodecOrders codec = null!;
        private MatchfleetClient client = null!;
        private Room room = null!;
        private Lobby lobby = null!;
        private Chat chat = null!;
        private TaskCompletionSource<string> token = null!;
        private Action accept = null!;
        private Stopwatch? drawing;
        private double nextFrameAt;

        public Orders(Action<Json> say) => this.say = say;

        private bool IsLobbySearching => lobby?.View.TicketId != null;

        public void Poll()
        {
            client?.Poll();
            if (drawing == null || drawing.Elapsed.TotalMilliseconds < nextFrameAt) return;
            nextFrameAt = (Math.Floor(drawing.Elapsed.TotalMilliseconds / FrameMs) + 1) * FrameMs;
            room.SmoothView();
        }

        public void Dispose() => client?.Dispose();

        public async Task Take(Json order)
        {
            var answer = new Json { ["id"] = order["id"] };
            try
            {
                answer["value"] = await Ask(order) ?? Json.Null;
            }
            catch (MatchfleetException error)
            {
                answer["error"] = new Json { ["code"] = error.Code, ["message"] = error.Message, ["reason"] = error.Reason };
            }
            catch (Exception error)
            {
                answer["error"] = new Json { ["message"] = error.ToString() };
            }
            say(answer);
        }

        /// <summary>The orders that give something.</summary>
        private async Task<Json?> Ask(Json order)
        {
            switch (order["do"].Text)
            {
                case "encode": return codec.Encode(order["messages"].Items);
                case "decode": return codec.Decode(order["hex"].Text);
                case "signIn": return new Json { ["playerId"] = (await client.SignInAsGuestAsync(order["name"].Text)).PlayerId };
                case "queue": return Enter(await client.QueueAsync(order["playlist"].Text, SearchOptionsOf(order)));
                case "rejoin": return Enter(await client.RejoinAsync());
                case "spectate": return Enter(await client.SpectateAsync(order["roomId"].Text));
                case "enter": return Enter(await client.EnterRoomAsync(order["roomId"].Text));
                case "result": return (await client.ResultAsync(order["roomId"].Text)).Json;
                case "createLobby": return Follow(await client.CreateLobbyAsync(order["playlist"].Text));
                case "joinLobby": return Follow(await client.JoinLobbyAsync(order["code"].Text));
                case "chat":
                    chat = client.OpenChat(order["name"].Text, order["inLobby"].Bool ? lobby : null);
                    chat.LineReceived += line => Tell("line", line.Json);
                    return new Json { ["actorId"] = await chat.WhenJoinedAsync() };
                case "ping":
                    var echoed = await chat.PingAsync(long.Parse(order["sentAtUnixMs"].Text, CultureInfo.InvariantCulture));
                    return new Json { ["sentAtUnixMs"] = echoed.ToString(CultureInfo.InvariantCulture) };
                case "call": return await room.CallAsync(order["name"].Text, order.Has("args") ? order["args"] : null);
                case "draw":
                    drawing ??= Stopwatch.StartNew();
                    return room.SmoothView().ToJson();
                case "room": return Describe();
            }
            await Do(order);
            return null;
        }

        private Task Do(Json order)
        {
            switch (order["do"].Text)
            {
                case "accept" when IsLobbySearching: return lobby.AcceptAsync();
                case "cancel": return IsLobbySearching ? lobby.CancelAsync() : client.CancelSearchAsync();
                case "ready": return lobby.SetReadyAsync();
                case "startLobby": return lobby.StartAsync();
                case "queueLobby": return lobby.QueueAsync();
                case "leaveLobby": return lobby.LeaveAsync();
                case "leave": return room.LeaveAsync();
                case "contract": codec = new CodecOrders(Contract.Parse((contract = order["contract"]).ToString())); break;
                case "open": Open(order); break;
                case "token": token.SetResult(order["token"].Text); break;
                case "accept": accept(); break;
                case "say": chat.Send(order["text"].Text); break;
                case "input": room.SetInput(order["input"]); break;
                case "predict": Predict(order); break;
                case "watch": room.Snapshot += () => say(new Json { ["on"] = "snapshot", ["tick"] = room.Tick, ["view"] = room.View.ToJson() }); break;
                case "disconnect": room.Disconnect(); break;
                default: throw new ArgumentException($"There is no order {order["do"]}");
            }
            return Task.CompletedTask;
        }

        private void Tell(string name, Json value) => say(new Json { ["on"] = name, [name] = value });

        private void Open(Json order) => client = new MatchfleetClient(order["url"].Text, codec.Contract, new MatchfleetOptions
        {
            Token = order["token"].TextOrNull,
            TokenSource = order["asksForTokens"].Bool ? AskForToken : null,
            PrefersUdp = order["udp"].Bool,
            QuietSnapshots = order["quiet"].Bool,
        });

        private Task<string> AskForToken()
        {
            token = new TaskCompletionSource<string>();
            say(new Json { ["on"] = "tokenWanted" });
            return token.Task;
        }

        private SearchOptions SearchOptionsOf(Json order) => new()
        {
            Data = order.Has("data") ? order["data"] : null,
            Attributes = order.Has("attributes") ? order["attributes"] : null,
            OnProgress = ticket => Tell("ticket", ticket.Json),
            OnReadyCheck = (_, acceptMatch) => accept = acceptMatch,
        };

        private Json? Enter(Room? entered)
        {
            if (entered == null) return null;
            if (entered != room)
            {
                entered.RosterChanged += roster => Tell("roster", roster.Json);
                entered.Noticed += notice => Tell("notice", notice.Json);
                entered.EventReceived += raised =>
                    Tell("event", new Json { ["name"] = raised.Name, ["data"] = raised.Data, ["seq"] = raised.Seq, ["tick"] = raised.Tick });
                entered.Ended += result => Tell("ended", result.Json);
                entered.StatusChanged += status => Tell("status", status.ToString().ToLowerInvariant());
                entered.Moved += move => say(new Json { ["on"] = "moved", ["from"] = move.From, ["to"] = move.To });
                entered.Closed += error => say(new Json { ["on"] = "closed", ["code"] = error?.Code ?? Json.Null });
            }
            room = entered;
            return new Json { ["roomId"] = room.Id };
        }

        private Json Follow(Lobby joined)
        {
            lobby = joined;
            lobby.Changed += view => Tell("lobby", view.Json);
            lobby.TicketChanged += ticket => Tell("ticket", ticket.Json);
            lobby.RoomEntered += entered => say(new Json { ["on"] = "room", ["roomId"] = Enter(entered)!["roomId"] });
            return lobby.View.Json;
        }

        private void Predict(Json order)
        {
            var slot = contract["input"].Select(field => field.Key).ToList().IndexOf(order["input"].Text);
            room.Predict = (view, input, seat, _) =>
            {
                if (!view.Collection(order["collection"].Text).TryGet(seat, out var own)) return;
                var column = own.Column(order["field"].Text);
                own.Set(column, own.Get(column) + order["speed"].Number * input[slot]);
            };
        }

        private Json Describe() => new()
        {
            ["id"] = room.Id,
            ["hostId"] = room.HostId,
            ["seat"] = room.Seat,
            ["team"] = room.Team,
            ["tick"] = room.Tick,
            ["status"] = room.Status.ToString().ToLowerInvariant(),
            ["view"] = room.View.ToJson(),
            ["roster"] = room.Roster.Json,
            ["result"] = room.Result?.Json ?? Json.Null,
            ["stats"] = new Json
            {
                ["moves"] = room.Stats.Moves,
                ["disconnects"] = room.Stats.Disconnects,
                ["rewinds"] = room.Stats.Rewinds,
                ["inputsSent"] = room.Stats.InputsSent,
                ["inputsPending"] = room.Stats.InputsPending,
                ["inputsLost"] = room.Stats.InputsLost,
                ["bytesReceived"] = room.Stats.BytesReceived,
                ["roundTripMs"] = room.Stats.RoundTripMs,
                ["queueDepth"] = room.Stats.QueueDepth,
                ["corrections"] = room.Stats.Corrections,
            },
        };
    }
}
