using System;

namespace Matchfleet
{
    // Turns what the connection hears into the room's state and events.
    public sealed partial class Room : IOccupant, IInputListener
    {
        private const int NoSeat = -1;
        /// <summary>How often a turn-based room repeats its snapshot.</summary>
        private const double IdleSnapshotMs = 500;

        private readonly ClientParts parts;
        private readonly Loop loop;
        private readonly Connection connection;
        private readonly Emitter emitter;
        private readonly PlayerMessages messages;
        private readonly ViewDecoder decoder;
        private readonly InputSender inputs;
        private readonly Calls calls;
        private readonly EventCursor cursor;
        private readonly MoveTimer moveTimer;
        private readonly Action raiseSnapshot;
        private Smoother? smoother;
        private ILossySocket? lossy;
        private Route? resume;
        private Action? stopListening;
        /// <summary>Set if the host leaves out snapshots that say nothing: the steps from one to the next otherwise.</summary>
        private long? quietSteps;
        /// <summary>The control plane has asked whether this room can be heard. An answer keeps it from being restored.</summary>
        private bool isProbed;
        private bool isTurnBased, isSnapshotDue;
        private int moves, rewinds;

        /// <summary>Without a route, it starts by asking the control plane.</summary>
        internal Room(ClientParts parts, string id, Route? route, bool isFoundById = false, bool isSpectator = false)
        {
            (this.parts, loop, Id, IsFoundById, IsSpectator) = (parts, parts.Loop, id, isFoundById, isSpectator);
            connection = new Connection(parts, this);
            emitter = new Emitter(loop);
            messages = new PlayerMessages(Contract);
            decoder = new ViewDecoder(Contract);
            inputs = new InputSender(loop, Contract, messages, this);
            calls = new Calls(loop, (seq, body) => connection.Send(messages.Command(seq, body)));
            var saved = !isSpectator && parts.Session.RoomId == id ? parts.Session.Room["cursor"] : Json.Null;
            cursor = new EventCursor(loop, saved, seq => connection.Send(messages.Ack(seq)));
            moveTimer = new MoveTimer(move => emitter.Emit(() => Moved, move));
            raiseSnapshot = () =>
            {
                isSnapshotDue = false;
                foreach (var listener in snapshotListeners) loop.Guard((Action)listener);
            };
            Joined = new Promise<Room>(loop);
            connection.Connect(route);
        }

        /// <summary>Resolves after the first snapshot.</summary>
        internal Promise<Room> Joined { get; }
        /// <summary>Set as soon as the leave begins.</summary>
        internal Promise? Leaving { get; private set; }
        internal bool IsFoundById { get; private set; }
        internal bool CanSleep { get; private set; }
        internal bool IsOver => Leaving != null || Result != null || Status == RoomStatus.Closed;

        bool IOccupant.IsFoundById => IsFoundById;
        double IOccupant.RoundTripMs => inputs.RoundTripMs;
        long IInputListener.ShownMoment => smoother?.DrawnMoment ?? Moment.At(Tick);

        internal async Promise Leave()
        {
            // Such a room is kept, and a game that leaves each match as it ends must not resign from it.
            if (CanSleep && Result?.Outcome == "failed")
            {
                Disconnect();
                return;
            }
            inputs.Pacer.Stop();
            await (Leaving = connection.Leave());
        }

        internal Promise ConfirmLeave() => connection.ConfirmLeave();

        void IInputListener.OnInput(Span<uint> input) => smoother?.Predictor.Apply(input);

        void IInputListener.SendInputs(ReadOnlySpan<byte> message)
        {
            cursor.OnInputsSent();
            if (lossy == null) connection.Send(message);
            else lossy.SendLossy(decoder.NewestId, message);
        }

        ReadOnlySpan<byte> IOccupant.Hello(Route route) => messages.Hello(new Json
        {
            ["type"] = "hello",
            ["token"] = route.Token,
            ["resume"] = route.Resume,
            ["viewVersion"] = Contract.ViewVersion,
            ["acks"] = true,
            ["cursor"] = cursor.At(cursor.Received),
            ["lastSeq"] = inputs.LastUnconfirmedSeq is { } seq ? (Json)seq : null,
            ["tick"] = Tick,
            ["holds"] = true,
            ["quiet"] = parts.QuietSnapshots ? (Json)true : null,
        });

        void IOccupant.OnWelcome(Json welcome, Link link)
        {
            var (from, isRewound) = (HostId, welcome["rewound"].Bool);
            (HostId, Seat, Team) = (welcome["hostId"].Text, (int)welcome["seat"].Number, (int)welcome["team"].Number);
            // A replay answers every way in with a spectator's welcome.
            IsSpectator |= Seat == NoSeat;
            isTurnBased = welcome["turns"].Bool;
            quietSteps = welcome["quietSteps"].IsNull ? null : (long)welcome["quietSteps"].Number;
            CanSleep = welcome["canSleep"].Bool;
            IsFoundById |= CanSleep;
            // A restore also undoes a result that was never stored.
            if (isRewound) (Result, connection.HasMatchEnded) = (null, false);
            cursor.OnWelcome(welcome);
            resume = new Route(link.Url, resume: welcome["resume"].Text);
            lossy = link.Lossy;
            lossy?.OnWelcome();
            decoder.Restart(numbered: IsOnUdp);
            AllowSnapshotGap(2);
            Save();
            inputs.OnWelcome(welcome, IsOnUdp);
            if (isTurnBased) inputs.Pacer.Stop();
            else if (Status == RoomStatus.Connected && !IsSpectator) inputs.Pacer.Start();
            calls.OnWelcome(welcome);
            if (!IsSpectator)
            {
                stopListening ??= parts.Feed.Listen(message => isProbed |= message["type"].Text == "probe" && message["roomId"].Text == Id);
            }
            if (from.Length == 0) return;
            if (isRewound) rewinds++;
            else if (from != HostId)
            {
                moves++;
                moveTimer.Begin(from, HostId, (long)welcome["tick"].Number);
            }
        }

        void IOccupant.OnRecord(Json record)
        {
            switch (record["type"].Text)
            {
                case "event" or "reply": OnEvent(record); break;
                case "roster": emitter.Emit(() => RosterChanged, Roster = new Roster(record)); break;
                case "notice": emitter.Emit(() => Noticed, new Notice(record)); break;
                // A host says it again to a player who arrives after a move.
                case "ended" when Result == null:
                    connection.HasMatchEnded = true;
                    Forget();
                    emitter.Emit(() => Ended, Result = new MatchResult(record));
                    break;
            }
        }

        void IOccupant.OnSnapshot(SnapshotHeader header, ReadOnlySpan<byte> view)
        {
            var isFirst = decoder.NewestId == 0;
            if (!decoder.Decode(view, header.IsWhole)) return;
            // A turn-based room repeats its snapshot only to show that it is alive.
            var isRepeat = isTurnBased && !isFirst && header.Tick == Tick;
            if (!isFirst && !isTurnBased) AllowSnapshotGap(Math.Max(2, quietSteps ?? header.Tick - Tick));
            Tick = header.Tick;
            inputs.OnSnapshot(header);
            // A player confirms snapshots with each input.
            if (IsSpectator || isTurnBased) lossy?.SendLossy(decoder.NewestId, default);
            if (!isRepeat) smoother?.OnSnapshot(quietSteps);
            // Only a snapshot that follows the probe answers it: the host may have died a moment before.
            if (isProbed) parts.Feed.Send(new Json { ["type"] = "heard", ["roomId"] = Id });
            isProbed = false;
            cursor.AckIfDue();
            if (!Joined.IsCompleted)
            {
                Joined.Resolve(this);
                emitter.Release();
            }
            moveTimer.OnSnapshot(isTurnBased ? long.MaxValue : Tick, loop.Now);
            // While the first events are held, one stands for all snapshots, since each would show the last.
            if (!isRepeat && !isSnapshotDue) emitter.InTurn(raiseSnapshot);
            isSnapshotDue |= !isRepeat;
            calls.OnSnapshot(Tick);
        }

        void IOccupant.OnBeat() => cursor.AckIfDue();

        void IOccupant.OnStatus(RoomStatus status)
        {
            if (status == RoomStatus.Connected && !IsSpectator && !isTurnBased) inputs.Pacer.Start();
            // A client that draws goes on through a move, so that the player's own motion does not show it.
            else if (status != RoomStatus.Moving || smoother == null) inputs.Pacer.Stop();
            if (Joined.IsCompleted) emitter.Emit(() => StatusChanged, status);
        }

        void IOccupant.OnClosed(MatchfleetException? error)
        {
            if (error != null) inputs.DiscardPending();
            calls.Close();
            // The connection that replaced this one may share the storage.
            if (error?.Code != "replaced") Forget();
            var outcome = Result == null ? "" : $", with the outcome \"{Result.Outcome}\"";
            Joined.Reject(error ?? new MatchfleetException("room_closed", $"The room closed before play began{outcome}"));
            moveTimer.Finish();
            stopListening?.Invoke();
            emitter.Emit(() => Closed, error);
        }

        private void OnEvent(Json record)
        {
            var seq = (long)record["seq"].Number;
            if (!cursor.Advance(seq)) return;
            emitter.InTurn(() =>
            {
                cursor.Delivered = Math.Min(seq, cursor.Received);
                Save();
            });
            if (record["type"].Text == "reply") calls.OnReply(record);
            else emitter.Emit(() => EventReceived, new RoomEvent(record));
        }

        private void AllowSnapshotGap(long steps) =>
            connection.SnapshotGapMs = Math.Max(1000.0 * steps / Contract.TickRate, isTurnBased ? IdleSnapshotMs : 0);

        /// <summary>A spectator leaves the saved room alone: the player may also have a seat in the room they watch.</summary>
        private void Forget()
        {
            if (!IsSpectator) parts.Session.ForgetRoom(Id);
        }

        private void Save()
        {
            if (IsSpectator || resume == null || Result != null || Status == RoomStatus.Closed) return;
            parts.Session.SaveRoom(new Json
            {
                ["roomId"] = Id,
                ["url"] = resume.Url,
                ["resume"] = resume.Resume,
                ["canSleep"] = CanSleep,
                ["cursor"] = cursor.At(cursor.Delivered),
            });
        }
    }
}
