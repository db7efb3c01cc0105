using System;
using System.Collections;
using System.Collections.Generic;

namespace Matchfleet
{
    /// <summary>A collection in a view, in order of id. Neither a lookup nor foreach allocates.</summary>
    public readonly struct EntityMap<T> : IEnumerable<KeyValuePair<int, T>>
    {
        private readonly Rows rows;
        private readonly Func<Row, T> read;

        internal EntityMap(Rows rows, Func<Row, T> read) => (this.rows, this.read) = (rows, read);

        public int Count => rows.Count;

        public T this[int id] => TryGet(id, out var entity) ? entity : throw new KeyNotFoundException($"No entity has the id {id}.");

        public bool Contains(int id) => rows.Find(id) >= 0;

        public bool TryGet(int id, out T entity)
        {
            var row = rows.Find(id);
            entity = row >= 0 ? read(new Row(rows, row)) : default!;
            return row >= 0;
        }

        public Enumerator GetEnumerator() => new(this);
        IEnumerator<KeyValuePair<int, T>> IEnumerable<KeyValuePair<int, T>>.GetEnumerator() => GetEnumerator();
        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        public struct Enumerator : IEnumerator<KeyValuePair<int, T>>
        {
            private readonly EntityMap<T> map;
            private int row;

            internal Enumerator(EntityMap<T> map) => (this.map, row) = (map, -1);

            public KeyValuePair<int, T> Current => new(map.rows.Ids[row], map.read(new Row(map.rows, row)));
            object IEnumerator.Current => Current;

            public bool MoveNext() => ++row < map.Count;
            public void Reset() => row = -1;
            public void Dispose() { }
        }
    }
}
