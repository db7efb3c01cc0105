using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Matchfleet
{
    public enum JsonKind { Null, Bool, Number, Text, List, Map }

    /// <summary>
    /// A JSON value. Unity has no JSON library that works without reflection. Reading never throws: what is
    /// absent is Null, and a value of another kind reads as 0, false or empty.
    /// </summary>
    public sealed class Json : IEnumerable<KeyValuePair<string, Json>>
    {
        public static readonly Json Null = new(JsonKind.Null);

        private readonly double number;
        private readonly string? text;
        private readonly Json[]? items;
        private readonly List<string>? keys;
        private readonly Dictionary<string, Json>? members;

        /// <summary>An empty object, to fill as in <c>new Json { ["card"] = 3 }</c>.</summary>
        public Json() => (Kind, keys, members) = (JsonKind.Map, new(), new());

        private Json(JsonKind kind, double number = 0, string? text = null, Json[]? items = null) =>
            (Kind, this.number, this.text, this.items) = (kind, number, text, items);

        public JsonKind Kind { get; }
        public bool IsNull => Kind == JsonKind.Null;
        public bool Bool => Kind == JsonKind.Bool && number != 0;
        public double Number => Kind == JsonKind.Number ? number : 0;
        public string Text => text ?? "";
        public string? TextOrNull => text;
        public IReadOnlyList<Json> Items => items ?? Array.Empty<Json>();

        internal bool IsWhole => Kind == JsonKind.Number && Math.Floor(number) == number && Math.Abs(number) < 1L << 53;

        /// <summary>An object's member. To set a C# null, rather than Json.Null, is to leave the member out.</summary>
        [System.Diagnostics.CodeAnalysis.AllowNull]
        public Json this[string key]
        {
            get => members != null && members.TryGetValue(key, out var value) ? value : Null;
            set
            {
                if (members == null || keys == null) throw new InvalidOperationException("Only a JSON object has members.");
                if (value == null)
                {
                    if (members.Remove(key)) keys.Remove(key);
                    return;
                }
                if (!members.ContainsKey(key)) keys.Add(key);
                members[key] = value;
            }
        }

        public static implicit operator Json(bool value) => new(JsonKind.Bool, value ? 1 : 0);
        public static implicit operator Json(double value) => new(JsonKind.Number, value);

        [return: System.Diagnostics.CodeAnalysis.NotNullIfNotNull("value")]
        public static implicit operator Json?(string? value) => value == null ? null : new(JsonKind.Text, text: value);

        public static Json List(IEnumerable<Json?> items) =>
            new(JsonKind.List, items: items.Select(item => item ?? Null).ToArray());

        /// <exception cref="FormatException">It is not JSON, or nests more than 512 deep.</exception>
        public static Json Parse(string text) => new JsonReader(text).ReadAll();

        public bool Has(string key) => members != null && members.ContainsKey(key);

        /// <summary>An object's members, in order.</summary>
        public IEnumerator<KeyValuePair<string, Json>> GetEnumerator()
        {
            if (keys == null) yield break;
            foreach (var key in keys) yield return new(key, this[key]);
        }

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        public override string ToString() => JsonWriter.Write(this);

        /// <summary>Null for what is not JSON.</summary>
        internal static Json ParseOrNull(string? text)
        {
            try
            {
                return text == null || text.Length == 0 ? Null : Parse(text);
            }
            catch (FormatException)
            {
                return Null;
            }
        }

        internal static Json? Texts(IEnumerable<string>? texts) => texts == null ? null : List(texts.Select(text => (Json?)text));

        internal byte[] ToUtf8() => Encoding.UTF8.GetBytes(ToString());
    }
}
