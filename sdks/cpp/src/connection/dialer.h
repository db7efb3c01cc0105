#pragma once

#include "connection/link.h"

namespace matchfleet::detail {

/// Opens a connection's links, and keeps one spare: opened before it is needed, and closed if it never is.
class Dialer {
 public:
  Dialer(Loop& loop, std::function<double()> round_trip_ms)
      : loop_(loop), round_trip_ms_(std::move(round_trip_ms)) {}

  void NoteWelcome(const std::string& url);
  std::shared_ptr<Link> Dial(const std::string& url);
  /// Keeps the one that it has, if that leads to `url`.
  Link& OpenSpare(const std::string& url);
  /// The spare if it leads to `url` and is still alive, else a new link.
  std::shared_ptr<Link> Take(const std::string& url);
  void DiscardSpare();

 private:
  bool HasSpareTo(const std::string& url) const {
    return spare_ && spare_->Url() == url && !spare_->IsClosed();
  }
  std::optional<double> PatienceAt(const std::string& url);

  Loop& loop_;
  std::function<double()> round_trip_ms_;
  std::shared_ptr<Link> spare_;
  Scope expiry_;
  std::string welcomed_at_;
  int quick_opens_ = 0;
};

}  // namespace matchfleet::detail
