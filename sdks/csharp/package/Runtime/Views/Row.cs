using System;
using System.Linq;

namespace Matchfleet
{
    /// <summary>
    /// An entity, or a list's item, in the columns and sequences that docs/protocol.md describes. A bool is 0 or 1,
    /// and a choice its index.
    /// </summary>
    public readonly struct Row
    {
        private readonly Rows rows;
        private readonly int row;

        internal Row(Rows rows, int row) => (this.rows, this.row) = (rows, row);

        public double Get(int column) => rows.Values[rows.At(row, column)];
        public string Text(int sequence) => rows.Text(row, sequence);
        public ItemList<T> List<T>(int sequence, Func<Row, T> read) => new(rows.List(row, sequence), read);

        /// <summary>Only in a prediction, and only for an entity's fields outside its lists.</summary>
        public void Set(int column, double value)
        {
            if (!rows.IsWritable) throw new InvalidOperationException("Only a prediction can set a field, and only an entity's, outside its lists.");
            rows.Values[rows.At(row, column)] = value;
            rows.IsPredicted[rows.At(row, column)] = true;
        }

        /// <summary>The column of a number, bool or choice that lies directly in this row.</summary>
        public int Column(string name)
        {
            foreach (var slot in rows.Layout.Root.Members)
            {
                if (slot.Name == name && slot.Kind is not ("object" or "optional" or "text" or "list")) return slot.Index;
            }
            throw new ArgumentException($"There is no number, bool or choice \"{name}\" here.", nameof(name));
        }

        public Json ToJson() => Expand(rows.Layout.Root);

        private Json Expand(Slot slot)
        {
            switch (slot.Kind)
            {
                case "object":
                    var members = new Json();
                    foreach (var member in slot.Members) members[member.Name] = Expand(member);
                    return members;
                case "optional": return Get(slot.Index) == 0 ? Json.Null : Expand(slot.Members[0]);
                case "text": return Text(slot.Index);
                case "list": return Json.List(List(slot.Index, item => item).Select(item => item.ToJson()));
                default: return rows.Layout.Columns[slot.Index].ToJson(Get(slot.Index));
            }
        }
    }
}
