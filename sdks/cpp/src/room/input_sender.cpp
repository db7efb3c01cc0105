#include "room/input_sender.h"

#include "core/errors.h"
#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

/// A queue this deep absorbs jitter; anything deeper is only delay.
constexpr std::int64_t kTargetDepth = 2;
constexpr std::size_t kSnapshotsToJudge = 3;
/// The shares by which a step may be lengthened or shortened. Small, since the player's own motion shows
/// them.
constexpr double kMaxStretch = 0.25;
constexpr double kMaxSqueeze = 0.05;
constexpr int kMaxBatch = 8;
/// Keeps a sum of a host's figures from overflowing.
constexpr std::int64_t kMaxLost = std::int64_t{1} << 53U;

}  // namespace

InputSender::InputSender(Loop& loop, const Contract& contract, Listener listener)
    : loop_(loop),
      contract_(contract),
      listener_(std::move(listener)),
      current_(NeutralInput(contract)),
      held_(current_) {
  for (std::size_t slot = 0; slot < current_.size(); ++slot) {
    if (contract.input.members[slot].scalar.IsPress()) press_slots_.push_back(slot);
  }
}

std::optional<std::int64_t> InputSender::LastUnconfirmedSeq() const {
  return needed_.empty() ? std::nullopt : std::optional(needed_.back());
}

double InputSender::Progress() const {
  return std::clamp((loop_.Now() - last_input_at_ms_) / period_ms_, 0.0, 1.0);
}

void InputSender::Report(RoomStats& stats) const {
  stats.inputs_sent = sent_;
  stats.inputs_pending = Pending();
  stats.inputs_lost = lost_;
  stats.round_trip_ms = round_trip_ms_;
  stats.queue_depth = depth_;
}

Result<> InputSender::SetBatch(int count) {
  if (count < 1 || count > kMaxBatch)
    return InvalidArgument("A batch is 1 to 8 inputs, not " + std::to_string(count));
  batch_ = count;
  return {};
}

Result<> InputSender::Set(const Json& controls) {
  Result<InputCodes> next = WithControls(contract_, current_, controls);
  if (next.error) return *next.error;
  bool was_pressed = false;
  for (const std::size_t slot : press_slots_) {
    was_pressed = was_pressed || current_[slot] != 0;
    next.value[slot] |= current_[slot];
  }
  // A press is judged by what the player saw on pressing, whatever is set after it.
  if (!was_pressed) set_at_moment_ = listener_.moment();
  current_ = std::move(next.value);
  return {};
}

void InputSender::OnWelcome(const Json& welcome) {
  const std::int64_t ack = welcome["ack"].AsInteger();
  const std::int64_t hold_steps = welcome["holdSteps"].AsInteger();
  const bool is_rewound = welcome["rewound"].AsBool();
  sends_moments_ = welcome["moments"].AsBool();
  if (is_rewound) DiscardPending();
  const std::int64_t missing = std::clamp<std::int64_t>(last_seq_ - ack, 0, Pending());
  if (ack > last_seq_) unapplied_.clear();
  // A host that goes on holding has counted the inputs that were left out. Any other needs them all, with no
  // gap.
  if (is_rewound || hold_steps == 0 || hold_steps_ == 0 || ack > last_seq_) {
    last_seq_ = last_needed_seq_ = ack + missing;
    needed_.clear();
    for (std::int64_t seq = ack + 1; seq <= last_seq_; ++seq) needed_.push_back(seq);
  }
  hold_steps_ = hold_steps;
  delivered_seq_ = received_seq_ = ack;
  Flush();
  applied_seq_.reset();
  timed_.reset();
  max_unapplied_ = welcome["maxQueuedInputs"].AsInteger();
  step_ms_ = 1000 / welcome["tickRate"].AsNumber();
  JudgeAfresh();
}

void InputSender::OnSnapshot(const Snapshot& snapshot) {
  const std::int64_t queued = snapshot.ack + snapshot.depth;
  const std::int64_t received = snapshot.received.value_or(queued);
  const bool is_fresh = hold_steps_ == 0 || received > received_seq_;
  received_seq_ = received;
  // The host cannot know that an input which has yet to reach it was not left out, or that one has yet to
  // be made.
  const std::int64_t applied = Min(snapshot.ack, FirstNeededAbove(received).value_or(last_seq_ + 1) - 1);
  applied_seq_ = applied;
  while (!needed_.empty() && needed_.front() <= applied) needed_.pop_front();
  while (!unapplied_.empty() && Pending() > last_seq_ - applied) unapplied_.pop_front();
  // The host's count falls when its room is rewound; what was lost before stays lost.
  lost_ = Min(kMaxLost, lost_ + Max<std::int64_t>(0, snapshot.lost - lost_at_host_));
  lost_at_host_ = snapshot.lost;

  depth_ = snapshot.depth;
  delivered_seq_ = Max(delivered_seq_, received);
  if (timed_ && received >= timed_->seq) {
    // Subtract the wait for this snapshot: the steps that the host has run since that input came.
    const double sample_ms =
        loop_.Now() - timed_->sent_at_ms - static_cast<double>(queued - timed_->seq) * step_ms_;
    round_trip_ms_ += (Max(0.0, sample_ms) - round_trip_ms_) / (round_trip_ms_ > 0 ? 4 : 1);
    timed_.reset();
  }
  if (is_fresh && received >= judge_from_seq_ && steps_to_shift_ == 0) Judge(snapshot.depth);
  if (snapshot.ack >= last_seq_) is_paced_ = false;
}

void InputSender::Start() {
  if (std::exchange(is_stepping_, true)) return;
  stepping_.Restart();
  due_ms_ = loop_.Now();
  Schedule();
}

void InputSender::Stop() {
  is_stepping_ = false;
  stepping_.Cancel();
}

void InputSender::DiscardPending() {
  lost_ += Pending();
  unapplied_.clear();
  needed_.clear();
}

std::optional<std::int64_t> InputSender::FirstNeededAbove(std::int64_t seq) const {
  const auto found = std::upper_bound(needed_.begin(), needed_.end(), seq);
  return found == needed_.end() ? std::nullopt : std::optional(*found);
}

void InputSender::Judge(std::int64_t depth) {
  // A host that holds reports the depth for the last input of a batch, which never falls as far as the queue
  // does.
  const std::int64_t least = hold_steps_ > 0 ? batch_ : 1;
  is_paced_ = depth >= least && depth < kTargetDepth + batch_;
  if (depth < least) {
    // An empty queue is one late packet away from a step that has to guess.
    steps_to_shift_ = -0.5;
  } else if (!is_paced_) {
    deep_depths_.push_back(depth);
    if (deep_depths_.size() < kSnapshotsToJudge) return;
    steps_to_shift_ =
        static_cast<double>(*std::min_element(deep_depths_.begin(), deep_depths_.end()) - batch_);
  }
  deep_depths_.clear();
}

/// A gap in sending drains the host's queue, so depths reported until it has passed mislead.
void InputSender::JudgeAfresh() {
  steps_to_shift_ = 0;
  is_paced_ = false;
  judge_from_seq_ = last_seq_ + 1;
  deep_depths_.clear();
}

void InputSender::Schedule() {
  const double shift = std::clamp(steps_to_shift_, -kMaxSqueeze, kMaxStretch);
  steps_to_shift_ -= shift;
  if (shift != 0) judge_from_seq_ = last_seq_ + 2;
  period_ms_ = step_ms_ * (1 + shift);
  // A game that draws less often than the room steps makes several inputs in one poll. Steps missed in a
  // stall are not made up: the host has already run them with the held controls.
  if (const double late_ms = loop_.Now() - due_ms_; late_ms > Max(step_ms_, Loop::kLongestFrameMs)) {
    due_ms_ += step_ms_ * (std::ceil(late_ms / step_ms_) - 1);
    is_paced_ = false;
  }
  due_ms_ += period_ms_;
  loop_.At(stepping_, due_ms_, [this] {
    Schedule();
    Step();
  });
}

void InputSender::Step() {
  if (!applied_seq_) return;
  if (last_seq_ - *applied_seq_ < max_unapplied_) {
    const InputCodes input = current_;
    for (const std::size_t slot : press_slots_) current_[slot] = 0;
    unapplied_.push_back({input, set_at_moment_.value_or(listener_.moment())});
    set_at_moment_.reset();
    ++sent_;
    ++last_seq_;
    if (!MayLeaveOut(input)) needed_.push_back(last_needed_seq_ = last_seq_);
    held_ = current_;
    // When it was due, and not when the poll came, or the player's own motion would show the frames' rhythm.
    last_input_at_ms_ = due_ms_ - period_ms_;
    listener_.on_input(input);
  } else {
    JudgeAfresh();
  }
  if (++steps_since_packet_ >= batch_) Flush();
}

bool InputSender::MayLeaveOut(const InputCodes& input) const {
  const std::int64_t since_needed = last_seq_ - last_needed_seq_;
  const bool joins_batch = since_needed <= steps_since_packet_;
  return is_paced_ && since_needed < hold_steps_ && !joins_batch && input == held_;
}

/// Sends the inputs from the first that is due to the last, with any between that could have been left out.
void InputSender::Flush() {
  steps_since_packet_ = 0;
  const std::int64_t forgotten_seq = last_seq_ - Pending();
  while (const std::optional<std::int64_t> first_seq = FirstNeededAbove(Max(delivered_seq_, forgotten_seq))) {
    const std::int64_t count = Min(last_needed_seq_ + 1 - *first_seq, kMaxInputsPerMessage);
    const auto first = unapplied_.begin() + static_cast<std::ptrdiff_t>(*first_seq - forgotten_seq - 1);
    if (!timed_) timed_ = {last_needed_seq_, loop_.Now()};
    delivered_seq_ = *first_seq + count - 1;
    const std::vector<StepInput> due(first, first + static_cast<std::ptrdiff_t>(count));
    listener_.send(EncodeInputs(contract_, *first_seq, due, sends_moments_));
  }
}

}  // namespace matchfleet::detail
