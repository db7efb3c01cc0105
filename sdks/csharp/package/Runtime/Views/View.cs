using System;
using System.Globalization;
using System.Linq;

namespace Matchfleet
{
    /// <summary>
    /// What the player sees of the game at one moment. The SDK reuses it, so copy out what must last. The generated
    /// code gives it the game's own names and types.
    /// </summary>
    public sealed class View
    {
        internal View(Contract contract, bool isWritable = false)
        {
            Tables = contract.Tables.Select((layout, index) => new Rows(layout, isWritable && index > 0)).ToArray();
            Tables[0].Resize(1);
        }

        /// <summary>The fields outside any collection.</summary>
        public Row Fields => new(Tables[0], 0);

        internal Rows[] Tables { get; }

        /// <summary>The collection at that place, from 0, in the order declared.</summary>
        public EntityMap<T> Collection<T>(int index, Func<Row, T> read) => new(Tables[index + 1], read);

        public EntityMap<Row> Collection(string name)
        {
            for (var index = 1; index < Tables.Length; index++)
            {
                if (Tables[index].Layout.Root.Path == name) return Collection(index - 1, row => row);
            }
            throw new ArgumentException($"The view has no collection \"{name}\".", nameof(name));
        }

        /// <summary>A copy, with each collection as an object keyed by id.</summary>
        public Json ToJson()
        {
            var view = Fields.ToJson();
            foreach (var table in Tables.Skip(1))
            {
                var entities = view[table.Layout.Root.Path] = new Json();
                for (var row = 0; row < table.Count; row++)
                {
                    entities[table.Ids[row].ToString(CultureInfo.InvariantCulture)] = new Row(table, row).ToJson();
                }
            }
            return view;
        }

        internal void CopyFrom(View other)
        {
            for (var index = 0; index < Tables.Length; index++) Tables[index].CopyFrom(other.Tables[index]);
        }
    }
}
