#include "room/blend.h"

#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

bool IsLowerId(const std::string& first, const std::string& second) {
  return first.size() != second.size() ? first.size() < second.size() : first < second;
}

/// Both collections are in ascending order of id.
void MixEntities(const Field& field, const Json& from, Json& to, const Mix& mix) {
  const Json none;
  const std::vector<std::string>& ids = from.Keys();
  std::size_t before = 0;
  for (std::size_t at = 0; at < to.Keys().size(); ++at) {
    while (before < ids.size() && IsLowerId(ids[before], to.Keys()[at])) ++before;
    const bool was_there = before < ids.size() && ids[before] == to.Keys()[at];
    MixMembers(field, was_there ? from.Items()[before] : none, to.At(at), mix);
  }
}

void MixValue(const Field& field, const Json& from, Json& to, const Mix& mix) {
  switch (field.kind) {
    case Field::Kind::kScalar:
      if (field.scalar.Glides() && to.IsNumber()) {
        to = mix(field, to.AsNumber(), from.IsNumber() ? std::optional(from.AsNumber()) : std::nullopt);
      }
      return;
    case Field::Kind::kOptional:
      return MixValue(field.members[0], from, to, mix);
    case Field::Kind::kObject:
      return MixMembers(field, from, to, mix);
    case Field::Kind::kCollection:
      return MixEntities(field, from, to, mix);
    case Field::Kind::kList: {
      const Json none;
      for (std::size_t at = 0; at < to.Size(); ++at) {
        MixValue(field.members[0], from.Size() == to.Size() ? from.Items()[at] : none, to.At(at), mix);
      }
      return;
    }
    case Field::Kind::kText:
      return;
  }
}

}  // namespace

double Difference(const Field& field, double from, double to) {
  const double change = to - from;
  return field.period > 0 ? change - field.period * RoundHalfUp(change / field.period) : change;
}

double Glide(const Field& field, double change) {
  return field.snap_above > 0 && std::fabs(change) > field.snap_above ? 0 : change;
}

void MixMembers(const Field& parent, const Json& from, Json& to, const Mix& mix) {
  for (const Field& member : parent.members) {
    if (Json* value = to.Find(member.name)) MixValue(member, from[member.name], *value, mix);
  }
}

void Blend(const Field& parent, const Json& from, Json& to, double share) {
  MixMembers(parent, from, to, [share](const Field& field, double end, std::optional<double> start) {
    return end - Glide(field, Difference(field, start.value_or(end), end)) * (1 - share);
  });
}

}  // namespace matchfleet::detail
