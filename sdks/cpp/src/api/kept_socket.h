#pragma once

#include "api/session.h"

namespace matchfleet::detail {

/// How often the control plane pings on its event socket.
inline constexpr double kFeedPingMs = 10000;

/// A socket of JSON messages to the control plane, replaced whenever it closes or falls silent.
class KeptSocket {
 public:
  struct Conversation {
    /// With http or https.
    std::string url;
    /// How long a socket that has been served may say nothing.
    double silence_ms = 0;
    std::function<std::vector<std::string>(const std::string& token)> subprotocols;
    /// Sends the first messages on each new socket.
    std::function<void(const std::string& token)> greet;
    std::function<void(const Json& message)> receive;
    Action lost;
  };

  KeptSocket(Loop& loop, Session& session, Conversation conversation)
      : loop_(loop), session_(session), conversation_(std::move(conversation)) {}

  void Open();
  /// Call it for each message that shows that the control plane is serving this socket.
  void Confirm();
  /// Does nothing unless the socket is open.
  void Send(const Json& message);
  void Reopen(double at_least_ms = 0);
  void Close();

 private:
  void Handle(const Arrival& arrival, const std::string& token);
  void ExpectWithin(double limit_ms);

  Loop& loop_;
  Session& session_;
  Conversation conversation_;
  ExchangeId socket_ = 0;
  bool is_open_ = false;
  int failures_ = 0;
  Scope attempt_;
  Scope deadline_;
};

}  // namespace matchfleet::detail
