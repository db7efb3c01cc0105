using System;
using System.Linq;

namespace Matchfleet
{
    /// <summary>What a client knows of its game: the fields of its input and its view.</summary>
    public sealed class Contract
    {
        private const int Format = 1;

        private Contract(Json json)
        {
            if (json["format"].Number != Format) throw Invalid($"its format must be {Format}, as matchfleet contract export writes it");
            (Name, ViewVersion, TickRate) = (json["name"].Text, json["viewVersion"].Text, (int)json["tickRate"].Number);
            if (json.Has("frames")) throw Invalid($"{Name} is in frame mode, which only the TypeScript SDK can play");
            if (ViewVersion.Length == 0 || !IsTickRate(json["tickRate"])) throw Invalid("it needs a viewVersion, and a tickRate from 1 to 240");
            Input = json["input"].Select(field => new Scalar(field.Key, field.Value)).ToArray();
            var own = new Json();
            foreach (var (name, field) in json["view"].Where(field => !IsCollection(field.Value))) own[name] = field;
            Tables = json["view"].Where(field => IsCollection(field.Value))
                .Select(field => TableOf(field.Value["fields"], field.Key))
                .Prepend(TableOf(own, "")).ToArray();
        }

        public string Name { get; }
        public string ViewVersion { get; }
        public int TickRate { get; }

        internal Scalar[] Input { get; }
        /// <summary>The fields outside any collection, and then each collection.</summary>
        internal Layout[] Tables { get; }

        /// <summary>Reads what <c>matchfleet contract export</c> writes.</summary>
        /// <exception cref="FormatException">It is no contract, or one in frame mode.</exception>
        public static Contract Parse(string json) => new(Json.Parse(json));

        internal static bool IsTickRate(Json value) => value.IsWhole && value.Number is >= 1 and <= 240;
        internal static FormatException Invalid(string complaint) => new($"Invalid contract: {complaint}.");

        private static bool IsCollection(Json field) => field["kind"].Text == "collection";
        private static Layout TableOf(Json fields, string name) => new(new Json { ["kind"] = "object", ["fields"] = fields }, name);
    }
}
