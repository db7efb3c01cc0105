#pragma once

#include "core/loop.h"
#include "matchfleet/json.h"

namespace matchfleet::detail {

inline constexpr double kRequestTimeoutMs = 5000;

/// Sends copies of a request that has no answer yet, since a load balancer goes on choosing a dead replica
/// for a while. No copy ends or outlives the first request, so a slow replica has as long as it would have
/// had.
class Hedge {
 public:
  using Sender = std::function<void(const Signal&, Done<Json>)>;

  explicit Hedge(Loop& loop) : loop_(loop) {}

  void Run(const Signal& signal, Sender send, const Error& timed_out, Done<Json> done);

 private:
  struct Race;

  void SendCopy(const std::shared_ptr<Race>& race);
  void Finish(Race& race, Result<Json> result, bool is_missed);

  Loop& loop_;
  int misses_ = 0;
  double last_call_at_ms_ = 0;
};

}  // namespace matchfleet::detail
