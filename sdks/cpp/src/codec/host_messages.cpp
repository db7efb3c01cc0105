#include "codec/host_messages.h"

#include "codec/bits.h"
#include "codec/contract.h"

namespace matchfleet::detail {
namespace {

enum RecordKind : std::uint32_t { kControl = 1, kWhole, kDelta, kWholeWithReceived, kDeltaWithReceived };

Snapshot ReadSnapshot(std::uint32_t kind, BitReader& fields) {
  Snapshot snapshot;
  snapshot.is_whole = kind == kWhole || kind == kWholeWithReceived;
  snapshot.tick = fields.ReadVarint();
  snapshot.ack = fields.ReadVarint();
  snapshot.depth = fields.ReadVarint();
  snapshot.lost = fields.ReadVarint();
  if (kind > kDelta) snapshot.received = snapshot.ack + Unzigzag(fields.ReadVarint());
  snapshot.view = fields.ReadBytes(fields.BitsLeft() / 8);
  return snapshot;
}

bool IsText(const Json& value) { return value.IsString(); }
bool IsOptionalText(const Json& value) { return value.IsNull() || value.IsString(); }
bool IsWhole(const Json& value) { return value.IsInteger(); }
bool IsCount(const Json& value) { return value.IsInteger() && value.AsInteger() >= 0; }
bool IsOptionalCount(const Json& value) { return value.IsNull() || IsCount(value); }
/// The SDK sends these numbers back, or the next ones, in at most 49 bits.
bool IsSerial(const Json& value) { return IsCount(value) && value.AsNumber() < 0x1p48; }

bool AreCommandTerms(const Json& terms) {
  return terms.IsNull() ||
         (IsSerial(terms["received"]) && IsSerial(terms["nextReply"]) && IsSerial(terms["maxBytes"]) &&
          IsSerial(terms["perSecond"]) && IsSerial(terms["burst"]));
}

bool AreSeats(const Json& seats) {
  const auto& items = seats.Items();
  return seats.IsArray() &&
         std::all_of(items.begin(), items.end(), [](const Json& seat) { return seat.IsObject(); });
}

struct FieldRule {
  const char* type;
  const char* name;
  bool (*holds)(const Json&);
};

constexpr FieldRule kFieldRules[] = {
    {"welcome", "hostId", IsText},
    {"welcome", "seat", IsWhole},
    {"welcome", "team", IsWhole},
    {"welcome", "tick", IsCount},
    {"welcome", "tickRate", IsTickRate},
    {"welcome", "ack", IsSerial},
    {"welcome", "event", IsSerial},
    {"welcome", "timeline", IsCount},
    {"welcome", "resume", IsText},
    {"welcome", "maxQueuedInputs", IsCount},
    {"welcome", "holdSteps", IsOptionalCount},
    {"welcome", "quietSteps", IsOptionalCount},
    {"welcome", "commands", AreCommandTerms},
    {"roster", "seats", AreSeats},
    {"event", "seq", IsSerial},
    {"reply", "seq", IsSerial},
    {"reply", "tick", IsCount},
    {"moving", "url", IsText},
    {"standby", "resume", IsText},
    {"standby", "url", IsOptionalText},
    {"redirect", "url", IsText},
    {"redirect", "token", IsText},
    {"error", "code", IsText},
    {"error", "message", IsText},
};

}  // namespace

Result<std::vector<HostRecord>> ReadHostMessage(std::string_view bytes) {
  std::vector<HostRecord> records;
  BitReader reader(bytes);
  while (reader.BitsLeft() > 0) {
    const std::uint32_t kind = reader.Read(8);
    const std::string_view body = reader.ReadBytes(static_cast<std::uint64_t>(reader.ReadVarint()));
    if (const auto& fault = reader.Fault()) return *fault;
    if (kind == kControl) {
      std::optional<Json> message = Json::Parse(body);
      if (!message) return Malformed("the message is not JSON in UTF-8, within 4 MiB and 128 levels");
      if (!(*message)["type"].IsString()) return Malformed("the message must be an object with a type");
      records.push_back({std::nullopt, std::move(*message)});
    } else if (kind >= kWhole && kind <= kDeltaWithReceived) {
      BitReader fields(body);
      records.push_back({ReadSnapshot(kind, fields), {}});
      if (const auto& fault = fields.Fault()) return *fault;
    }
  }
  return records;
}

Result<> ValidateRecord(const HostRecord& record) {
  if (record.snapshot) return {};
  for (const FieldRule& rule : kFieldRules) {
    if (record.Is(rule.type) && !rule.holds(record.message[rule.name])) {
      return Malformed(std::string(rule.type) + "." + rule.name + " is not valid");
    }
  }
  return {};
}

}  // namespace matchfleet::detail
