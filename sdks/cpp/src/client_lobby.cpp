#include "client_lobby.h"

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

std::string LobbyPath(const std::string& rest) { return kLobbyPath + rest; }

}  // namespace

std::shared_ptr<ClientLobby> ClientLobby::Follow(std::shared_ptr<Context> context, PlayerSeat& seat,
                                                 const Json& view, bool is_new_member) {
  auto lobby = std::make_shared<ClientLobby>(std::move(context), seat, view);
  lobby->KeepWhile(lobby->open_);
  lobby->context_->feed.Listen(lobby.get(),
                               [plain = lobby.get()](const Json& message) { plain->Receive(message); });
  // A socket that was already open may have brought a change before anything listened.
  lobby->Refresh();
  if (is_new_member) lobby->TellLatencies();
  return lobby;
}

ClientLobby::ClientLobby(std::shared_ptr<Context> context, PlayerSeat& seat, const Json& view)
    : Lent(std::move(context)), seat_(seat), view_(LobbyView::From(view)) {}

void ClientLobby::Receive(const Json& message) {
  const std::string& type = message["type"].AsString();
  if (type == "ticket" && message["ticket"]["id"].AsString() == view_.ticket_id) {
    Emit(&Listeners::ticket, Ticket::From(message["ticket"]));
  } else if (type == "outdated") {
    Emit(&Listeners::error, Error("outdated_client", message["message"].AsString()));
  } else if (type == "lobby" && message["lobby"]["id"].AsString() == view_.id) {
    Update(message["lobby"]);
  } else if (type == "lobby" || (type == "error" && message["code"].AsString() == "unauthorized")) {
    // A message about another lobby, or none, may be older than this lobby, so ask before closing.
    Refresh();
  }
}

void ClientLobby::Choose(const Json& choices, Done<> done) {
  has_own_latencies_ = has_own_latencies_ || !choices["latencies"].IsNull();
  Ask({"PATCH", LobbyPath("/member"), WithViewVersion(choices)}, std::move(done));
}

void ClientLobby::Configure(const Json& rules, Done<> done) {
  Ask({"PATCH", kLobbyPath, rules}, std::move(done));
}

void ClientLobby::Kick(const std::string& player_id, Done<> done) {
  Ask({"DELETE", LobbyPath("/members/" + Escaped(player_id))}, std::move(done));
}

void ClientLobby::Accept(Done<> done) {
  const Done<> finish = context_->loop.Deferred(std::move(done));
  if (view_.ticket_id.empty()) return finish(Error("no_ready_check", "The lobby has no match to accept."));
  CallAsMember({"POST", TicketPath(view_.ticket_id) + "/accept"},
               [finish](const Result<Json>& reply) { finish(WithoutValue(reply)); });
}

/// A launch waits for the measurement, and must not be overtaken.
void ClientLobby::Cancel(Done<> done) { AskOnceMeasured({"DELETE", LobbyPath("/ticket")}, std::move(done)); }

void ClientLobby::Leave(Done<> done) {
  const Done<> finish = context_->loop.Deferred(std::move(done));
  if (is_closed_) return finish({});
  context_->api.Call(
      {}, {"DELETE", kLobbyPath}, [this, self = shared_from_this(), finish](const Result<Json>& reply) {
        const bool was_out = !context_->session.IsSignedIn() || FailedWith(reply, {"no_lobby"});
        Close();
        finish(was_out ? Result<>() : WithoutValue(reply));
      });
}

void ClientLobby::TellLatencies() {
  is_measuring_ = true;
  const auto measurement = context_->latencies.Measure();
  context_->loop.When(
      {}, [measurement] { return measurement->is_done; },
      [this, self = shared_from_this(), measurement] {
        is_measuring_ = measurement->by_region.IsObject() && !has_own_latencies_;
        if (!is_measuring_) return;
        Choose(Json::Object({{"latencies", measurement->by_region}}),
               [this, self](const Result<>&) { is_measuring_ = false; });
      });
}

void ClientLobby::Launch(const std::string& path, const Json& preferences, Done<> done) {
  AskOnceMeasured(context_->api.Creation(LobbyPath(path), WithViewVersion(preferences)), std::move(done));
}

void ClientLobby::AskOnceMeasured(const Request& request, Done<> done) {
  context_->loop.When(
      {}, [this] { return !is_measuring_; },
      [this, self = shared_from_this(), request, done = std::move(done)] { Ask(request, done); });
}

void ClientLobby::Ask(const Request& request, Done<> done) {
  CallAsMember(request, [this, finish = context_->loop.Deferred(std::move(done))](const Result<Json>& reply) {
    if (reply) Update(reply.value);
    finish(WithoutValue(reply));
  });
}

/// The routes act on whichever lobby the player is in now, so a closed lobby must not call them.
void ClientLobby::CallAsMember(const Request& request, const Done<Json>& done) {
  if (is_closed_) return done(Error("no_lobby", "You are no longer in this lobby."));
  context_->api.Call({}, request, [this, self = shared_from_this(), done](const Result<Json>& reply) {
    const bool is_signed_out = reply.error && IsSignedOut(*reply.error);
    if (is_signed_out && !is_closed_) Emit(&Listeners::error, *reply.error);
    if (is_signed_out || FailedWith(reply, {"no_lobby"})) Close();
    done(reply);
  });
}

void ClientLobby::Update(const Json& json) {
  LobbyView view = LobbyView::From(json);
  if (is_closed_ || view.id != view_.id) return Close();
  if (view.revision > view_.revision) {
    view_ = std::move(view);
    Emit(&Listeners::change, view_);
  }
  if (view_.room_id.empty() || view_.room_id == entered_room_id_) return;
  entered_room_id_ = view_.room_id;
  EnterMatch();
}

void ClientLobby::EnterMatch() {
  seat_.Rejoin([this, self = shared_from_this()](const PlayerSeat::Found& found) {
    if (found.error) Emit(&Listeners::error, *found.error);
    const std::shared_ptr<ClientRoom>& room = found.value;
    if (!room) return;
    context_->loop.When(
        open_, [room] { return room->GetStatus() == ConnectionStatus::kClosed; }, [this] { Refresh(); });
    Emit(&Listeners::room, room->Present());
  });
}

void ClientLobby::Close() {
  if (std::exchange(is_closed_, true)) return;
  context_->feed.StopListening(this);
  Emit(&Listeners::closed);
  open_.Cancel();
}

}  // namespace matchfleet::detail
