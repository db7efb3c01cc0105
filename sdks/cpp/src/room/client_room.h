#pragma once

#include "codec/view_decoder.h"
#include "lent.h"
#include "room/calls.h"
#include "room/departure.h"
#include "room/event_cursor.h"
#include "room/move_timer.h"
#include "room/smooth_view.h"

namespace matchfleet::detail {

/// Turns what a connection hears into a room's state and events.
class ClientRoom final : public Lent<Room>, private ConnectionListener {
 public:
  /// Without a route, it starts by asking the control plane.
  static std::shared_ptr<ClientRoom> Join(std::shared_ptr<Context> context, SeatClaim claim,
                                          const std::optional<Route>& route);
  ClientRoom(std::shared_ptr<Context> context, SeatClaim claim);

  /// `done` is called after the first snapshot, or with the reason why none will come.
  void AwaitEntry(const Done<>& done);
  /// Lends it, and then lets the events go that have waited for the game's listeners.
  std::shared_ptr<Room> Present();
  void AwaitLeave(const Done<>& done);
  void ConfirmLeave(const Done<>& done);
  const Departure& GetDeparture() const { return departure_; }
  bool IsOver() const { return departure_.HasBegun() || result_ || GetStatus() == ConnectionStatus::kClosed; }
  bool IsFoundById() const { return claim_.is_found_by_id; }
  bool CanSleep() const { return can_sleep_; }

  const std::string& GetId() const override { return claim_.room_id; }
  const std::string& GetHostId() const override { return host_id_; }
  bool IsSpectator() const override { return claim_.is_spectator; }
  int GetSeat() const override { return seat_; }
  int GetTeam() const override { return team_; }
  std::int64_t GetTick() const override { return tick_; }
  const Roster& GetRoster() const override { return roster_; }
  const std::optional<Ended>& GetResult() const override { return result_; }
  ConnectionStatus GetStatus() const override { return connection_.GetStatus(); }
  RoomStats GetStats() const override;
  const Json& GetView() override;
  Json SmoothView() override { return smooth_.Draw(loop_.Now()); }
  void Predict(PredictStep step) override { smooth_.predict = std::move(step); }
  Result<> SetInput(const Json& controls) override { return inputs_.Set(controls); }
  Result<> BatchInputs(int count) override { return inputs_.SetBatch(count); }
  void Call(const std::string& name, const Json& args, Done<Json> done) override;
  void Disconnect() override;
  void Leave(Done<> done) override;

 private:
  void Abandon() override;
  std::string Hello(const Route& route) override;
  double RoundTripMs() const override { return inputs_.RoundTripMs(); }
  void OnWelcome(const Json& welcome, const std::string& url) override;
  void OnRecord(const HostRecord& record) override;
  void OnBeat() override;
  void OnStatus(ConnectionStatus status) override;
  void OnClosed(const std::optional<Error>& error) override;

  void OnSnapshot(const Snapshot& snapshot);
  void OnEvent(const Json& message);
  void AllowSnapshotGap(std::int64_t steps);
  void Forget();
  void Save();
  /// Runs `action` once all that was told before has been passed on.
  void InTurn(Action action);

  template <class Listener, class... Values>
  void Tell(Listener Listeners::*name, Values... values) {
    InTurn([this, name, values...] { Emit(name, values...); });
  }

  Loop& loop_;
  const Contract& contract_;
  SeatClaim claim_;
  Connection connection_;
  Departure departure_;
  InputSender inputs_;
  SmoothedView smooth_;
  Calls calls_;
  EventCursor cursor_;
  MoveTimer move_timer_;
  Scope open_;
  std::optional<Result<>> entry_;
  /// Until the game has had the room.
  std::optional<std::vector<Action>> held_{std::in_place};

  std::string host_id_;
  int seat_ = 0;
  int team_ = 0;
  std::int64_t tick_ = 0;
  Roster roster_;
  std::optional<Ended> result_;
  Frame frame_;
  /// Made from the frame when it is first read.
  Json view_;
  bool has_base_ = false;
  bool is_turn_based_ = false;
  bool can_sleep_ = false;
  /// Set if the host leaves out snapshots that say nothing: the steps from one to the next otherwise.
  std::optional<std::int64_t> quiet_steps_;
  Route resume_;
  /// The control plane has asked whether this room can be heard. An answer keeps it from being restored.
  bool is_probed_ = false;
  std::int64_t moves_ = 0;
  std::int64_t rewinds_ = 0;
};

}  // namespace matchfleet::detail
