#pragma once

#include "api/session.h"
#include "core/numbers.h"

namespace matchfleet::detail {

/// How far a client is in a room's events and replies, which share one numbering, and when to tell the host.
class EventCursor {
 public:
  void OnWelcome(const Json& welcome, double now_ms) {
    const std::int64_t timeline = welcome["timeline"].AsInteger();
    const bool goes_on = received && received->timeline == timeline && !welcome["rewound"].AsBool();
    heard = delivered = Max(goes_on ? received->event : 0, welcome["event"].AsInteger());
    received = {delivered, timeline};
    acked_at_ms_ = now_ms;
  }

  /// Gives false for one that has come before.
  bool Advance(std::int64_t seq) {
    if (!received || seq <= received->event) return false;
    received->event = seq;
    return true;
  }

  void OnInputsSent(double now_ms) { inputs_sent_at_ms_ = now_ms; }

  /// Whether to send an ack of `heard` now.
  bool TakeDueAck(double now_ms) {
    const bool has_nothing_to_say = acked_event_ == heard && now_ms - inputs_sent_at_ms_ < kAckAfterMs;
    if (!received || now_ms - acked_at_ms_ < (has_nothing_to_say ? kAckRepeatMs : kAckAfterMs)) return false;
    acked_at_ms_ = now_ms;
    acked_event_ = heard;
    return true;
  }

  std::optional<Cursor> received;
  /// Trails `received` only while the first events wait for their listeners.
  std::int64_t delivered = 0;
  /// The last whose listener has run. The host keeps the later ones for a game that quits before theirs do.
  std::int64_t heard = 0;

 private:
  /// With the connection's beat added, this is still within the second that the hello's `acks` promises.
  static constexpr double kAckAfterMs = 700;
  /// Inputs show that a player is alive, so an ack with no news is repeated only in case a paused room
  /// ignored it.
  static constexpr double kAckRepeatMs = 10000;

  double acked_at_ms_ = 0;
  double inputs_sent_at_ms_ = 0;
  std::int64_t acked_event_ = 0;
};

}  // namespace matchfleet::detail
