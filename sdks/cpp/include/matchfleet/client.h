#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "matchfleet/chat.h"
#include "matchfleet/lobby.h"
#include "matchfleet/room.h"
#include "matchfleet/transport.h"

namespace matchfleet {

struct ClientOptions {
  ClientOptions(std::string control_plane_url, std::string contract_json, std::shared_ptr<Transport> network)
      : url(std::move(control_plane_url)),
        contract(std::move(contract_json)),
        transport(std::move(network)) {}

  std::string url;
  /// What `matchfleet contract export` prints. A generated header has it as `ContractJson()`.
  std::string contract;
  std::shared_ptr<Transport> transport;

  /// The studio's own JWT for this player, instead of a guest's.
  std::string token;
  /// Is asked for that JWT when there is none, and when the fleet refuses it. Answer within 10 s, from any
  /// thread.
  std::function<void(std::function<void(Result<std::string>)> answer)> fetch_token;

  /// Gets a secret text whenever the guest or the seat changes. Pass the last one back as `saved_session`.
  std::function<void(const std::string&)> save_session;
  std::string saved_session;

  /// While nothing changes, get only a few snapshots a second.
  bool quiet_snapshots = false;

  /// Milliseconds that never go back. It is also called on the transport's threads. By default, the steady
  /// clock.
  std::function<double()> clock;
  /// From 0 up to 1. By default, seeded by the system.
  std::function<double()> random;
};

struct SearchOptions {
  /// Further fields of the route's body, such as `data`, `attributes`, `roles`, `avoid`, `latencies` and
  /// `key`.
  Json request;
  /// Is called about once a second.
  std::function<void(const Ticket&)> on_progress;
  /// Is called once for each ready check; `CancelSearch` declines. Without it, every match is accepted.
  std::function<void(const ReadyCheck&, std::function<void()> accept)> on_ready_check;
};

struct PageQuery {
  /// The `next` of the page before.
  std::string after;
  int limit = 0;
};

/// One player's client. Use it, and all that it gives, on one thread. No call blocks.
/// It may be destroyed at any time, also in a callback. Its rooms are then closed, and nothing more is
/// called.
class Client {
 public:
  using RoomDone = Done<std::shared_ptr<Room>>;
  using LobbyDone = Done<std::shared_ptr<Lobby>>;

  static Result<std::unique_ptr<Client>> Create(ClientOptions options);
  virtual ~Client() = default;

  /// Call it once a frame. It reads what has come, sends the inputs that are due, and runs the callbacks.
  virtual void Poll() = 0;

  virtual bool IsSignedIn() const = 0;
  /// Makes a new guest. A saved guest who gives another name keeps their id, and so their ratings.
  virtual void SignInAsGuest(const std::string& name, Done<Guest> done = {}) = 0;

  /// Finds a match. Like each call that gives a room, it is done after the first snapshot.
  virtual void Queue(const std::string& playlist, SearchOptions options, RoomDone done) = 0;
  /// Opens a room that anybody can find in the room list, and enters it.
  virtual void CreateRoom(const std::string& playlist, SearchOptions options, RoomDone done) = 0;
  virtual void JoinRoom(const std::string& room_id, SearchOptions options, RoomDone done) = 0;
  virtual void Spectate(const std::string& room_id, RoomDone done) = 0;
  /// The room in which this player still has a seat, as after a restart; else null.
  virtual void Rejoin(RoomDone done) = 0;
  /// Enters one of `MyRooms`, and wakes it if need be. It disconnects from the one before.
  virtual void EnterRoom(const std::string& room_id, RoomDone done) = 0;
  /// Gives up the seat in one of `MyRooms`, or with an empty id the player's present seat.
  virtual void LeaveRoom(const std::string& room_id, Done<> done = {}) = 0;

  /// The ticket of a search that still runs, as after a restart.
  virtual void FindSearch(Done<std::optional<Ticket>> done) = 0;
  /// Takes up that search, and goes on as `Queue` does. Null if there is none.
  virtual void ResumeSearch(SearchOptions options, RoomDone done) = 0;
  /// Withdraws the player's search. A call that waits for it fails with `ticket_cancelled`.
  virtual void CancelSearch(Done<> done = {}) = 0;

  /// `choices` has any of `bots`, `data`, `roles` and `avoid`.
  virtual void CreateLobby(const std::string& playlist, const Json& choices, LobbyDone done) = 0;
  virtual void JoinLobby(const std::string& code, const Json& choices, LobbyDone done) = 0;
  /// The lobby of which this player is still a member; else null.
  virtual void CurrentLobby(LobbyDone done) = 0;
  /// Joins a lobby's channel under this name, or without a lobby the shared channel.
  virtual std::shared_ptr<Chat> JoinChat(const std::string& name, const Lobby* lobby = nullptr) = 0;

  /// These give the REST route's answer.
  virtual void ListRooms(const PageQuery& page, Done<Json> done) = 0;
  virtual void MyRooms(Done<Json> done) = 0;
  virtual void Ratings(Done<Json> done) = 0;
  virtual void MatchResult(const std::string& room_id, Done<Json> done) = 0;
  virtual void Matches(const PageQuery& page, Done<Json> done) = 0;
  virtual void Leaderboard(const std::string& playlist, const PageQuery& page, Done<Json> done) = 0;
};

}  // namespace matchfleet
