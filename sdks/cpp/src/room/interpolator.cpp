#include "room/interpolator.h"

#include <algorithm>

#include "core/numbers.h"
#include "room/blend.h"

namespace matchfleet::detail {
namespace {

constexpr std::size_t kMaxSamples = 32;
/// With this many snapshots waiting, playback runs at twice its speed; with two, 1% fast.
constexpr double kDoubleSpeedBacklog = 20;

}  // namespace

void Interpolator::Add(std::int64_t tick, const Json& view, std::optional<std::int64_t> quiet_steps) {
  if (quiet_steps && !samples_.empty() && samples_.back().tick < tick - *quiet_steps) {
    samples_.erase(samples_.begin(), samples_.end() - 1);
    samples_.back().tick = tick - *quiet_steps;
  }
  // A tick repeats after a move, and goes back when a room is restored.
  while (!samples_.empty() && samples_.back().tick >= tick) samples_.pop_back();
  samples_.push_back({tick, view});
  if (samples_.size() > kMaxSamples) samples_.pop_front();
}

Json Interpolator::Advance(double duration_ms) {
  const double speed = 1 + std::pow(static_cast<double>(samples_.size() - 1) / kDoubleSpeedBacklog, 2);
  tick_ = std::clamp(tick_ + duration_ms / 1000 * contract_.tick_rate * speed,
                     static_cast<double>(samples_.front().tick), static_cast<double>(samples_.back().tick));
  while (samples_.size() > 1 && static_cast<double>(samples_[1].tick) <= tick_) samples_.pop_front();
  const Sample& from = samples_.front();
  const Sample& to = samples_.size() > 1 ? samples_[1] : from;
  const double share =
      (tick_ - static_cast<double>(from.tick)) / Max(1.0, static_cast<double>(to.tick - from.tick));
  moment_ = MomentOf(from.tick, to.tick, share);
  Json view = to.view;
  Blend(contract_.view, from.view, view, share);
  return view;
}

}  // namespace matchfleet::detail
