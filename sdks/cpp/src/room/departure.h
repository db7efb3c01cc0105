#pragma once

#include "connection/connection.h"

namespace matchfleet::detail {

/// Gives up a seat. The host is told first, so that the last inputs count. Its closing of the socket proves
/// nothing: the room may have been saved for a move, or be restored, from before the leave. Only the control
/// plane's record outlasts both.
class Departure {
 public:
  Departure(Api& api, Connection& connection, const SeatClaim& claim)
      : api_(api), connection_(connection), claim_(claim) {}

  bool HasBegun() const { return is_under_way_ || outcome_.has_value(); }
  bool IsUnderWay() const { return is_under_way_; }
  /// Of the last try.
  Result<> Outcome() const { return outcome_.value_or(Result<>()); }

  /// Does nothing while it is under way, or once it has succeeded. Its owner must live until it is over.
  void Begin();
  /// Tells the control plane of a leave that only the host has confirmed. Its owner must live until `done`.
  void Confirm(const Done<>& done);

 private:
  void Release(const Done<>& done);
  void Finish(Result<> outcome);

  Api& api_;
  Connection& connection_;
  const SeatClaim& claim_;
  bool is_under_way_ = false;
  std::optional<Result<>> outcome_;
  /// It has succeeded on the host's word alone, which a crash of that host takes back.
  bool is_unconfirmed_ = false;
};

}  // namespace matchfleet::detail
