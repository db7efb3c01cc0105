#pragma once

#include <deque>

#include "codec/host_messages.h"
#include "codec/player_messages.h"
#include "core/loop.h"
#include "matchfleet/room.h"

namespace matchfleet::detail {

/// Numbers one input per step, keeps it until a step has applied it, and paces itself by the host's queue.
/// Where the host holds inputs, it leaves out those that repeat the one before.
class InputSender {
 public:
  struct Listener {
    std::function<void(std::string message)> send;
    std::function<void(const InputCodes&)> on_input;
    /// What the player has last been shown.
    std::function<Moment()> moment;
  };

  InputSender(Loop& loop, const Contract& contract, Listener listener);

  /// What the next input would be.
  const InputCodes& Current() const { return current_; }
  const std::deque<StepInput>& Unapplied() const { return unapplied_; }
  /// The last input that a new host would have to be sent, if any.
  std::optional<std::int64_t> LastUnconfirmedSeq() const;
  /// How far time has gone from the last input to the next, from 0 to 1.
  double Progress() const;
  double RoundTripMs() const { return round_trip_ms_; }
  void Report(RoomStats& stats) const;

  Result<> SetBatch(int count);
  Result<> Set(const Json& controls);
  void OnWelcome(const Json& welcome);
  void OnSnapshot(const Snapshot& snapshot);
  void Start();
  void Stop();
  void DiscardPending();

 private:
  struct TimedInput {
    std::int64_t seq;
    double sent_at_ms;
  };

  std::int64_t Pending() const { return static_cast<std::int64_t>(unapplied_.size()); }
  std::optional<std::int64_t> FirstNeededAbove(std::int64_t seq) const;
  void Judge(std::int64_t depth);
  void JudgeAfresh();
  void Schedule();
  void Step();
  bool MayLeaveOut(const InputCodes& input) const;
  void Flush();

  Loop& loop_;
  const Contract& contract_;
  Listener listener_;
  std::vector<std::size_t> press_slots_;
  InputCodes current_;
  /// What the host takes the next input to be, if it is left out.
  InputCodes held_;
  /// When `current_` was set, if that was since the last input.
  std::optional<Moment> set_at_moment_;
  bool sends_moments_ = false;

  /// Numbered up to `last_seq_`.
  std::deque<StepInput> unapplied_;
  /// The numbers of the inputs that are not left out, until a step has applied them.
  std::deque<std::int64_t> needed_;
  std::int64_t last_seq_ = 0;
  std::int64_t last_needed_seq_ = 0;
  std::int64_t received_seq_ = 0;
  /// Inputs up to this one need no sending.
  std::int64_t delivered_seq_ = 0;
  /// None from a welcome until its first snapshot.
  std::optional<std::int64_t> applied_seq_;
  std::int64_t max_unapplied_ = 0;
  /// How many steps an input may stand for, or 0 if the host wants them all.
  std::int64_t hold_steps_ = 0;
  std::int64_t batch_ = 1;
  std::int64_t steps_since_packet_ = 0;

  Scope stepping_;
  bool is_stepping_ = false;
  double step_ms_ = 1;
  /// The length of the step under way, and when it is over.
  double period_ms_ = 1;
  double due_ms_ = 0;
  double last_input_at_ms_ = 0;

  /// The host's queue was last seen at its target. Until it is, every input is sent, since each measures the
  /// queue.
  bool is_paced_ = false;
  /// Steps by which to fall behind the host, or if negative to get ahead of it.
  double steps_to_shift_ = 0;
  /// Of the snapshots in a row whose queue was too deep.
  std::vector<std::int64_t> deep_depths_;
  /// A shift shows in the host's depth only once this input has reached it.
  std::int64_t judge_from_seq_ = 0;

  std::optional<TimedInput> timed_;
  double round_trip_ms_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t depth_ = 0;
  std::int64_t lost_ = 0;
  std::int64_t lost_at_host_ = 0;
};

}  // namespace matchfleet::detail
