using System.Collections.Generic;
using System.Linq;

namespace Matchfleet
{
    /// <summary>Where one field's value lies in a row.</summary>
    internal sealed class Slot
    {
        public string Name = "", Path = "", Kind = "";
        /// <summary>Its sequence for a text or a list. Otherwise its column, which for an optional says if it is present.</summary>
        public int Index;
        public int MaxLength;
        /// <summary>Of a list.</summary>
        public Layout? Items;
        /// <summary>An object's fields, or an optional's one.</summary>
        public Slot[] Members = System.Array.Empty<Slot>();
    }

    /// <summary>
    /// Flattens an entity, or a list's item, into a row: a column for each number, bool, choice and optional at any
    /// depth, and a sequence for each text and list.
    /// </summary>
    internal sealed class Layout
    {
        private readonly List<Scalar> columns = new();
        private readonly List<Slot> sequences = new();

        public Layout(Json field, string path, bool isItem = false)
        {
            Root = Place(field, "", path, -1);
            // Every item takes a bit, or a few bytes could stand for millions of empty objects.
            if (isItem && columns.Count + sequences.Count == 0) Place(new Json { ["kind"] = "int" }, "", path, -1);
            Columns = columns.ToArray();
            Sequences = sequences.ToArray();
            RowBits = Columns.Sum(column => column.Bits) + Sequences.Length;
        }

        public Slot Root { get; }
        public Scalar[] Columns { get; }
        public Slot[] Sequences { get; }
        /// <summary>The least that a new row takes.</summary>
        public int RowBits { get; }

        private Slot Place(Json field, string name, string path, int presence)
        {
            var slot = new Slot { Name = name, Path = path, Kind = field["kind"].Text, Index = columns.Count };
            switch (slot.Kind)
            {
                case "object":
                    var prefix = path.Length == 0 ? "" : path + ".";
                    slot.Members = field["fields"].Select(each => Place(each.Value, each.Key, prefix + each.Key, presence)).ToArray();
                    break;
                case "optional":
                    columns.Add(new Scalar(path, new Json { ["kind"] = "bool" }));
                    slot.Members = new[] { Place(field["field"], name, path, slot.Index) };
                    break;
                case "text" or "list":
                    (slot.Index, slot.MaxLength) = (sequences.Count, (int)field["maxLength"].Number);
                    if (slot.Kind == "list") slot.Items = new Layout(field["item"], path, isItem: true);
                    sequences.Add(slot);
                    break;
                default:
                    columns.Add(new Scalar(path, field) { Presence = presence });
                    break;
            }
            return slot;
        }
    }
}
