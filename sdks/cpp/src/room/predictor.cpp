#include "room/predictor.h"

#include <cmath>
#include <utility>

#include "room/blend.h"

namespace matchfleet::detail {
namespace {

/// In this time a correction shrinks to 1/e of its size.
constexpr double kSmoothingMs = 100;

}  // namespace

void Predictor::Apply(const InputCodes& input) {
  ForEachChange(input, [](const Field&, const std::string&, Json& entity, const Json& changes) {
    entity.Merge(changes);
  });
}

void Predictor::Reconcile(const Json& snapshot, const std::deque<StepInput>& unapplied) {
  const Json before = std::exchange(view_, snapshot);
  for (const StepInput& input : unapplied) Apply(input.codes);
  if (before.IsNull()) return;
  auto old_offsets = std::exchange(offsets_, {});
  const double remaining = std::exchange(remaining_, 1);
  bool was_wrong = false;
  const Mix error_of = [&was_wrong](const Field& field, double value, std::optional<double> expected) {
    const double error = Difference(field, value, expected.value_or(value));
    was_wrong = was_wrong || std::fabs(error) > field.scalar.RoundingAt(value);
    return error;
  };
  const Mix offset_of = [remaining](const Field& field, double error, std::optional<double> old_offset) {
    return Glide(field, error + old_offset.value_or(0) * remaining);
  };
  ForEachChange(current_,
                [&](const Field& collection, const std::string& id, const Json& entity, const Json& changes) {
                  Json& offsets = offsets_[{&collection, id}];
                  for (const std::string& name : changes.Keys()) offsets.Set(name, entity[name]);
                  MixMembers(collection, before[collection.name][id], offsets, error_of);
                  MixMembers(collection, old_offsets[{&collection, id}], offsets, offset_of);
                });
  if (was_wrong) ++corrections_;
}

void Predictor::DrawInto(Json& view, double share, double passed_ms) {
  remaining_ *= std::exp(-passed_ms / kSmoothingMs);
  const Mix with_offset = [this](const Field&, double value, std::optional<double> offset) {
    return value + offset.value_or(0) * remaining_;
  };
  ForEachChange(current_,
                [&](const Field& collection, const std::string& id, const Json& entity, const Json& changes) {
                  Json drawn = entity;
                  Blend(collection, entity, drawn.Merge(changes), share);
                  MixMembers(collection, offsets_[{&collection, id}], drawn, with_offset);
                  if (Json* entities = view.Find(collection.name)) entities->Set(id, std::move(drawn));
                });
}

/// Only entities that the view has: the host alone makes new ones.
void Predictor::ForEachChange(const InputCodes& input, const Visit& visit) {
  const Json all = step_(view_, input);
  for (const Field& field : contract_.view.members) {
    Json* entities = field.kind == Field::Kind::kCollection ? view_.Find(field.name) : nullptr;
    const Json& changes = all[field.name];
    for (std::size_t at = 0; entities && at < changes.Keys().size(); ++at) {
      const std::string& id = changes.Keys()[at];
      if (Json* entity = entities->Find(id)) visit(field, id, *entity, changes.Items()[at]);
    }
  }
}

}  // namespace matchfleet::detail
