#include "codec/view_decoder.h"

#include "codec/bits.h"
#include "codec/utf8.h"

namespace matchfleet::detail {
namespace {

constexpr std::uint64_t kMaxEntities = 16384;
constexpr std::int64_t kMaxEntityId = 0x7fffffff;

/// Reads one table or list against its base.
class RowsReader {
 public:
  RowsReader(BitReader& reader, const Field& field, const Rows& base)
      : reader_(reader), field_(field), layout_(field.layout), base_(base) {}

  Rows ReadTable() {
    if (!ReadIds()) return {};
    const bool has_changes = reader_.ReadFlag();
    if (has_changes) ReadWidths();
    for (const Origin& origin : origins_) {
      if (!ReadRow(origin.row, origin.row && has_changes && reader_.ReadFlag())) return {};
    }
    return std::move(rows_);
  }

  Rows ReadList(std::uint32_t edits) {
    for (; edits > 0 && !reader_.Fault(); --edits) {
      KeepItems(reader_.ReadGolomb(), false);
      next_item_ += reader_.ReadGolomb();
      KeepItems(reader_.ReadGolomb(), true);
      AddItems(reader_.ReadGolomb());
    }
    if (!reader_.Fault()) KeepItems(base_.count - next_item_, false);
    if (origins_.size() > field_.max_length) OutOfRange(field_);
    if (std::any_of(origins_.begin(), origins_.end(), [](const Origin& item) { return item.is_changed; })) {
      ReadWidths();
    }
    for (const Origin& origin : origins_) {
      if (!ReadRow(origin.row, origin.is_changed)) return {};
    }
    return std::move(rows_);
  }

 private:
  struct Origin {
    /// In the base; none for a new row.
    std::optional<std::size_t> row;
    bool is_changed = false;
  };

  bool OutOfRange(const Field& field) { return reader_.Fail(field.path + " is out of range"); }

  bool ReadIds() {
    const bool differs = reader_.ReadFlag();
    std::vector<std::size_t> kept;
    for (std::size_t row = 0; row < base_.count; ++row) {
      if (!differs || reader_.ReadFlag()) kept.push_back(row);
    }
    const std::uint64_t added = differs ? reader_.ReadGolomb() : 0;
    if (kept.size() + added > kMaxEntities) return reader_.Fail(field_.path + " has over 16384 entities");
    if (!reader_.Expect(added * (1 + layout_.row_bits))) return false;

    auto next = kept.begin();
    const auto keep_below = [&](std::int64_t id) {
      for (; next != kept.end() && base_.ids[*next] < id; ++next) {
        origins_.push_back({*next, false});
        rows_.ids.push_back(base_.ids[*next]);
      }
    };
    std::int64_t id = -1;
    for (std::uint64_t count = 0; count < added; ++count) {
      id += std::int64_t{reader_.ReadGolomb()} + 1;
      if (id > kMaxEntityId) return reader_.Fail(field_.path + " has an id out of range");
      keep_below(id);
      if (next != kept.end() && base_.ids[*next] == id) return reader_.Fail(field_.path + " has an id twice");
      origins_.emplace_back();
      rows_.ids.push_back(static_cast<std::uint32_t>(id));
    }
    keep_below(kMaxEntityId + 1);
    return true;
  }

  void KeepItems(std::uint64_t count, bool is_changed) {
    if (next_item_ + count > base_.count) return void(OutOfRange(field_));
    for (; count > 0; --count) origins_.push_back({static_cast<std::size_t>(next_item_++), is_changed});
  }

  void AddItems(std::uint64_t count) {
    if (origins_.size() + count > field_.max_length) return void(OutOfRange(field_));
    new_bits_ += count * layout_.row_bits;
    if (reader_.Expect(new_bits_)) origins_.resize(origins_.size() + static_cast<std::size_t>(count));
  }

  void ReadWidths() {
    for (const Field* column : layout_.columns) {
      widths_.push_back(reader_.ReadFlag() ? reader_.Read(4) + 1 + column->scalar.ExtraWidth() : 0);
    }
    for (std::size_t at = 0; at < layout_.sequences.size(); ++at) widths_.push_back(reader_.Read(1));
  }

  bool ReadRow(std::optional<std::size_t> source, bool is_changed) {
    const std::size_t columns = layout_.columns.size();
    for (std::size_t at = 0; at < columns; ++at) {
      const Scalar& scalar = layout_.columns[at]->scalar;
      std::int64_t code = source ? base_.codes[*source * columns + at] : reader_.Read(scalar.Bits());
      if (const unsigned width = is_changed ? widths_[at] : 0; width > 0) {
        const std::uint32_t change = reader_.Read(width);
        code = change == (1U << width) - 1 ? reader_.Read(scalar.Bits()) : code + Unzigzag(change);
      }
      if (code < 0 || code > scalar.HighestCode()) return OutOfRange(*layout_.columns[at]);
      rows_.codes.push_back(static_cast<std::uint32_t>(code));
    }
    const std::size_t sequences = layout_.sequences.size();
    for (std::size_t at = 0; at < sequences; ++at) {
      std::shared_ptr<const Sequence> sequence = source ? base_.sequences[*source * sequences + at] : nullptr;
      if (!source || (is_changed && widths_[columns + at] > 0 && reader_.ReadFlag())) {
        const Field& field = *layout_.sequences[at];
        sequence = field.kind == Field::Kind::kText ? ReadText(field) : ReadItems(field, sequence);
      }
      rows_.sequences.push_back(std::move(sequence));
    }
    ++rows_.count;
    return !reader_.Fault();
  }

  std::shared_ptr<const Sequence> ReadText(const Field& field) {
    const std::uint32_t length = reader_.ReadGolomb();
    if (length == 0 || !reader_.Expect(std::uint64_t{length} * 8)) return nullptr;
    auto sequence = std::make_shared<Sequence>();
    sequence->text.resize(length);
    for (char& byte : sequence->text) byte = static_cast<char>(reader_.Read(8));
    const std::optional<std::size_t> points = CountCodePoints(sequence->text);
    if (!points) reader_.Fail(field.path + " is not UTF-8");
    if (points > field.max_length) OutOfRange(field);
    return sequence;
  }

  std::shared_ptr<const Sequence> ReadItems(const Field& field, const std::shared_ptr<const Sequence>& base) {
    const std::uint32_t edits = reader_.ReadGolomb();
    if (edits == 0) return base;
    const Rows none;
    auto sequence = std::make_shared<Sequence>();
    sequence->items = RowsReader(reader_, field, base ? base->items : none).ReadList(edits);
    return sequence;
  }

  BitReader& reader_;
  const Field& field_;
  const Layout& layout_;
  const Rows& base_;
  Rows rows_;
  std::vector<Origin> origins_;
  /// For each column, and then 1 for each sequence that has changed in some row.
  std::vector<unsigned> widths_;
  std::uint64_t next_item_ = 0;
  std::uint64_t new_bits_ = 0;
};

Json ValueAt(const Field& field, const Layout& layout, const Rows& rows, std::size_t row) {
  if (field.kind == Field::Kind::kScalar || field.kind == Field::Kind::kOptional) {
    const std::uint32_t code = rows.codes[row * layout.columns.size() + field.slot];
    if (field.kind == Field::Kind::kScalar) return field.scalar.Decode(code);
    return code != 0 ? ValueAt(field.members[0], layout, rows, row) : Json();
  }
  if (field.kind == Field::Kind::kText || field.kind == Field::Kind::kList) {
    const Sequence* sequence = rows.sequences[row * layout.sequences.size() + field.slot].get();
    if (field.kind == Field::Kind::kText) return sequence ? sequence->text : std::string();
    Json items = Json::Array();
    for (std::size_t item = 0; sequence && item < sequence->items.count; ++item) {
      items.Push(ValueAt(field.members[0], field.layout, sequence->items, item));
    }
    return items;
  }
  Json object = Json::Object();
  for (const Field& member : field.members) object.Append(member.name, ValueAt(member, layout, rows, row));
  return object;
}

}  // namespace

Result<Frame> DecodeSnapshot(const Contract& contract, const Snapshot& snapshot, const Frame& base) {
  if (!snapshot.is_whole && base.empty()) return Malformed("a delta came before any whole snapshot");
  BitReader reader(snapshot.view);
  Frame frame;
  const Rows none;
  const auto read_table = [&](const Field& field) {
    frame.push_back(RowsReader(reader, field, snapshot.is_whole ? none : base[frame.size()]).ReadTable());
  };
  read_table(contract.view);
  if (frame[0].count != 1 || frame[0].ids[0] != 0) reader.Fail("the view's own fields are missing");
  for (const Field& field : contract.view.members) {
    if (field.kind == Field::Kind::kCollection) read_table(field);
  }
  if (reader.BitsLeft() >= 8) reader.Fail("the message has bytes left over");
  if (const auto& fault = reader.Fault()) return *fault;
  return frame;
}

Json ViewOf(const Contract& contract, const Frame& frame) {
  if (frame.empty()) return {};
  Json view = Json::Object();
  std::size_t table = 0;
  for (const Field& field : contract.view.members) {
    if (field.kind != Field::Kind::kCollection) {
      view.Append(field.name, ValueAt(field, contract.view.layout, frame[0], 0));
      continue;
    }
    const Rows& rows = frame[++table];
    Json entities = Json::Object();
    for (std::size_t row = 0; row < rows.count; ++row) {
      entities.Append(std::to_string(rows.ids[row]), ValueAt(field, field.layout, rows, row));
    }
    view.Append(field.name, std::move(entities));
  }
  return view;
}

}  // namespace matchfleet::detail
