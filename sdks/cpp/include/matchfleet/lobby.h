#pragma once

#include <functional>
#include <memory>
#include <string>

#include "matchfleet/room.h"

namespace matchfleet {

/// Follows the player's lobby, keeps their place in it, and takes them into each of its matches, for as long
/// as a pointer to it is kept. Each `Json` has the fields of the REST route's body.
class Lobby {
 public:
  struct Listeners {
    std::function<void(const LobbyView&)> change;
    /// The search's progress and its ready check.
    std::function<void(const Ticket&)> ticket;
    /// The lobby's match, after its first snapshot. Keep the pointer to stay in it.
    std::function<void(std::shared_ptr<Room>)> room;
    /// The player has left, was kicked or was away for too long, or the fleet has lost the lobby.
    std::function<void()> closed;
    /// The match could not be entered, or the fleet refuses the player's token.
    std::function<void(const Error&)> error;
  };

  virtual ~Lobby() = default;

  virtual const LobbyView& GetView() const = 0;
  virtual bool IsClosed() const = 0;

  /// Any of `ready`, `team`, `roles`, `avoid`, `data` and `latencies`.
  virtual void Choose(const Json& choices, Done<> done = {}) = 0;
  /// Any of `playlist` and `bots`.
  virtual void Configure(const Json& rules, Done<> done = {}) = 0;
  virtual void Kick(const std::string& player_id, Done<> done = {}) = 0;
  /// Starts a private room of the lobby's own. It takes `attributes` and `latencies`, as `Queue` does.
  virtual void Start(const Json& preferences = {}, Done<> done = {}) = 0;
  /// Searches as a party, against others.
  virtual void Queue(const Json& preferences = {}, Done<> done = {}) = 0;
  /// Answers a ready check for this player.
  virtual void Accept(Done<> done = {}) = 0;
  virtual void Cancel(Done<> done = {}) = 0;
  /// The lobby is closed even if this fails, and the fleet then drops the player for being away.
  virtual void Leave(Done<> done = {}) = 0;

  Listeners on;
};

}  // namespace matchfleet
