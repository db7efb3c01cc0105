using System;

namespace Matchfleet
{
    /// <summary>A collection's entities in order of id, or a list's items. It allocates only to grow.</summary>
    internal sealed class Rows
    {
        private const int FirstCapacity = 4;

        public int[] Ids = Array.Empty<int>();
        /// <summary>One for each column, row after row. Only the decoder uses them.</summary>
        public uint[] Codes = Array.Empty<uint>();
        public double[] Values = Array.Empty<double>();
        /// <summary>Beside each value: the game's prediction has set it.</summary>
        public bool[] IsPredicted = Array.Empty<bool>();

        /// <summary>One for each text and list, row after row. A list belongs to its place here, and is never shared.</summary>
        private object?[] sequences = Array.Empty<object?>();

        public Rows(Layout layout, bool isWritable = false) => (Layout, IsWritable) = (layout, isWritable);

        public Layout Layout { get; }
        public bool IsWritable { get; }
        public int Count { get; private set; }

        public int At(int row, int column) => row * Layout.Columns.Length + column;

        /// <summary>The row of that id, or else the complement of where it would go.</summary>
        public int Find(int id) => Array.BinarySearch(Ids, 0, Count, id);

        /// <summary>False for a column within an optional that is absent.</summary>
        public bool HasValue(int row, int column) =>
            Layout.Columns[column].Presence is var presence && (presence < 0 || Values[At(row, presence)] != 0);

        public string Text(int row, int index) => (string?)sequences[SequenceAt(row, index)] ?? "";
        public void SetText(int row, int index, string text) => sequences[SequenceAt(row, index)] = text;
        public Rows List(int row, int index) => (Rows)(sequences[SequenceAt(row, index)] ??= new Rows(Layout.Sequences[index].Items!));

        public void Resize(int count)
        {
            Count = count;
            if (count <= Ids.Length) return;
            var capacity = Math.Max(count, Math.Max(FirstCapacity, 2 * Ids.Length));
            Array.Resize(ref Ids, capacity);
            Array.Resize(ref Codes, At(capacity, 0));
            Array.Resize(ref Values, At(capacity, 0));
            if (IsWritable) Array.Resize(ref IsPredicted, At(capacity, 0));
            Array.Resize(ref sequences, SequenceAt(capacity, 0));
        }

        public void CopyFrom(Rows other)
        {
            Resize(other.Count);
            Array.Copy(other.Ids, Ids, Count);
            Array.Clear(IsPredicted, 0, IsPredicted.Length);
            Copy(0, other, 0, Count);
        }

        /// <summary>Leaves the row's id as it is.</summary>
        public void CopyRow(int row, Rows other, int source) => Copy(row, other, source, 1);

        /// <summary>The row of that id, which is made if need be, for the caller to fill.</summary>
        public int Include(int id)
        {
            var row = Find(id);
            if (row >= 0) return row;
            Resize(Count + 1);
            for (var later = Count - 1; later > ~row; later--)
            {
                Ids[later] = Ids[later - 1];
                CopyRow(later, this, later - 1);
            }
            Ids[~row] = id;
            return ~row;
        }

        private int SequenceAt(int row, int index) => row * Layout.Sequences.Length + index;

        private void Copy(int row, Rows other, int source, int count)
        {
            Array.Copy(other.Codes, At(source, 0), Codes, At(row, 0), At(count, 0));
            Array.Copy(other.Values, At(source, 0), Values, At(row, 0), At(count, 0));
            for (var index = 0; index < Layout.Sequences.Length; index++)
            {
                for (var offset = 0; offset < count; offset++)
                {
                    if (Layout.Sequences[index].Items == null) SetText(row + offset, index, other.Text(source + offset, index));
                    else List(row + offset, index).CopyFrom(other.List(source + offset, index));
                }
            }
        }
    }
}
