using System;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>
    /// A player's seat in a match, whichever host runs it. Add listeners before the next poll after you get it, and
    /// they miss nothing.
    /// </summary>
    public sealed partial class Room
    {
        private const int MaxBatch = 8;

        private Action? snapshot;
        /// <summary>Kept, since to ask a delegate for them allocates.</summary>
        private Delegate[] snapshotListeners = Array.Empty<Delegate>();

        /// <summary>Read Tick and View from the room.</summary>
        public event Action? Snapshot
        {
            add => snapshotListeners = (snapshot += value)?.GetInvocationList() ?? Array.Empty<Delegate>();
            remove => snapshotListeners = (snapshot -= value)?.GetInvocationList() ?? Array.Empty<Delegate>();
        }

        public event Action<Roster>? RosterChanged;
        public event Action<Notice>? Noticed;
        /// <summary>The game's events, in order and once.</summary>
        public event Action<RoomEvent>? EventReceived;
        public event Action<RoomStatus>? StatusChanged;
        public event Action<RoomMove>? Moved;
        /// <summary>Snapshots may go on for a few seconds.</summary>
        public event Action<MatchResult>? Ended;
        /// <summary>With null after the end of the match, Disconnect or LeaveAsync.</summary>
        public event Action<MatchfleetException?>? Closed;

        public string Id { get; }
        public Contract Contract => parts.Contract;
        public string HostId { get; private set; } = "";
        /// <summary>A spectator has -1 as seat and team, and its input goes nowhere.</summary>
        public bool IsSpectator { get; private set; }
        public int Seat { get; private set; }
        public int Team { get; private set; }
        public long Tick { get; private set; }
        /// <summary>The last snapshot, which is good until the next one.</summary>
        public View View => decoder.Latest;
        public Roster Roster { get; private set; } = new(Json.Parse("{\"type\":\"roster\",\"phase\":\"waiting\",\"phaseEndsAtTick\":null,\"seats\":[]}"));
        /// <summary>Null before the end.</summary>
        public MatchResult? Result { get; private set; }
        public RoomStatus Status => connection.Status;
        public bool IsOnUdp => lossy != null;
        /// <summary>Without it, SmoothView interpolates the player's own entities like any others.</summary>
        public Prediction? Predict { get; set; }

        public RoomStats Stats => new()
        {
            Moves = moves,
            Disconnects = connection.Disconnects,
            Rewinds = rewinds,
            InputsSent = inputs.Sent,
            InputsPending = inputs.Unapplied.Count,
            InputsLost = inputs.Lost,
            BytesReceived = connection.BytesReceived,
            RoundTripMs = inputs.RoundTripMs,
            QueueDepth = inputs.Depth,
            Corrections = smoother?.Predictor.Corrections ?? 0,
        };

        /// <summary>
        /// The view to draw as of the last poll: the player's own entities predicted, and the rest interpolated. It is good
        /// until the next call.
        /// </summary>
        public View SmoothView()
        {
            if (smoother != null) return smoother.Draw();
            smoother = new Smoother(loop, Contract, this, inputs);
            smoother.OnSnapshot(null);
            return smoother.Draw();
        }

        /// <summary>
        /// Sets all controls, in the order declared: a bool as 0 or 1, and a choice as its index. Numbers are rounded and
        /// clamped. Held controls persist, and a press is kept until it has been sent, once.
        /// </summary>
        public void SetInput(Span<double> controls) => inputs.Set(controls);

        /// <summary>Sets some controls, by name.</summary>
        /// <exception cref="ArgumentException">A field is unknown, or its value is of the wrong type.</exception>
        public void SetInput(Json changes)
        {
            var fields = Contract.Input;
            var controls = new double[fields.Length];
            for (var slot = 0; slot < fields.Length; slot++) controls[slot] = fields[slot].ValueOf(inputs.Current[slot]);
            foreach (var (name, value) in changes)
            {
                var slot = Array.FindIndex(fields, field => field.Path == name);
                if (slot < 0) throw new ArgumentException($"input has no field \"{name}\"");
                controls[slot] = fields[slot].FromJson(value);
            }
            inputs.Set(controls);
        }

        /// <summary>Sends that many inputs per packet, from 1 to 8. Each beyond the first adds up to a step of delay.</summary>
        public void BatchInputs(int count) => inputs.Batch = count is >= 1 and <= MaxBatch
            ? count
            : throw new ArgumentOutOfRangeException(nameof(count), $"A batch is 1 to {MaxBatch} inputs, not {count}");

        /// <summary>Sends a command, and gives its reply once View shows the effect.</summary>
        public Task<Json> CallAsync(string name, Json? args = null) => loop.ToTask(calls.Call(name, args));

        public Task<T> CallAsync<T>(string name, Json? args, Func<Json, T> readReply) => loop.ToTask(calls.Call(name, args), readReply);

        /// <summary>Closes the connection, and keeps the seat as after a drop.</summary>
        public void Disconnect()
        {
            if (Leaving == null) connection.Close(null);
        }

        /// <summary>Gives up the seat for good, and completes when the player can queue again.</summary>
        public Task LeaveAsync() => loop.ToTask(Leave());
    }
}
