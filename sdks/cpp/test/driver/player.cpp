#include "player.h"

#include <cstdio>

#include "matchfleet/curl_transport.h"

namespace driver {
namespace {

using matchfleet::Error;
using matchfleet::Json;
using matchfleet::Result;

constexpr std::chrono::microseconds kFrame{16667};

void Tell(const std::string& name, const Json& value) { Print(Json::Object({{"on", name}, {name, value}})); }

Json NameOf(matchfleet::ConnectionStatus status) {
  constexpr const char* kNames[] = {"connected", "moving", "reconnecting", "closed"};
  return kNames[static_cast<int>(status)];
}

/// Answers with the error, or with what `convert` makes of the value.
template <class Convert>
auto Giving(const Player::Answer& answer, Convert convert) {
  return [answer, convert](const auto& result) {
    answer(result.error ? Result<Json>(*result.error) : Result<Json>(convert(result.value)));
  };
}

matchfleet::Done<> GivingNull(const Player::Answer& answer) {
  return Giving(answer, [](matchfleet::Nothing) { return Json(); });
}

Json Describe(matchfleet::Room& room) {
  const matchfleet::RoomStats stats = room.GetStats();
  const auto& result = room.GetResult();
  return Json::Object({{"id", room.GetId()},
                       {"hostId", room.GetHostId()},
                       {"seat", room.GetSeat()},
                       {"team", room.GetTeam()},
                       {"tick", room.GetTick()},
                       {"status", NameOf(room.GetStatus())},
                       {"view", room.GetView()},
                       {"roster", room.GetRoster().json},
                       {"result", result ? result->json : Json()},
                       {"stats", Json::Object({{"moves", stats.moves},
                                               {"disconnects", stats.disconnects},
                                               {"rewinds", stats.rewinds},
                                               {"inputsSent", stats.inputs_sent},
                                               {"inputsPending", stats.inputs_pending},
                                               {"inputsLost", stats.inputs_lost},
                                               {"bytesReceived", stats.bytes_received},
                                               {"roundTripMs", stats.round_trip_ms},
                                               {"queueDepth", stats.queue_depth},
                                               {"corrections", stats.corrections}})}});
}

matchfleet::PredictStep StepOf(const Json& order) {
  return [order](const Json& view, const Json& input, const matchfleet::PredictContext& context) {
    const std::string& collection = order["collection"].AsString();
    const std::string& field = order["field"].AsString();
    const std::string id = std::to_string(context.seat);
    const double change = order["speed"].AsNumber() * input[order["input"].AsString()].AsNumber();
    const Json entity = Json::Object({{field, view[collection][id][field].AsNumber() + change}});
    return Json::Object({{collection, Json::Object({{id, entity}})}});
  };
}

}  // namespace

void Print(const Json& line) {
  std::puts(line.Dump().c_str());
  std::fflush(stdout);
}

void Player::Open(const std::string& contract, const Json& order, const Answer& answer) {
  matchfleet::ClientOptions options(order["url"].AsString(), contract,
                                    matchfleet::MakeCurlTransport(order["caFile"].AsString()));
  options.quiet_snapshots = order["quiet"].AsBool();
  options.token = order["token"].AsString();
  if (order["asksForTokens"].AsBool()) {
    options.fetch_token = [this](auto give) {
      give_token_ = std::move(give);
      Print(Json::Object({{"on", "tokenWanted"}}));
    };
  }
  auto created = matchfleet::Client::Create(std::move(options));
  client_ = std::move(created.value);
  answer(created.error ? Result<Json>(*created.error) : Result<Json>());
}

void Player::Poll() {
  if (client_) client_->Poll();
  const auto now = std::chrono::steady_clock::now();
  if (!next_draw_ || now < *next_draw_) return;
  next_draw_ = now + kFrame;
  room_->SmoothView();
}

void Player::Obey(const std::string& verb, const Json& order, const Answer& answer) {
  const bool is_obeyed = (client_ && ObeyAsClient(verb, order, answer)) ||
                         (room_ && ObeyInRoom(verb, order, answer)) ||
                         (lobby_ && ObeyInLobby(verb, answer)) || (chat_ && ObeyInChat(verb, order, answer));
  if (!is_obeyed) answer(Error("invalid_argument", "The driver cannot do \"" + verb + "\" now"));
}

bool Player::ObeyAsClient(const std::string& verb, const Json& order, const Answer& answer) {
  const std::string& room_id = order["roomId"].AsString();
  if (verb == "token" && give_token_) {
    std::exchange(give_token_, nullptr)(order["token"].AsString());
    answer({});
  } else if (verb == "signIn") {
    const auto id_of = [](const matchfleet::Guest& guest) {
      return Json::Object({{"playerId", guest.player_id}});
    };
    client_->SignInAsGuest(order["name"].AsString(), Giving(answer, id_of));
  } else if (verb == "queue") {
    Queue(order, answer);
  } else if (verb == "accept" && accept_) {
    std::exchange(accept_, nullptr)();
    answer({});
  } else if (verb == "cancel" && !(lobby_ && lobby_->GetView().state == "searching")) {
    client_->CancelSearch(GivingNull(answer));
  } else if (verb == "rejoin") {
    client_->Rejoin(Entering(answer));
  } else if (verb == "spectate") {
    client_->Spectate(room_id, Entering(answer));
  } else if (verb == "enter") {
    client_->EnterRoom(room_id, Entering(answer));
  } else if (verb == "result") {
    client_->MatchResult(room_id, answer);
  } else if (verb == "createLobby") {
    client_->CreateLobby(order["playlist"].AsString(), {}, Following(answer));
  } else if (verb == "joinLobby") {
    client_->JoinLobby(order["code"].AsString(), {}, Following(answer));
  } else if (verb == "chat") {
    JoinChat(order, answer);
  } else {
    return false;
  }
  return true;
}

bool Player::ObeyInLobby(const std::string& verb, const Answer& answer) {
  if (verb == "ready") {
    lobby_->Choose(Json::Object({{"ready", true}}), GivingNull(answer));
  } else if (verb == "startLobby") {
    lobby_->Start({}, GivingNull(answer));
  } else if (verb == "queueLobby") {
    lobby_->Queue({}, GivingNull(answer));
  } else if (verb == "accept") {
    lobby_->Accept(GivingNull(answer));
  } else if (verb == "cancel") {
    lobby_->Cancel(GivingNull(answer));
  } else if (verb == "leaveLobby") {
    lobby_->Leave(GivingNull(answer));
  } else {
    return false;
  }
  return true;
}

bool Player::ObeyInChat(const std::string& verb, const Json& order, const Answer& answer) {
  if (verb == "ping") {
    const auto echo = [](const std::string& stamp) { return Json::Object({{"sentAtUnixMs", stamp}}); };
    chat_->Ping(order["sentAtUnixMs"].AsString(), Giving(answer, echo));
  } else if (verb == "say") {
    chat_->Say(order["text"].AsString()) ? answer({}) : answer(Error("not_joined", "The chat is not joined"));
  } else {
    return false;
  }
  return true;
}

bool Player::ObeyInRoom(const std::string& verb, const Json& order, const Answer& answer) {
  if (verb == "input") {
    GivingNull(answer)(room_->SetInput(order["input"]));
  } else if (verb == "call") {
    room_->Call(order["name"].AsString(), order["args"], answer);
  } else if (verb == "predict") {
    room_->Predict(StepOf(order));
    answer({});
  } else if (verb == "draw") {
    next_draw_ = std::chrono::steady_clock::now() + kFrame;
    answer(room_->SmoothView());
  } else if (verb == "watch") {
    room_->on.snapshot = [this] {
      Print(Json::Object({{"on", "snapshot"}, {"tick", room_->GetTick()}, {"view", room_->GetView()}}));
    };
    answer({});
  } else if (verb == "room") {
    answer(Describe(*room_));
  } else if (verb == "disconnect") {
    room_->Disconnect();
    answer({});
  } else if (verb == "leave") {
    room_->Leave(GivingNull(answer));
  } else {
    return false;
  }
  return true;
}

void Player::Queue(const Json& order, const Answer& answer) {
  matchfleet::SearchOptions options;
  for (const char* name : {"data", "attributes", "key"}) {
    if (const Json* value = order.Find(name)) options.request.Set(name, *value);
  }
  options.on_progress = [](const matchfleet::Ticket& ticket) { Tell("ticket", ticket.json); };
  options.on_ready_check = [this](const matchfleet::ReadyCheck&, auto accept) {
    accept_ = std::move(accept);
  };
  client_->Queue(order["playlist"].AsString(), std::move(options), Entering(answer));
}

void Player::JoinChat(const Json& order, const Answer& answer) {
  chat_ = client_->JoinChat(order["name"].AsString(), order["inLobby"].AsBool() ? lobby_.get() : nullptr);
  const auto settle = [this, answer](Result<Json> result) {
    chat_->on.status = nullptr;
    chat_->on.error = nullptr;
    answer(std::move(result));
  };
  chat_->on.status = [this, settle] { settle(Json::Object({{"actorId", chat_->GetActorId()}})); };
  chat_->on.error = settle;
  chat_->on.line = [](const matchfleet::ChatLine& line) {
    Tell("line",
         Json::Object(
             {{"type", "ChatNotify"}, {"actorId", line.actor_id}, {"name", line.name}, {"text", line.text}}));
  };
}

matchfleet::Client::RoomDone Player::Entering(const Answer& answer) {
  return Giving(answer, [this](const std::shared_ptr<matchfleet::Room>& room) {
    if (!room) return Json();
    Enter(room);
    return Json::Object({{"roomId", room->GetId()}});
  });
}

matchfleet::Client::LobbyDone Player::Following(const Answer& answer) {
  return Giving(answer, [this](const std::shared_ptr<matchfleet::Lobby>& lobby) {
    lobby_ = lobby;
    lobby->on.change = [](const matchfleet::LobbyView& view) { Tell("lobby", view.json); };
    lobby->on.ticket = [](const matchfleet::Ticket& ticket) { Tell("ticket", ticket.json); };
    lobby->on.room = [this](std::shared_ptr<matchfleet::Room> room) {
      Enter(std::move(room));
      Print(Json::Object({{"on", "room"}, {"roomId", room_->GetId()}}));
    };
    return lobby->GetView().json;
  });
}

void Player::Enter(std::shared_ptr<matchfleet::Room> room) {
  room_ = std::move(room);
  matchfleet::Room::Listeners& on = room_->on;
  on.roster = [](const matchfleet::Roster& roster) { Tell("roster", roster.json); };
  on.notice = [](const matchfleet::Notice& notice) { Tell("notice", notice.json); };
  on.ended = [](const matchfleet::Ended& ended) { Tell("ended", ended.json); };
  on.status = [](matchfleet::ConnectionStatus status) { Tell("status", NameOf(status)); };
  on.event = [](const matchfleet::GameEvent& event) {
    Tell(
        "event",
        Json::Object({{"name", event.name}, {"data", event.data}, {"seq", event.seq}, {"tick", event.tick}}));
  };
  on.moved = [](const matchfleet::RoomMove& move) {
    Print(Json::Object({{"on", "moved"}, {"from", move.from}, {"to", move.to}}));
  };
  on.closed = [](const std::optional<Error>& error) {
    Print(Json::Object({{"on", "closed"}, {"code", error ? Json(error->code) : Json()}}));
  };
}

}  // namespace driver
