#pragma once

#include "api/hedge.h"
#include "api/session.h"

namespace matchfleet::detail {

inline constexpr const char* kLobbyPath = "/v1/me/lobby";

/// As a part of a path or a query.
std::string Escaped(std::string_view text);
inline std::string OwnRoomPath(const std::string& room_id) { return "/v1/me/rooms/" + Escaped(room_id); }
inline std::string RoomPath(const std::string& room_id) { return "/v1/rooms/" + Escaped(room_id); }
inline std::string TicketPath(const std::string& ticket_id) { return "/v1/tickets/" + Escaped(ticket_id); }

struct Request {
  Request(std::string verb, std::string route, Json content = {})
      : method(std::move(verb)), path(std::move(route)), body(std::move(content)) {}

  /// Sends copies while no answer has come. The route must be safe to call several times, and late.
  Request& Hedged() {
    is_hedged = true;
    return *this;
  }

  /// Retries this refusal briefly, since it may only mean that the control plane is behind.
  Request& Lagging(std::string code) {
    lagging = std::move(code);
    return *this;
  }

  std::string method;
  std::string path;
  Json body;
  bool is_anonymous = false;
  bool is_hedged = false;
  std::string lagging;
  std::string idempotency_key;
  /// How long the server may hold the request, on top of the usual timeout.
  double wait_ms = 0;
  /// Unlike the call's own signal, this lets a request that is under way finish.
  Signal retries;
};

/// An object, null for a 204, or an error. `call` names the request in messages.
Result<Json> ReadReply(const HttpResponse& response, const std::string& call);

/// The control plane's REST routes. No `done` is called before the call returns.
class Api {
 public:
  Api(Loop& loop, std::string url, Session& session)
      : loop_(loop), url_(std::move(url)), session_(session), hedge_(loop) {}

  /// Retries for a while if the failure may pass.
  void Call(const Signal& signal, const Request& request, const Done<Json>& done);
  /// Makes one request, and a second only if the token was refused and can be renewed.
  void CallOnce(const Signal& signal, const Request& request, const Done<Json>& done,
                bool is_renewed = false);
  /// A POST that takes effect once, however often it has to be sent.
  Request Creation(std::string path, Json body) const;
  /// With a room's id, a request that comes late cannot cost the player a newer seat.
  void GiveUpSeat(const std::string& room_id, const Done<>& done);
  double RetryDelayMs(const Error& error, int failures) const;

 private:
  void Attempt(const Signal& signal, const Request& request, const Done<Json>& done, int failures,
               std::optional<double> first_failed_at_ms);
  void SendAs(const Signal& signal, const std::string& token, const Request& request, const Done<Json>& done);

  Loop& loop_;
  std::string url_;
  Session& session_;
  Hedge hedge_;
};

}  // namespace matchfleet::detail
