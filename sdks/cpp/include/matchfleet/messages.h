#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "matchfleet/json.h"

// What the fleet tells a player. An absent text is empty, and `json` is the whole message as it came.
namespace matchfleet {

struct Guest {
  std::string player_id;
  std::string token;
};

struct ReadyCheck {
  double seconds_left = 0;
  bool accepted = false;
  int players_accepted = 0;
};

struct Ticket {
  static Ticket From(const Json& json);

  std::string id;
  /// searching, matched, cancelled or expired.
  std::string status;
  std::string playlist;
  double waited_seconds = 0;
  int players_found = 0;
  int players_needed = 0;
  std::optional<ReadyCheck> ready_check;
  Json json;
};

struct LobbyMember {
  std::string player_id;
  std::string name;
  /// Absent for any team.
  std::optional<int> team;
  bool ready = false;
  bool connected = false;
};

struct LobbyView {
  static LobbyView From(const Json& json);

  std::string id;
  std::string code;
  std::int64_t revision = 0;
  /// open, searching or playing.
  std::string state;
  std::string playlist;
  std::string leader_id;
  /// The id of the player who is reading.
  std::string you;
  std::vector<LobbyMember> members;
  std::string ticket_id;
  std::string room_id;
  Json json;
};

struct ChatLine {
  /// Tells apart participants who share a name.
  std::string actor_id;
  std::string name;
  std::string text;
};

struct RosterSeat {
  int id = 0;
  int team = 0;
  std::string name;
  std::string player_id;
  std::string driver;
  std::string role;
};

struct Roster {
  static Roster From(const Json& json);

  std::string phase = "waiting";
  std::optional<std::int64_t> phase_ends_at_tick;
  std::vector<RosterSeat> seats;
  Json json;
};

struct Notice {
  static Notice From(const Json& json);

  /// joining, left, disconnected, bot_in, bot_out or reconnected.
  std::string kind;
  int seat = 0;
  std::string name;
  Json json;
};

struct GameEvent {
  std::string name;
  Json data;
  std::int64_t seq = 0;
  std::int64_t tick = 0;
};

struct Ended {
  static Ended From(const Json& json);

  std::string outcome;
  /// A team.
  std::optional<int> winner;
  Json data;
  Json json;
};

}  // namespace matchfleet
