#pragma once

#include <deque>

#include "codec/player_messages.h"

namespace matchfleet::detail {

/// Plays snapshots back as one smooth motion. It waits whenever it runs out of them and otherwise runs a
/// little fast, so its delay settles at the least that the network allows.
class Interpolator {
 public:
  explicit Interpolator(const Contract& contract) : contract_(contract) {}

  /// With `quiet_steps`, a longer gap means that the view stood still until that many steps ago.
  void Add(std::int64_t tick, const Json& view, std::optional<std::int64_t> quiet_steps);
  /// Needs a snapshot.
  Json Advance(double duration_ms);
  /// Of the view that `Advance` last gave.
  Moment GetMoment() const { return moment_; }

 private:
  struct Sample {
    std::int64_t tick;
    Json view;
  };

  const Contract& contract_;
  std::deque<Sample> samples_;
  double tick_ = 0;
  Moment moment_ = 0;
};

}  // namespace matchfleet::detail
