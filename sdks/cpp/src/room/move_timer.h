#pragma once

#include "core/numbers.h"
#include "matchfleet/room.h"

namespace matchfleet::detail {

/// Measures a move's pause, from the next host's welcome until that host has stepped.
class MoveTimer {
 public:
  explicit MoveTimer(std::function<void(const RoomMove&)> report) : report_(std::move(report)) {}

  void Begin(const std::string& from, const std::string& to, std::int64_t tick) {
    Finish();
    move_ = {from, to, 0};
    tick_ = tick;
  }

  void OnSnapshot(std::int64_t tick, bool is_turn_based, double now_ms) {
    if (move_) move_->pause_ms = Max(move_->pause_ms, now_ms - snapshot_at_ms_.value_or(now_ms));
    snapshot_at_ms_ = now_ms;
    if (is_turn_based || tick > tick_) Finish();
  }

  void Finish() {
    if (move_) report_(*move_);
    move_.reset();
  }

 private:
  std::function<void(const RoomMove&)> report_;
  std::optional<RoomMove> move_;
  std::int64_t tick_ = 0;
  std::optional<double> snapshot_at_ms_;
};

}  // namespace matchfleet::detail
