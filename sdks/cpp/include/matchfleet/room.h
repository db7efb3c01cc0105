#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "matchfleet/json.h"
#include "matchfleet/messages.h"
#include "matchfleet/result.h"

namespace matchfleet {

enum class ConnectionStatus { kConnected, kMoving, kReconnecting, kClosed };

struct RoomMove {
  /// Host ids.
  std::string from;
  std::string to;
  /// The longest gap between two snapshots during the move.
  double pause_ms = 0;
};

struct RoomStats {
  std::int64_t moves = 0;
  /// Every loss of the socket, other than by a redirect or a normal end.
  std::int64_t disconnects = 0;
  /// How often the room was restored from an older checkpoint.
  std::int64_t rewinds = 0;
  /// One for each step, whether or not it had to be sent.
  std::int64_t inputs_sent = 0;
  std::int64_t inputs_pending = 0;
  std::int64_t inputs_lost = 0;
  std::int64_t bytes_received = 0;
  double round_trip_ms = 0;
  /// This player's inputs that waited on the host ahead of the last one.
  std::int64_t queue_depth = 0;
  /// Snapshots that showed a prediction to be wrong.
  std::int64_t corrections = 0;
};

struct PredictContext {
  int seat = 0;
  /// The length of a step, in seconds.
  double dt = 0;
};

/// Gives what one step does to the player's own entities: new values by collection, id and field.
/// It runs inside `Poll` and `SmoothView`, several times for each input, so it must only compute.
using PredictStep = std::function<Json(const Json& view, const Json& input, const PredictContext& context)>;

/// A player's seat in a match, whichever host runs it. Dropping the last pointer to it is `Disconnect`.
class Room {
 public:
  /// Set them in the callback that gives the room, and no event is missed.
  struct Listeners {
    std::function<void()> snapshot;
    std::function<void(const Roster&)> roster;
    std::function<void(const Notice&)> notice;
    std::function<void(const GameEvent&)> event;
    std::function<void(ConnectionStatus)> status;
    std::function<void(const RoomMove&)> moved;
    std::function<void(const Ended&)> ended;
    /// With no error after the end of the match, `Disconnect` or `Leave`.
    std::function<void(const std::optional<Error>&)> closed;
  };

  virtual ~Room() = default;

  virtual const std::string& GetId() const = 0;
  virtual const std::string& GetHostId() const = 0;
  /// A spectator has -1 as seat and team, and its input goes nowhere.
  virtual bool IsSpectator() const = 0;
  virtual int GetSeat() const = 0;
  virtual int GetTeam() const = 0;
  virtual std::int64_t GetTick() const = 0;
  virtual const Roster& GetRoster() const = 0;
  virtual const std::optional<Ended>& GetResult() const = 0;
  virtual ConnectionStatus GetStatus() const = 0;
  virtual RoomStats GetStats() const = 0;

  /// The newest snapshot, with each collection as an object keyed by id. It holds until the next `Poll`.
  virtual const Json& GetView() = 0;
  /// The view to draw now: the player's own entities predicted, and the rest interpolated.
  virtual Json SmoothView() = 0;
  virtual void Predict(PredictStep step) = 0;

  /// Takes some of the controls. Held ones persist, and a press is kept until it has been sent, once.
  /// An unknown field or a wrong type changes nothing.
  virtual Result<> SetInput(const Json& controls) = 0;
  /// Sends `count` inputs per packet, from 1 to 8. Each beyond the first adds up to a step of delay.
  virtual Result<> BatchInputs(int count) = 0;
  /// Sends a command. `done` gets the reply once the view shows the effect.
  virtual void Call(const std::string& name, const Json& args, Done<Json> done = {}) = 0;

  /// Closes the connection and keeps the seat.
  virtual void Disconnect() = 0;
  /// Gives up the seat for good. It goes on if the room is dropped meanwhile.
  virtual void Leave(Done<> done = {}) = 0;

  Listeners on;
};

}  // namespace matchfleet
