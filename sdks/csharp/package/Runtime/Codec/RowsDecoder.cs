using System.Collections.Generic;
using System.Linq;
using static Matchfleet.MatchfleetException;

namespace Matchfleet
{
    /// <summary>
    /// Reads the tables, or the lists, of one layout. Each new row takes a bit or more, and each row of the base is
    /// copied at most once, so work and memory are in proportion to the bytes and the base.
    /// </summary>
    internal sealed class RowsDecoder
    {
        private const int MaxEntities = 16_384;
        private const int NewRow = -1;
        private const int FloatExtraWidth = 8;

        private readonly Layout layout;
        private readonly Rows empty;
        /// <summary>For each row at hand, its row in the base, and in a list whether it changes.</summary>
        private readonly List<(int Source, bool IsChanged)> plan = new(64);
        private readonly List<int> kept = new(64);
        /// <summary>For each column, and then 1 for each sequence that has changed in some row.</summary>
        private readonly int[] widths;
        private readonly RowsDecoder?[] lists;
        private readonly ByteBuffer text = new(64);

        public RowsDecoder(Layout layout)
        {
            this.layout = layout;
            empty = new Rows(layout);
            widths = new int[layout.Columns.Length + layout.Sequences.Length];
            lists = layout.Sequences.Select(slot => slot.Items == null ? null : new RowsDecoder(slot.Items)).ToArray();
        }

        public void ReadTable(ref BitReader reader, Rows table, Rows? basis)
        {
            basis ??= empty;
            ReadIds(ref reader, table, basis);
            var anyChanged = reader.ReadFlag();
            if (anyChanged) ReadWidths(ref reader);
            for (var row = 0; row < table.Count; row++)
            {
                ReadRow(ref reader, table, row, basis, plan[row].Source != NewRow && anyChanged && reader.ReadFlag());
            }
        }

        private void ReadIds(ref BitReader reader, Rows table, Rows basis)
        {
            var differs = reader.ReadFlag();
            kept.Clear();
            plan.Clear();
            for (var source = 0; source < basis.Count; source++)
            {
                if (!differs || reader.ReadFlag()) kept.Add(source);
            }
            var added = differs ? reader.ReadGolomb() : 0;
            if (kept.Count + added > MaxEntities) throw Malformed($"view.{layout.Root.Path} has over {MaxEntities} entities");
            reader.ExpectBits(added * (1 + layout.RowBits));
            table.Resize(kept.Count + (int)added);
            var next = 0;
            for (long left = added, id = -1; left >= 0; left--)
            {
                id = left > 0 ? id + reader.ReadGolomb() + 1 : long.MaxValue;
                for (; next < kept.Count && basis.Ids[kept[next]] < id; next++)
                {
                    table.Ids[plan.Count] = basis.Ids[kept[next]];
                    plan.Add((kept[next], false));
                }
                if (left == 0) break;
                if (id > int.MaxValue) throw Malformed($"view.{layout.Root.Path} has an id out of range");
                if (next < kept.Count && basis.Ids[kept[next]] == id) throw Malformed($"view.{layout.Root.Path} has the id {id} twice");
                table.Ids[plan.Count] = (int)id;
                plan.Add((NewRow, false));
            }
        }

        private void ReadList(ref BitReader reader, Slot slot, Rows list, Rows? basis)
        {
            basis ??= empty;
            plan.Clear();
            long source = 0, newBits = 0;
            var anyChanged = false;
            for (var edits = reader.ReadGolomb(); edits > 0; edits--)
            {
                PlanOld(slot, basis, ref source, reader.ReadGolomb(), false);
                source += reader.ReadGolomb();
                var changed = reader.ReadGolomb();
                PlanOld(slot, basis, ref source, changed, true);
                anyChanged |= changed > 0;
                var added = reader.ReadGolomb();
                if (plan.Count + added > slot.MaxLength) throw OutOfRange(slot.Path);
                reader.ExpectBits(newBits += added * layout.RowBits);
                for (; added > 0; added--) plan.Add((NewRow, false));
            }
            PlanOld(slot, basis, ref source, basis.Count - source, false);
            if (plan.Count > slot.MaxLength) throw OutOfRange(slot.Path);
            if (anyChanged) ReadWidths(ref reader);
            list.Resize(plan.Count);
            for (var row = 0; row < list.Count; row++) ReadRow(ref reader, list, row, basis, plan[row].IsChanged);
        }

        private void PlanOld(Slot slot, Rows basis, ref long source, long count, bool isChanged)
        {
            if (source + count > basis.Count) throw OutOfRange(slot.Path);
            for (; count > 0; count--) plan.Add(((int)source++, isChanged));
        }

        private void ReadWidths(ref BitReader reader)
        {
            for (var index = 0; index < widths.Length; index++)
            {
                if (!reader.ReadFlag()) widths[index] = 0;
                else if (index >= layout.Columns.Length) widths[index] = 1;
                else widths[index] = (int)reader.Read(4) + 1 + (layout.Columns[index].IsFloat ? FloatExtraWidth : 0);
            }
        }

        private void ReadRow(ref BitReader reader, Rows rows, int row, Rows basis, bool isChanged)
        {
            var source = plan[row].Source;
            var isNew = source == NewRow;
            if (!isNew) rows.CopyRow(row, basis, source);
            if (!isNew && !isChanged) return;
            var columns = layout.Columns;
            for (var column = 0; column < columns.Length; column++)
            {
                if (!isNew && widths[column] == 0) continue;
                var at = rows.At(row, column);
                var change = isNew ? 0 : reader.Read(widths[column]);
                var isWhole = isNew || change == (1u << widths[column]) - 1;
                var code = isWhole ? reader.Read(columns[column].Bits) : rows.Codes[at] + BitReader.Unzigzag(change);
                if (code < 0 || code > columns[column].MaxCode) throw OutOfRange(columns[column].Path);
                rows.Codes[at] = (uint)code;
                rows.Values[at] = columns[column].ValueOf((uint)code);
            }
            for (var index = 0; index < lists.Length; index++)
            {
                if (!isNew && (widths[columns.Length + index] == 0 || !reader.ReadFlag())) continue;
                var slot = layout.Sequences[index];
                if (lists[index] is { } list) list.ReadList(ref reader, slot, rows.List(row, index), isNew ? null : basis.List(source, index));
                else rows.SetText(row, index, ReadText(ref reader, slot));
            }
        }

        private string ReadText(ref BitReader reader, Slot slot)
        {
            var length = reader.ReadGolomb();
            reader.ExpectBits(length * 8);
            if (length > 4L * slot.MaxLength) throw OutOfRange(slot.Path);
            text.Length = 0;
            var codePoints = 0;
            foreach (ref var next in text.Extend((int)length))
            {
                next = (byte)reader.Read(8);
                if ((next & 0xc0) != 0x80) codePoints++;
            }
            if (codePoints > slot.MaxLength) throw OutOfRange(slot.Path);
            return HostMessage.TextOf(text.Span) ?? throw Malformed($"view.{slot.Path} is not UTF-8");
        }

        private static MatchfleetException OutOfRange(string path) => Malformed($"view.{path} is out of range");
    }
}
