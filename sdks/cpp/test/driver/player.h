#pragma once

#include <chrono>

#include "matchfleet/client.h"

namespace driver {

void Print(const matchfleet::Json& line);

/// The orders that play, through the SDK's public headers alone. See docs/contributing/engines.md.
class Player {
 public:
  using Json = matchfleet::Json;
  using Answer = matchfleet::Done<Json>;

  void Open(const std::string& contract, const Json& order, const Answer& answer);
  void Obey(const std::string& verb, const Json& order, const Answer& answer);
  void Poll();

 private:
  // Each gives whether it knows the order.
  bool ObeyAsClient(const std::string& verb, const Json& order, const Answer& answer);
  bool ObeyInLobby(const std::string& verb, const Answer& answer);
  bool ObeyInChat(const std::string& verb, const Json& order, const Answer& answer);
  bool ObeyInRoom(const std::string& verb, const Json& order, const Answer& answer);

  void Queue(const Json& order, const Answer& answer);
  void JoinChat(const Json& order, const Answer& answer);
  matchfleet::Client::RoomDone Entering(const Answer& answer);
  matchfleet::Client::LobbyDone Following(const Answer& answer);
  void Enter(std::shared_ptr<matchfleet::Room> room);

  std::unique_ptr<matchfleet::Client> client_;
  std::shared_ptr<matchfleet::Room> room_;
  std::shared_ptr<matchfleet::Lobby> lobby_;
  std::shared_ptr<matchfleet::Chat> chat_;
  std::function<void(matchfleet::Result<std::string>)> give_token_;
  std::function<void()> accept_;
  std::optional<std::chrono::steady_clock::time_point> next_draw_;
};

}  // namespace driver
