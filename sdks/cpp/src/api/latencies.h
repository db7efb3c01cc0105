#pragma once

#include "api/api.h"

namespace matchfleet::detail {

/// Measures the round trip to each of the fleet's regions, for tickets that give none of their own.
class Latencies {
 public:
  struct Measurement {
    bool is_done = false;
    /// Null if there is nothing to choose between, or it could not be measured.
    Json by_region;
    std::size_t regions_left = 0;
    Scope pinging;
  };

  Latencies(Loop& loop, Api& api) : loop_(loop), api_(api) {}

  /// A recent one, or one that is under way.
  std::shared_ptr<const Measurement> Measure();

 private:
  void PingAll(const std::shared_ptr<Measurement>& measurement, const Json& regions);
  void Ping(const std::shared_ptr<Measurement>& measurement, const Json& region, int count);

  Loop& loop_;
  Api& api_;
  std::shared_ptr<Measurement> latest_;
  double measured_at_ms_ = 0;
};

}  // namespace matchfleet::detail
