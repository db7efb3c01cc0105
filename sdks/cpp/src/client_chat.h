#pragma once

#include "lent.h"

namespace matchfleet::detail {

class ClientChat final : public Lent<Chat> {
 public:
  /// Without a lobby's id, it joins the shared channel.
  static std::shared_ptr<Chat> Join(std::shared_ptr<Context> context, std::string lobby_id, std::string name);
  ClientChat(std::shared_ptr<Context> context, std::string lobby_id, std::string name);

  const std::string& GetActorId() const override { return actor_id_; }
  bool Say(const std::string& text) override;
  void Ping(const std::string& sent_at_unix_ms, Done<std::string> done) override;
  void Close() override;

 private:
  struct OpenPing {
    std::string stamp;
    Done<std::string> done;
    Scope deadline;
  };

  void Abandon() override { Close(); }
  KeptSocket::Conversation Converse();
  void SendPing(const std::string& stamp);
  void KeepAlive();
  void SettlePing(const std::string& stamp, const Result<std::string>& result);
  void Receive(const Json& reply);
  void LearnWhyRefused();
  void JoinedAs(const std::string& actor_id);

  std::string lobby_id_;
  std::string name_;
  KeptSocket socket_;
  Scope open_;
  std::string actor_id_;
  std::list<OpenPing> pings_;
  bool is_asking_ = false;
};

}  // namespace matchfleet::detail
