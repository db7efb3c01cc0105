using System;
using System.Linq;
using static Matchfleet.MatchfleetException;

namespace Matchfleet
{
    /// <summary>Decodes a connection's snapshots into views that it reuses. After bad bytes, the last view is intact.</summary>
    internal sealed class ViewDecoder
    {
        /// <summary>On UDP a base is less than this many snapshots old.</summary>
        private const int Window = 32;

        private readonly Contract contract;
        private readonly RowsDecoder[] tables;
        /// <summary>By id, modulo the window. A WebSocket uses only the first.</summary>
        private readonly (long Id, View? View)[] bases = new (long, View?)[Window];
        private View spare;
        private bool isNumbered;

        public ViewDecoder(Contract contract)
        {
            this.contract = contract;
            tables = contract.Tables.Select(layout => new RowsDecoder(layout)).ToArray();
            spare = new View(contract);
            Latest = new View(contract);
        }

        public View Latest { get; private set; }
        /// <summary>Of the latest view since the restart, or 0 if there is none.</summary>
        public long NewestId { get; private set; }

        /// <summary>Call it at each welcome. Views are numbered where they may be lost or reordered.</summary>
        public void Restart(bool numbered)
        {
            (isNumbered, NewestId) = (numbered, 0);
            for (var slot = 0; slot < Window; slot++) bases[slot].Id = 0;
        }

        /// <summary>False for a numbered view that is no news, or whose base is not here. Throws malformed_message.</summary>
        public bool Decode(ReadOnlySpan<byte> bytes, bool isWhole)
        {
            var reader = new BitReader(bytes);
            var id = isNumbered ? reader.ReadVarint() : NewestId + 1;
            var age = isNumbered ? reader.Read(8) : isWhole ? 0 : 1L;
            if (age >= Math.Min(id, Window)) throw Malformed("a snapshot's base is out of range");
            var (baseId, basis) = bases[SlotOf(id - age)];
            if (id <= NewestId || (age > 0 && baseId != id - age)) return false;
            for (var index = 0; index < tables.Length; index++)
            {
                tables[index].ReadTable(ref reader, spare.Tables[index], age > 0 ? basis!.Tables[index] : null);
            }
            if (spare.Tables[0].Count != 1 || spare.Tables[0].Ids[0] != 0) throw Malformed("the view's own fields are missing");
            if (reader.BitsLeft >= 8) throw Malformed("the message has bytes left over");
            (Latest, NewestId) = (spare, id);
            spare = bases[SlotOf(id)].View ?? new View(contract);
            bases[SlotOf(id)] = (id, Latest);
            return true;
        }

        private long SlotOf(long id) => isNumbered ? id % Window : 0;
    }
}
