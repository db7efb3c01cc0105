#include "matchfleet/messages.h"

namespace matchfleet {
namespace {

int IntOf(const Json& json) { return static_cast<int>(json.AsInteger()); }

std::optional<int> OptionalIntOf(const Json& json) {
  return json.IsInteger() ? std::optional(IntOf(json)) : std::nullopt;
}

}  // namespace

Ticket Ticket::From(const Json& json) {
  Ticket ticket;
  ticket.id = json["id"].AsString();
  ticket.status = json["status"].AsString();
  ticket.playlist = json["playlist"].AsString();
  ticket.waited_seconds = json["waitedSeconds"].AsNumber();
  ticket.players_found = IntOf(json["playersFound"]);
  ticket.players_needed = IntOf(json["playersNeeded"]);
  if (const Json& ready = json["readyCheck"]; ready.IsObject()) {
    ticket.ready_check = {ready["secondsLeft"].AsNumber(), ready["accepted"].AsBool(),
                          IntOf(ready["playersAccepted"])};
  }
  ticket.json = json;
  return ticket;
}

LobbyView LobbyView::From(const Json& json) {
  LobbyView view;
  view.id = json["id"].AsString();
  view.code = json["code"].AsString();
  view.revision = json["revision"].AsInteger();
  view.state = json["state"].AsString();
  view.playlist = json["playlist"].AsString();
  view.leader_id = json["leaderId"].AsString();
  view.you = json["you"].AsString();
  for (const Json& member : json["members"].Items()) {
    view.members.push_back({member["playerId"].AsString(), member["name"].AsString(),
                            OptionalIntOf(member["team"]), member["ready"].AsBool(),
                            member["connected"].AsBool()});
  }
  view.ticket_id = json["ticketId"].AsString();
  view.room_id = json["roomId"].AsString();
  view.json = json;
  return view;
}

Roster Roster::From(const Json& json) {
  Roster roster;
  roster.phase = json["phase"].AsString();
  if (const Json& end = json["phaseEndsAtTick"]; end.IsInteger()) roster.phase_ends_at_tick = end.AsInteger();
  for (const Json& seat : json["seats"].Items()) {
    roster.seats.push_back({IntOf(seat["id"]), IntOf(seat["team"]), seat["name"].AsString(),
                            seat["playerId"].AsString(), seat["driver"].AsString(), seat["role"].AsString()});
  }
  roster.json = json;
  return roster;
}

Notice Notice::From(const Json& json) {
  return {json["kind"].AsString(), IntOf(json["seat"]), json["name"].AsString(), json};
}

Ended Ended::From(const Json& json) {
  return {json["outcome"].AsString(), OptionalIntOf(json["winner"]), json["data"], json};
}

}  // namespace matchfleet
