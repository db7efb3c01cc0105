#include "codec/contract.h"

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

constexpr int kContractFormat = 1;
constexpr std::int64_t kMaxFieldLength = 16384;

/// Where a field stands decides which kinds it may have.
enum class Position { kInput, kView, kValue };

Result<> ReadField(const Json& json, Position position, Field& field);

Result<> ReadMembers(const Json& schema, Position position, const std::string& path, Field& parent) {
  if (!schema.IsObject()) return InvalidArgument("The contract's " + path + " must be an object of fields");
  parent.members.resize(schema.Size());
  for (std::size_t at = 0; at < schema.Size(); ++at) {
    Field& member = parent.members[at];
    member.name = schema.Keys()[at];
    member.path = path + "." + member.name;
    if (Result<> read = ReadField(schema.Items()[at], position, member); !read) return read;
  }
  return {};
}

Result<> ReadInner(const Json& json, const std::string& path, Field& parent) {
  Field& inner = parent.members.emplace_back();
  inner.path = path;
  return ReadField(json, Position::kValue, inner);
}

Result<> ReadField(const Json& json, Position position, Field& field) {
  const std::string& kind = json["kind"].AsString();
  const bool is_input = position == Position::kInput;
  const std::int64_t length = json["maxLength"].AsInteger();
  if (auto scalar = Scalar::From(json); scalar && kind != (is_input ? "float" : "press")) {
    field.scalar = std::move(*scalar);
    field.period = json["period"].AsNumber();
    field.snap_above = json["snapAbove"].AsNumber();
    return {};
  }
  if (kind == "collection" && position == Position::kView) {
    field.kind = Field::Kind::kCollection;
    return ReadMembers(json["fields"], Position::kValue, field.path + "[]", field);
  }
  if (kind == "object" && !is_input) {
    field.kind = Field::Kind::kObject;
    return ReadMembers(json["fields"], Position::kValue, field.path, field);
  }
  if (kind == "optional" && !is_input) {
    field.kind = Field::Kind::kOptional;
    return ReadInner(json["field"], field.path, field);
  }
  if ((kind == "text" || kind == "list") && !is_input && length >= 1 && length <= kMaxFieldLength) {
    field.kind = kind == "text" ? Field::Kind::kText : Field::Kind::kList;
    field.max_length = static_cast<std::size_t>(length);
    return kind == "text" ? Result<>() : ReadInner(json["item"], field.path + "[]", field);
  }
  return InvalidArgument("The contract's " + field.path + " is not a valid field");
}

void AddColumn(const Field& field, Layout& row) {
  row.columns.push_back(&field);
  row.row_bits += field.scalar.Bits();
}

void Place(Field& field, Layout& row, const Field& filler) {
  using Kind = Field::Kind;
  if (field.kind == Kind::kScalar || field.kind == Kind::kOptional) {
    field.slot = row.columns.size();
    AddColumn(field, row);
  } else if (field.kind == Kind::kText || field.kind == Kind::kList) {
    field.slot = row.sequences.size();
    row.sequences.push_back(&field);
    ++row.row_bits;
  }
  const bool has_own_rows = field.kind == Kind::kList || field.kind == Kind::kCollection;
  for (Field& member : field.members) Place(member, has_own_rows ? field.layout : row, filler);
  if (field.kind == Kind::kList && field.layout.row_bits == 0) AddColumn(filler, field.layout);
}

}  // namespace

Result<std::shared_ptr<const Contract>> Contract::Parse(std::string_view text) {
  const Json json = Json::Parse(text).value_or(Json());
  if (json["format"].AsInteger() != kContractFormat || !json["viewVersion"].IsString() ||
      !IsTickRate(json["tickRate"])) {
    return InvalidArgument("The contract must be what `matchfleet contract export` prints, in format 1");
  }
  if (!json["frames"].IsNull()) {
    return InvalidArgument("The game uses frame mode, which only the TypeScript SDK can play");
  }
  const auto contract = std::make_shared<Contract>();
  contract->view_version = json["viewVersion"].AsString();
  contract->tick_rate = json["tickRate"].AsNumber();
  contract->input.kind = contract->view.kind = Field::Kind::kObject;
  contract->view.path = "view";
  Result<> read = ReadMembers(json["input"], Position::kInput, "input", contract->input);
  if (read) read = ReadMembers(json["view"], Position::kView, "view", contract->view);
  if (read.error) return *read.error;
  contract->filler.path = "an empty item";
  contract->filler.scalar =
      Scalar::From(Json::Object({{"kind", "int"}, {"min", 0}, {"max", 0}})).value_or(Scalar());
  Place(contract->view, contract->view.layout, contract->filler);
  return std::shared_ptr<const Contract>(contract);
}

}  // namespace matchfleet::detail
