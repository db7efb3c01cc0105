#include "room/client_room.h"

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

constexpr int kNoSeat = -1;
/// How often a turn-based room repeats its snapshot while nothing happens.
constexpr double kIdleSnapshotMs = 500;

}  // namespace

std::shared_ptr<ClientRoom> ClientRoom::Join(std::shared_ptr<Context> context, SeatClaim claim,
                                             const std::optional<Route>& route) {
  auto room = std::make_shared<ClientRoom>(std::move(context), std::move(claim));
  room->KeepWhile(room->open_);
  room->connection_.Connect(route);
  return room;
}

ClientRoom::ClientRoom(std::shared_ptr<Context> context, SeatClaim claim)
    : Lent(std::move(context)),
      loop_(context_->loop),
      contract_(*context_->contract),
      claim_(std::move(claim)),
      connection_(loop_, context_->api, claim_, *this),
      departure_(context_->api, connection_, claim_),
      inputs_(loop_, contract_,
              {[this](std::string message) {
                 cursor_.OnInputsSent(loop_.Now());
                 connection_.Send(std::move(message));
               },
               [this](const InputCodes& input) { smooth_.OnInput(input); },
               [this] { return smooth_.GetMoment(); }}),
      smooth_(contract_, *this, inputs_),
      calls_(loop_, [this](std::string message) { connection_.Send(std::move(message)); }),
      move_timer_([this](const RoomMove& move) { Tell(&Listeners::moved, move); }) {
  const auto& saved = context_->session.GetRoom();
  if (!claim_.is_spectator && saved && saved->room_id == claim_.room_id) cursor_.received = saved->cursor;
}

void ClientRoom::AwaitEntry(const Done<>& done) {
  loop_.When(
      {}, [this] { return entry_.has_value(); }, [this, self = shared_from_this(), done] { done(*entry_); });
}

std::shared_ptr<Room> ClientRoom::Present() {
  std::shared_ptr<Room> lent = Lend();
  const auto release = [this, lent] {
    for (const Action& action : std::exchange(held_, std::nullopt).value_or(std::vector<Action>())) action();
  };
  // In two steps, so as to come after the callback that the caller schedules next, which sets the listeners.
  loop_.Soon({}, [this, release] { loop_.Soon({}, release); });
  return lent;
}

void ClientRoom::InTurn(Action action) {
  if (!held_) return action();
  held_->push_back(std::move(action));
}

RoomStats ClientRoom::GetStats() const {
  RoomStats stats;
  stats.moves = moves_;
  stats.rewinds = rewinds_;
  stats.disconnects = connection_.Disconnects();
  stats.bytes_received = connection_.BytesReceived();
  stats.corrections = smooth_.Corrections();
  inputs_.Report(stats);
  return stats;
}

const Json& ClientRoom::GetView() {
  if (view_.IsNull()) view_ = ViewOf(contract_, frame_);
  return view_;
}

void ClientRoom::Call(const std::string& name, const Json& args, Done<Json> done) {
  calls_.Call(name, args, loop_.Deferred(std::move(done)));
}

void ClientRoom::Disconnect() {
  if (!departure_.HasBegun()) connection_.Close(std::nullopt);
}

void ClientRoom::Abandon() {
  smooth_.predict = nullptr;
  if (!departure_.HasBegun() || loop_.IsShuttingDown()) connection_.Close(std::nullopt);
}

void ClientRoom::Leave(Done<> done) {
  // Such a room is kept, and a game that leaves each match as it ends must not resign from it.
  if (can_sleep_ && result_ && result_->outcome == "failed") {
    Disconnect();
  } else {
    inputs_.Stop();
    departure_.Begin();
  }
  AwaitLeave(loop_.Deferred(std::move(done)));
}

void ClientRoom::AwaitLeave(const Done<>& done) {
  loop_.When(
      {}, [this] { return !departure_.IsUnderWay(); },
      [this, self = shared_from_this(), done] { done(departure_.Outcome()); });
}

void ClientRoom::ConfirmLeave(const Done<>& done) {
  departure_.Confirm([self = shared_from_this(), done](const Result<>& confirmed) { done(confirmed); });
}

std::string ClientRoom::Hello(const Route& route) {
  Json hello = Json::Object({{"type", "hello"},
                             {"viewVersion", contract_.view_version},
                             {"acks", true},
                             {"tick", tick_},
                             {"holds", true}});
  hello.Set(route.token.empty() ? "resume" : "token", route.token.empty() ? route.resume : route.token);
  if (const auto& cursor = cursor_.received) {
    hello.Set("cursor", Json::Object({{"event", cursor->event}, {"timeline", cursor->timeline}}));
  }
  if (const auto last_seq = inputs_.LastUnconfirmedSeq()) hello.Set("lastSeq", *last_seq);
  if (context_->wants_quiet_snapshots) hello.Set("quiet", true);
  return EncodeHello(hello);
}

void ClientRoom::OnWelcome(const Json& welcome, const std::string& url) {
  const std::string from = std::exchange(host_id_, welcome["hostId"].AsString());
  const bool is_rewound = welcome["rewound"].AsBool();
  const Json& quiet_steps = welcome["quietSteps"];
  seat_ = static_cast<int>(welcome["seat"].AsInteger());
  team_ = static_cast<int>(welcome["team"].AsInteger());
  // `dev --replay` answers every way in with a spectator's welcome.
  claim_.is_spectator = claim_.is_spectator || seat_ == kNoSeat;
  is_turn_based_ = welcome["turns"].AsBool();
  quiet_steps_ = quiet_steps.IsNull() ? std::nullopt : std::optional(quiet_steps.AsInteger());
  can_sleep_ = welcome["canSleep"].AsBool();
  claim_.is_found_by_id = claim_.is_found_by_id || can_sleep_;
  if (is_rewound) {
    // A restore also undoes a result that was never stored.
    result_.reset();
    connection_.has_match_ended = false;
  }
  cursor_.OnWelcome(welcome, loop_.Now());
  resume_ = {url, {}, welcome["resume"].AsString()};
  has_base_ = false;
  AllowSnapshotGap(2);
  Save();
  inputs_.OnWelcome(welcome);
  if (is_turn_based_) {
    inputs_.Stop();
  } else if (GetStatus() == ConnectionStatus::kConnected && !claim_.is_spectator) {
    inputs_.Start();
  }
  calls_.OnWelcome(welcome);
  if (!claim_.is_spectator) {
    context_->feed.Listen(this, [this](const Json& message) {
      if (message["type"].AsString() == "probe" && message["roomId"].AsString() == GetId()) is_probed_ = true;
    });
  }
  if (from.empty()) return;
  if (is_rewound) {
    ++rewinds_;
  } else if (from != host_id_) {
    ++moves_;
    move_timer_.Begin(from, host_id_, welcome["tick"].AsInteger());
  }
}

void ClientRoom::OnRecord(const HostRecord& record) {
  if (record.snapshot) {
    OnSnapshot(*record.snapshot);
  } else if (record.Is("event") || record.Is("reply")) {
    OnEvent(record.message);
  } else if (record.Is("roster")) {
    roster_ = Roster::From(record.message);
    Tell(&Listeners::roster, roster_);
  } else if (record.Is("notice")) {
    Tell(&Listeners::notice, Notice::From(record.message));
  } else if (record.Is("ended") && !result_) {
    // A host says it again to a player who arrives after a move.
    result_ = Ended::From(record.message);
    connection_.has_match_ended = true;
    Forget();
    Tell(&Listeners::ended, *result_);
  }
}

void ClientRoom::OnSnapshot(const Snapshot& snapshot) {
  const Frame none;
  Result<Frame> frame = DecodeSnapshot(contract_, snapshot, has_base_ ? frame_ : none);
  if (frame.error) return connection_.Reject(*frame.error);
  frame_ = std::move(frame.value);
  // A turn-based room repeats its snapshot only to show that it is alive.
  const bool is_repeat = is_turn_based_ && has_base_ && snapshot.tick == tick_;
  if (!is_repeat) view_ = {};
  if (has_base_ && !is_turn_based_)
    AllowSnapshotGap(Max<std::int64_t>(2, quiet_steps_.value_or(snapshot.tick - tick_)));
  has_base_ = true;
  tick_ = snapshot.tick;
  inputs_.OnSnapshot(snapshot);
  if (!is_repeat) smooth_.OnSnapshot(quiet_steps_);
  calls_.OnSnapshot(tick_);
  // Only a snapshot that follows the probe answers it: the host may have died a moment before.
  if (std::exchange(is_probed_, false))
    context_->feed.Send(Json::Object({{"type", "heard"}, {"roomId", GetId()}}));
  OnBeat();
  if (!entry_) entry_.emplace();
  move_timer_.OnSnapshot(tick_, is_turn_based_, loop_.Now());
  if (!is_repeat) Tell(&Listeners::snapshot);
}

void ClientRoom::OnEvent(const Json& message) {
  const std::int64_t seq = message["seq"].AsInteger();
  if (!cursor_.Advance(seq)) return;
  InTurn([this, seq] {
    cursor_.delivered = seq;
    Save();
  });
  if (message["type"].AsString() == "reply") {
    calls_.OnReply(message);
  } else {
    Tell(&Listeners::event,
         GameEvent{message["name"].AsString(), message["data"], seq, message["tick"].AsInteger()});
  }
  // A rewind may come in between.
  InTurn([this, seq] { loop_.Soon(open_, [this, seq] { cursor_.heard = Min(seq, cursor_.delivered); }); });
}

void ClientRoom::OnBeat() {
  if (cursor_.TakeDueAck(loop_.Now())) connection_.Send(EncodeAck(cursor_.heard));
}

void ClientRoom::OnStatus(ConnectionStatus status) {
  if (status == ConnectionStatus::kConnected && !claim_.is_spectator && !is_turn_based_) {
    inputs_.Start();
  } else if (status != ConnectionStatus::kMoving || !smooth_.IsDrawn()) {
    // A client that draws goes on through a move, so that the player's own motion does not show it.
    inputs_.Stop();
  }
  if (entry_) Tell(&Listeners::status, status);
}

void ClientRoom::OnClosed(const std::optional<Error>& error) {
  if (error) inputs_.DiscardPending();
  calls_.Close();
  // The connection that replaced this one may share the saved session.
  if (!error || error->code != "replaced") Forget();
  if (!entry_) {
    const std::string outcome = result_ ? ", with the outcome \"" + result_->outcome + "\"" : "";
    entry_ = error.value_or(Error("room_closed", "The room closed before play began" + outcome));
  }
  move_timer_.Finish();
  context_->feed.StopListening(this);
  Tell(&Listeners::closed, error);
  open_.Cancel();
}

void ClientRoom::AllowSnapshotGap(std::int64_t steps) {
  const double gap_ms = 1000 * static_cast<double>(steps) / contract_.tick_rate;
  connection_.snapshot_gap_ms = Max(gap_ms, is_turn_based_ ? kIdleSnapshotMs : 0);
}

/// A spectator leaves the saved room alone: the player may also have a seat in the room that they watch.
void ClientRoom::Forget() {
  if (!claim_.is_spectator) context_->session.ForgetRoom(GetId());
}

void ClientRoom::Save() {
  if (claim_.is_spectator || !cursor_.received || result_ || GetStatus() == ConnectionStatus::kClosed) return;
  context_->session.SaveRoom(
      {GetId(), resume_.url, resume_.resume, {cursor_.delivered, cursor_.received->timeline}, can_sleep_});
}

}  // namespace matchfleet::detail
