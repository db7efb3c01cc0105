using System;
using System.Collections;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>A list in a view. Neither its indexer nor foreach allocates.</summary>
    public readonly struct ItemList<T> : IReadOnlyList<T>
    {
        private readonly Rows rows;
        private readonly Func<Row, T> read;

        internal ItemList(Rows rows, Func<Row, T> read) => (this.rows, this.read) = (rows, read);

        public int Count => rows.Count;

        public T this[int index] =>
            index >= 0 && index < Count ? read(new Row(rows, index)) : throw new ArgumentOutOfRangeException(nameof(index));

        public Enumerator GetEnumerator() => new(this);
        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();
        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        public struct Enumerator : IEnumerator<T>
        {
            private readonly ItemList<T> list;
            private int index;

            internal Enumerator(ItemList<T> list) => (this.list, index) = (list, -1);

            public T Current => list[index];
            object? IEnumerator.Current => Current;

            public bool MoveNext() => ++index < list.Count;
            public void Reset() => index = -1;
            public void Dispose() { }
        }
    }
}
