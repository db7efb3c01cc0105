#pragma once

#include "api/kept_socket.h"

namespace matchfleet::detail {

/// The socket on which the control plane reaches this player. It is open while anything listens.
class Feed {
 public:
  Feed(Loop& loop, const std::string& url, Session& session);

  /// Does nothing for an owner that listens already. The owner must stop before it is destroyed.
  void Listen(const void* owner, std::function<void(const Json& message)> listener);
  void StopListening(const void* owner);
  void Send(const Json& message) { socket_.Send(message); }
  /// For when another player has signed in.
  void Restart();

 private:
  KeptSocket::Conversation Converse(const std::string& url);
  void Receive(const Json& message);

  Session& session_;
  KeptSocket socket_;
  std::map<const void*, std::function<void(const Json&)>> listeners_;
  std::string token_;
  /// How often the token was refused since a socket last worked.
  int refusals_ = 0;
};

}  // namespace matchfleet::detail
