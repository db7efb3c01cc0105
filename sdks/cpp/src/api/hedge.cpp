#include "api/hedge.h"

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

constexpr double kCopyGapMs = 1000;
/// Added to the gap for each unanswered call in a row, so that copies cease after about a minute.
constexpr double kWiderGapMs = 350;
/// Longer than any wait between the calls of one search.
constexpr double kForgetMissesMs = 20000;

}  // namespace

struct Hedge::Race {
  explicit Race(const Signal& signal) : requests(signal), copying(Signal(requests)) {}

  Scope requests;
  Scope copying;
  Sender send;
  Done<Json> done;
  int pending = 0;
  std::optional<Error> refusal;
};

void Hedge::Run(const Signal& signal, Sender send, const Error& timed_out, Done<Json> done) {
  if (loop_.Now() - last_call_at_ms_ > kForgetMissesMs) misses_ = 0;
  const auto race = std::make_shared<Race>(signal);
  race->send = std::move(send);
  race->done = std::move(done);
  loop_.Timeout(race->requests, kRequestTimeoutMs,
                [this, race, timed_out] { Finish(*race, race->refusal.value_or(timed_out), true); });
  SendCopy(race);
}

void Hedge::SendCopy(const std::shared_ptr<Race>& race) {
  ++race->pending;
  loop_.Timeout(race->copying, kCopyGapMs + kWiderGapMs * misses_, [this, race] { SendCopy(race); });
  race->send(race->requests, [this, race](Result<Json> reply) {
    if (!FailedWith(reply, {"network", "unavailable", "rate_limited"})) return Finish(*race, reply, false);
    if (reply.error->retry_after_seconds > 0 || reply.error->code == "rate_limited") {
      race->refusal = reply.error;
      race->copying.Cancel();
    }
    if (--race->pending == 0) Finish(*race, race->refusal.value_or(*reply.error), false);
  });
}

void Hedge::Finish(Race& race, Result<Json> result, bool is_missed) {
  race.requests.Cancel();
  misses_ = is_missed ? misses_ + 1 : 0;
  last_call_at_ms_ = loop_.Now();
  race.done(std::move(result));
}

}  // namespace matchfleet::detail
