#include "api/feed.h"

namespace matchfleet::detail {
namespace {

/// After the refusal of a token that cannot be renewed, or was just renewed, asking again at once would not
/// help.
constexpr double kRefusedRetryMs = 30000;

}  // namespace

Feed::Feed(Loop& loop, const std::string& url, Session& session)
    : session_(session), socket_(loop, session, Converse(url)) {}

KeptSocket::Conversation Feed::Converse(const std::string& url) {
  KeptSocket::Conversation conversation;
  conversation.url = url + "/v1/events";
  // Reconnect after one missed ping, to be back in time to answer the control plane's probes.
  conversation.silence_ms = 1.25 * kFeedPingMs;
  conversation.greet = [this](const std::string& token) {
    token_ = token;
    socket_.Send(Json::Object({{"type", "hello"}, {"token", token}}));
  };
  conversation.receive = [this](const Json& message) { Receive(message); };
  return conversation;
}

void Feed::Listen(const void* owner, std::function<void(const Json&)> listener) {
  if (listeners_.emplace(owner, std::move(listener)).second && listeners_.size() == 1) socket_.Open();
}

void Feed::StopListening(const void* owner) {
  if (listeners_.erase(owner) > 0 && listeners_.empty()) socket_.Close();
}

void Feed::Restart() {
  if (!listeners_.empty()) socket_.Reopen();
}

void Feed::Receive(const Json& message) {
  if (message["type"].AsString() != "error") {
    refusals_ = 0;
    socket_.Confirm();
  } else if (message["code"].AsString() == "unauthorized") {
    const bool may_pass = session_.Renew(token_) && refusals_++ == 0;
    socket_.Reopen(may_pass ? 0 : kRefusedRetryMs);
  } else {
    socket_.Reopen();
  }
  // A listener may stop itself or another.
  const auto listeners = listeners_;
  for (const auto& [owner, listener] : listeners) {
    if (listeners_.count(owner) > 0) listener(message);
  }
}

}  // namespace matchfleet::detail
