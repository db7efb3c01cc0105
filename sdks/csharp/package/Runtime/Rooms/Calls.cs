using System;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>Numbers a player's commands, keeps each until it is answered, and settles them in order.</summary>
    internal sealed class Calls
    {
        private readonly Loop loop;
        private readonly Action<long, byte[]> send;
        /// <summary>Numbered up to lastSeq.</summary>
        private readonly List<Command> open = new();
        private Json terms = Json.Null;
        private long lastSeq;
        /// <summary>Of the last snapshot since the welcome.</summary>
        private long tick;
        /// <summary>How many commands the player was short of a full burst at that time.</summary>
        private double spent, spentAt;
        private bool isClosed;

        /// <summary>A send need not deliver: all that the room lacks is sent again after each welcome.</summary>
        public Calls(Loop loop, Action<long, byte[]> send) => (this.loop, this.send) = (loop, send);

        public async Promise<Json> Call(string name, Json? args)
        {
            var body = Encode(name, args);
            var command = new Command(++lastSeq, body);
            open.Add(command);
            send(command.Seq, body);
            return await command.Reply;
        }

        public void OnWelcome(Json welcome)
        {
            terms = welcome["commands"];
            tick = 0;
            var received = terms.IsNull ? long.MaxValue : (long)terms["received"].Number;
            foreach (var command in open)
            {
                // It may rest on the commands that were undone.
                if (received < open[0].Seq - 1) command.Answer = (0, Json.Null, Refused("rewound", "The room went back to before an earlier command."));
                else if (command.Seq < terms["nextReply"].Number || received > lastSeq)
                {
                    command.Answer ??= (0, Json.Null, Unanswered("reply_lost", "The room no longer has the reply."));
                }
                else if (welcome["rewound"].Bool) command.Answer = null;
            }
            Settle();
            if (open.TrueForAll(command => command.Answer != null)) lastSeq = (long)terms["received"].Number;
            foreach (var command in open)
            {
                if (command.Seq > received && command.Answer == null) send(command.Seq, command.Body);
            }
        }

        public void OnReply(Json reply)
        {
            var command = open.Find(each => each.Seq == reply["command"].Number && each.Answer == null);
            if (command == null) return;
            command.Answer = ((long)reply["tick"].Number, reply["value"], reply["ok"].Bool ? null : Refused(reply["reason"].Text, reply["message"].Text));
            Settle();
        }

        public void OnSnapshot(long snapshotTick)
        {
            tick = snapshotTick;
            Settle();
        }

        /// <summary>Settles every call, and refuses later ones.</summary>
        public void Close()
        {
            isClosed = true;
            foreach (var command in open) command.Answer = (0, Json.Null, Unanswered("room_closed", "The connection closed before the reply came."));
            Settle();
        }

        private static MatchfleetException Refused(string reason, string message) => new("command_refused", message) { Reason = reason };
        private static MatchfleetException Unanswered(string reason, string message) => new("command_unanswered", message) { Reason = reason };

        /// <summary>Refuses what the host would, since too large or too many messages would close the socket.</summary>
        private byte[] Encode(string name, Json? args)
        {
            if (isClosed) throw Refused("room_closed", "The connection to the room has closed.");
            if (terms.IsNull) throw Refused("unknown_command", "A spectator, or a player on an older host, has no commands.");
            var (maxBytes, perSecond, burst) = (terms["maxBytes"].Number, terms["perSecond"].Number, terms["burst"].Number);
            var body = new Json { ["name"] = name, ["args"] = args }.ToUtf8();
            if (body.Length > maxBytes) throw Refused("command_too_large", $"The command takes {body.Length} bytes; the limit is {maxBytes}.");
            (spent, spentAt) = (Math.Max(0, spent - (loop.Now - spentAt) / 1000 * perSecond), loop.Now);
            if (open.Count >= burst || spent + 1 > burst)
            {
                throw Refused("too_many_commands", $"The limit is {perSecond} commands a second, and {burst} at once.");
            }
            spent++;
            return body;
        }

        private void Settle()
        {
            while (open.Count > 0 && open[0].Answer is var (answeredAt, value, error) && answeredAt <= tick)
            {
                var reply = open[0].Reply;
                open.RemoveAt(0);
                if (error == null) reply.Resolve(value);
                else reply.Reject(error);
            }
        }

        private sealed class Command
        {
            public Command(long seq, byte[] body) => (Seq, Body) = (seq, body);

            public long Seq { get; }
            public byte[] Body { get; }
            public Promise<Json> Reply { get; } = new(null);
            /// <summary>Known, but kept back until a snapshot has reached its tick.</summary>
            public (long Tick, Json Value, MatchfleetException? Error)? Answer { get; set; }
        }
    }
}
