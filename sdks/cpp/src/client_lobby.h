#pragma once

#include "lent.h"
#include "seat/player_seat.h"

namespace matchfleet::detail {

class ClientLobby final : public Lent<Lobby> {
 public:
  /// `seat` is used only in the loop's actions, which end with the client that owns it.
  static std::shared_ptr<ClientLobby> Follow(std::shared_ptr<Context> context, PlayerSeat& seat,
                                             const Json& view, bool is_new_member);
  ClientLobby(std::shared_ptr<Context> context, PlayerSeat& seat, const Json& view);

  const LobbyView& GetView() const override { return view_; }
  bool IsClosed() const override { return is_closed_; }
  void Choose(const Json& choices, Done<> done) override;
  void Configure(const Json& rules, Done<> done) override;
  void Kick(const std::string& player_id, Done<> done) override;
  void Start(const Json& preferences, Done<> done) override {
    Launch("/start", preferences, std::move(done));
  }
  void Queue(const Json& preferences, Done<> done) override {
    Launch("/queue", preferences, std::move(done));
  }
  void Accept(Done<> done) override;
  void Cancel(Done<> done) override;
  void Leave(Done<> done) override;

 private:
  void Abandon() override { Close(); }
  void Receive(const Json& message);
  void TellLatencies();
  void Launch(const std::string& path, const Json& preferences, Done<> done);
  void AskOnceMeasured(const Request& request, Done<> done);
  /// For a route that answers with the lobby.
  void Ask(const Request& request, Done<> done);
  void CallAsMember(const Request& request, const Done<Json>& done);
  void Refresh() { Ask({"GET", kLobbyPath}, {}); }
  void Update(const Json& json);
  void EnterMatch();
  void Close();
  Json WithViewVersion(Json body) const { return body.Set("viewVersion", context_->contract->view_version); }

  PlayerSeat& seat_;
  LobbyView view_;
  Scope open_;
  std::string entered_room_id_;
  bool is_closed_ = false;
  bool has_own_latencies_ = false;
  bool is_measuring_ = false;
};

}  // namespace matchfleet::detail
