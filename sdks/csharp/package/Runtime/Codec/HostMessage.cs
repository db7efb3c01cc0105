using System;
using System.Linq;
using System.Text;
using static Matchfleet.MatchfleetException;

namespace Matchfleet
{
    internal struct SnapshotHeader
    {
        public bool IsWhole;
        public long Tick, Ack, Depth, Lost;
        public long? Received;
    }

    /// <summary>Steps through the records of one binary message from a host. It throws malformed_message.</summary>
    internal ref struct HostMessage
    {
        private const int ControlKind = 1, Whole = 2, Delta = 3, WholeWithReceived = 4, DeltaWithReceived = 5;

        private static readonly UTF8Encoding Utf8 = new(false, throwOnInvalidBytes: true);
        private static readonly string[] CommandTerms = { "received", "nextReply", "maxBytes", "perSecond", "burst" };

        private BitReader reader;

        public HostMessage(ReadOnlySpan<byte> bytes) : this() => reader = new BitReader(bytes);

        /// <summary>The present record, or null if that is a snapshot.</summary>
        public Json? Control { get; private set; }
        public SnapshotHeader Header { get; private set; }
        public ReadOnlySpan<byte> View { get; private set; }

        /// <summary>Skips records of an unknown kind.</summary>
        public bool MoveNext()
        {
            while (reader.BitsLeft > 0)
            {
                var kind = reader.Read(8);
                var body = reader.ReadBytes(reader.ReadVarint());
                if (kind is < ControlKind or > DeltaWithReceived) continue;
                Control = kind == ControlKind ? ReadControl(body) : null;
                if (Control != null) return true;
                var fields = new BitReader(body);
                var header = new SnapshotHeader
                {
                    IsWhole = kind is Whole or WholeWithReceived,
                    Tick = fields.ReadVarint(),
                    Ack = fields.ReadVarint(),
                    Depth = fields.ReadVarint(),
                    Lost = fields.ReadVarint(),
                };
                if (kind > Delta) header.Received = header.Ack + BitReader.Unzigzag(fields.ReadVarint());
                Header = header;
                View = fields.ReadRest();
                return true;
            }
            return false;
        }

        /// <summary>Null for bytes that are not UTF-8.</summary>
        public static string? TextOf(ReadOnlySpan<byte> bytes)
        {
            try
            {
                return bytes.IsEmpty ? "" : Utf8.GetString(bytes);
            }
            catch (DecoderFallbackException)
            {
                return null;
            }
        }

        /// <summary>Checks the fields that the SDK computes with. A type that this build does not know passes.</summary>
        public static void Check(Json record)
        {
            void Require(Func<Json, bool> isValid, params string[] names)
            {
                var wrong = names.FirstOrDefault(name => !isValid(record[name]));
                if (wrong != null) throw Malformed($"{record["type"].Text}.{wrong} is not valid");
            }
            switch (record["type"].Text)
            {
                case "welcome":
                    Require(IsText, "hostId", "resume");
                    Require(value => value.IsWhole, "seat", "team");
                    Require(IsCount, "tick", "timeline", "maxQueuedInputs");
                    Require(Contract.IsTickRate, "tickRate");
                    Require(IsSerial, "ack", "event");
                    Require(value => value.IsNull || IsCount(value), "holdSteps", "quietSteps");
                    Require(terms => terms.IsNull || CommandTerms.All(key => IsSerial(terms[key])), "commands");
                    break;
                case "roster":
                    Require(seats => seats.Kind == JsonKind.List && seats.Items.All(seat => seat.Kind == JsonKind.Map), "seats");
                    break;
                case "event": Require(IsSerial, "seq"); break;
                case "reply": Require(IsSerial, "seq", "tick"); break;
                case "moving": Require(IsText, "url"); break;
                case "standby":
                    Require(IsText, "resume");
                    Require(url => url.IsNull || IsText(url), "url");
                    break;
                case "redirect": Require(IsText, "url", "token"); break;
                case "error": Require(IsText, "code", "message"); break;
            }
        }

        private static Json ReadControl(ReadOnlySpan<byte> body)
        {
            var record = Json.ParseOrNull(TextOf(body));
            return IsText(record["type"]) ? record : throw Malformed("the message must be a JSON object with a type, in UTF-8");
        }

        private static bool IsText(Json value) => value.Kind == JsonKind.Text;
        private static bool IsCount(Json value) => value.IsWhole && value.Number >= 0;
        /// <summary>The SDK sends these numbers back, or the next ones, in at most 49 bits.</summary>
        private static bool IsSerial(Json value) => IsCount(value) && value.Number < 1L << 48;
    }
}
