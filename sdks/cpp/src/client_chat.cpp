#include "client_chat.h"

#include "core/errors.h"

namespace matchfleet::detail {

std::shared_ptr<Chat> ClientChat::Join(std::shared_ptr<Context> context, std::string lobby_id,
                                       std::string name) {
  const auto chat = std::make_shared<ClientChat>(std::move(context), std::move(lobby_id), std::move(name));
  chat->KeepWhile(chat->open_);
  chat->socket_.Open();
  chat->KeepAlive();
  return chat->Lend();
}

ClientChat::ClientChat(std::shared_ptr<Context> context, std::string lobby_id, std::string name)
    : Lent(std::move(context)),
      lobby_id_(std::move(lobby_id)),
      name_(std::move(name)),
      socket_(context_->loop, context_->session, Converse()) {}

KeptSocket::Conversation ClientChat::Converse() {
  KeptSocket::Conversation conversation;
  conversation.url =
      context_->url + "/v1/chat?channel=" + (lobby_id_.empty() ? "shared" : "lobby:" + Escaped(lobby_id_));
  conversation.silence_ms = 2.5 * kFeedPingMs;
  conversation.subprotocols = [](const std::string& token) {
    return token.empty() ? std::vector<std::string>()
                         : std::vector<std::string>{"matchfleet.chat.v1", "bearer." + token};
  };
  conversation.greet = [this](const std::string&) {
    for (const OpenPing& ping : pings_) SendPing(ping.stamp);
    socket_.Send(Json::Object({{"type", "JoinReq"}, {"name", name_}}));
  };
  conversation.receive = [this](const Json& reply) { Receive(reply); };
  conversation.lost = [this] { actor_id_.empty() ? LearnWhyRefused() : JoinedAs({}); };
  return conversation;
}

bool ClientChat::Say(const std::string& text) {
  if (!actor_id_.empty()) socket_.Send(Json::Object({{"type", "ChatMsg"}, {"text", text}}));
  return !actor_id_.empty();
}

void ClientChat::Ping(const std::string& sent_at_unix_ms, Done<std::string> done) {
  Loop& loop = context_->loop;
  const std::string& stamp = sent_at_unix_ms;
  const Done<std::string> finish = loop.Deferred(std::move(done));
  if (!open_.IsLive()) return finish(Error("network", "The chat is closed"));
  // The fleet's refusal of a ping could not be told from that of the name.
  if (stamp.size() > 64) {
    return finish(InvalidArgument("sent_at_unix_ms may have 64 characters"));
  }
  OpenPing& ping = pings_.emplace_back();
  ping.stamp = stamp;
  ping.done = finish;
  loop.Timeout(ping.deadline, kRequestTimeoutMs,
               [this, stamp] { SettlePing(stamp, Error("network", "The ping had no answer within 5 s")); });
  SendPing(stamp);
}

void ClientChat::SendPing(const std::string& stamp) {
  socket_.Send(Json::Object({{"type", "PingReq"}, {"sentAtUnixMs", stamp}}));
}

void ClientChat::KeepAlive() {
  context_->loop.After(open_, kFeedPingMs, [this] {
    SendPing("0");
    KeepAlive();
  });
}

void ClientChat::SettlePing(const std::string& stamp, const Result<std::string>& result) {
  const auto ping =
      std::find_if(pings_.begin(), pings_.end(), [&](const OpenPing& each) { return each.stamp == stamp; });
  if (ping == pings_.end()) return;
  ping->done(result);
  pings_.erase(ping);
}

void ClientChat::Close() {
  open_.Cancel();
  socket_.Close();
  for (; !pings_.empty(); pings_.pop_front()) pings_.front().done(Error("network", "The chat is closed"));
  JoinedAs({});
}

void ClientChat::Receive(const Json& reply) {
  const std::string& type = reply["type"].AsString();
  if (type == "ErrorRes") {
    const Error error(reply["code"].AsString(), reply["message"].AsString());
    const bool is_name_refused = actor_id_.empty() && error.code == "invalid_request";
    if (is_name_refused || error.code == "forbidden") Close();
    return Emit(&Listeners::error, error);
  }
  socket_.Confirm();
  if (type == "PingRes") SettlePing(reply["sentAtUnixMs"].AsString(), reply["sentAtUnixMs"].AsString());
  if (type == "JoinRes") JoinedAs(reply["actorId"].AsString());
  if (type == "ChatNotify") {
    Emit(&Listeners::line,
         ChatLine{reply["actorId"].AsString(), reply["name"].AsString(), reply["text"].AsString()});
  }
}

/// A transport need not say why a socket was refused, so a REST call finds out, and renews an expired token.
void ClientChat::LearnWhyRefused() {
  if (std::exchange(is_asking_, true)) return;
  const Request request("GET", lobby_id_.empty() ? "/v1/me/ratings" : kLobbyPath);
  context_->api.CallOnce(open_, request, [this](const Result<Json>& reply) {
    is_asking_ = false;
    if (reply && reply.value["id"].AsString() == lobby_id_) return;
    const Error error = reply.error.value_or(Error("no_lobby", "You are in another lobby now."));
    // The shared channel may take a caller who has no token at all.
    const bool needs_token = context_->session.IsSignedIn() || !lobby_id_.empty();
    if (IsSignedOut(error) ? !needs_token : error.code != "no_lobby") return;
    Close();
    Emit(&Listeners::error, error);
  });
}

void ClientChat::JoinedAs(const std::string& actor_id) {
  if (std::exchange(actor_id_, actor_id) != actor_id) Emit(&Listeners::status);
}

}  // namespace matchfleet::detail
