#include "connection/dialer.h"

#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

constexpr double kSpareUnusedMs = 4000;
// A load balancer can go on choosing a gateway that has died, so a socket that is slow to open is replaced.
constexpr double kQuickOpenMs = 350;
constexpr double kQuickOpenRoundTrips = 5;
constexpr double kQuickOpenGrowth = 1.1;
constexpr int kQuickOpenTries = 16;

}  // namespace

void Dialer::NoteWelcome(const std::string& url) {
  welcomed_at_ = url;
  quick_opens_ = 0;
}

std::shared_ptr<Link> Dialer::Dial(const std::string& url) {
  return std::make_shared<Link>(loop_, url, [this, url] { return PatienceAt(url); });
}

Link& Dialer::OpenSpare(const std::string& url) {
  if (!HasSpareTo(url)) {
    spare_ = Take(url);
    loop_.Timeout(expiry_.Restart(), kSpareUnusedMs, [this] { DiscardSpare(); });
  }
  return *spare_;
}

std::shared_ptr<Link> Dialer::Take(const std::string& url) {
  const std::shared_ptr<Link> usable = HasSpareTo(url) ? std::exchange(spare_, nullptr) : nullptr;
  DiscardSpare();
  return usable ? usable : Dial(url);
}

void Dialer::DiscardSpare() {
  expiry_.Cancel();
  if (spare_) std::exchange(spare_, nullptr)->Close();
}

/// Only the address that has worked can be a balancer's. To replace a socket to a busy host would add to its
/// work.
std::optional<double> Dialer::PatienceAt(const std::string& url) {
  if (url != welcomed_at_ || quick_opens_ >= kQuickOpenTries) return std::nullopt;
  return Max(kQuickOpenMs, kQuickOpenRoundTrips * round_trip_ms_()) *
         std::pow(kQuickOpenGrowth, quick_opens_++);
}

}  // namespace matchfleet::detail
