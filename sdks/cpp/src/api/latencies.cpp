#include "api/latencies.h"

#include "core/errors.h"
#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

/// The first also pays for the connection, and one may be unlucky.
constexpr int kPingsPerRegion = 3;
/// A region that has not answered by then is left out.
constexpr double kPingsMs = 2000;
constexpr double kMeasurementKeptMs = 300000;

}  // namespace

std::shared_ptr<const Latencies::Measurement> Latencies::Measure() {
  if (latest_ && loop_.Now() - measured_at_ms_ < kMeasurementKeptMs) return latest_;
  latest_ = std::make_shared<Measurement>();
  measured_at_ms_ = loop_.Now();
  api_.CallOnce({}, Request("GET", "/v1/regions").Hedged(),
                [this, measurement = latest_](const Result<Json>& page) {
                  // A control plane from before this route answers `not_found`.
                  if (!page && !FailedWith(page, {"not_found"})) latest_.reset();
                  PingAll(measurement, page.value["items"]);
                });
  return latest_;
}

void Latencies::PingAll(const std::shared_ptr<Measurement>& measurement, const Json& regions) {
  for (const Json& region : regions.Items()) {
    if (regions.Size() < 2 || !region["pingUrl"].IsString()) continue;
    ++measurement->regions_left;
    Ping(measurement, region, 1);
  }
  measurement->is_done = measurement->regions_left == 0;
  loop_.Timeout(measurement->pinging, kPingsMs, [measurement] {
    measurement->pinging.Cancel();
    measurement->is_done = true;
  });
}

void Latencies::Ping(const std::shared_ptr<Measurement>& measurement, const Json& region, int count) {
  const auto on_answer = [this, measurement, region, count, sent_at_ms = loop_.Now()](const Arrival& answer) {
    if (answer.content.status != 0) {
      const std::string& name = region["name"].AsString();
      // By the time of arrival, so that the wait for the next poll does not count.
      const double took_ms = RoundHalfUp(answer.at_ms - sent_at_ms);
      const Json& best = measurement->by_region[name];
      if (best.IsNull() || took_ms < best.AsNumber()) measurement->by_region.Set(name, took_ms);
      if (count < kPingsPerRegion) return Ping(measurement, region, count + 1);
    }
    measurement->is_done = --measurement->regions_left == 0;
  };
  loop_.Fetch(measurement->pinging, {"GET", region["pingUrl"].AsString(), {}, {}}, on_answer);
}

}  // namespace matchfleet::detail
