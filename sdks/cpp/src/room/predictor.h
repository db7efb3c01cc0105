#pragma once

#include <deque>
#include <functional>
#include <map>

#include "codec/player_messages.h"

namespace matchfleet::detail {

/// Runs the player's own entities ahead of the host, and hides the jump when the host disagrees.
class Predictor {
 public:
  /// Gives new values by collection, id and field.
  using Step = std::function<Json(const Json& view, const InputCodes& input)>;

  /// `current` is the controls as they are at any time.
  Predictor(const Contract& contract, const InputCodes& current, Step step)
      : contract_(contract), current_(current), step_(std::move(step)) {}

  std::int64_t Corrections() const { return corrections_; }

  void Apply(const InputCodes& input);
  /// Starts again from a snapshot, and replays the inputs that it does not include.
  void Reconcile(const Json& snapshot, const std::deque<StepInput>& unapplied);
  /// Puts the player's entities into `view`, `share` of the way through the step that comes next.
  void DrawInto(Json& view, double share, double passed_ms);

 private:
  using Visit =
      std::function<void(const Field& collection, const std::string& id, Json& entity, const Json& changes)>;

  void ForEachChange(const InputCodes& input, const Visit& visit);

  const Contract& contract_;
  const InputCodes& current_;
  Step step_;
  /// The last snapshot, with every input since applied to it.
  Json view_;
  /// By collection and id, in the entity's shape: how far from its prediction each number was last put.
  std::map<std::pair<const Field*, std::string>, Json> offsets_;
  /// The share of those offsets that is still drawn.
  double remaining_ = 1;
  std::int64_t corrections_ = 0;
};

}  // namespace matchfleet::detail
