#include "api/kept_socket.h"

namespace matchfleet::detail {
namespace {

constexpr double kOpenTimeoutMs = 2000;
/// The first failures may only be a dead replica's, so the timeout grows after these.
constexpr int kQuickAttempts = 4;

}  // namespace

void KeptSocket::Open() {
  attempt_.Restart();
  if (session_.NeedsToken()) {
    return session_.LoadToken(attempt_,
                              [this](const Result<std::string>& token) { token ? Open() : Reopen(); });
  }
  const std::string token = session_.Token();
  const auto& offer = conversation_.subprotocols;
  socket_ = loop_.Connect(attempt_, "ws" + conversation_.url.substr(4),
                          offer ? offer(token) : std::vector<std::string>(),
                          [this, token](const Arrival& arrival) { Handle(arrival, token); });
  ExpectWithin(kOpenTimeoutMs * (failures_ <= kQuickAttempts ? 1 : 4));
}

void KeptSocket::Handle(const Arrival& arrival, const std::string& token) {
  if (arrival.kind == Arrival::Kind::kOpened) {
    is_open_ = true;
    return conversation_.greet(token);
  }
  const auto message =
      arrival.kind == Arrival::Kind::kMessage ? Json::Parse(arrival.content.body) : std::nullopt;
  if (!message || !message->IsObject()) return Reopen();
  conversation_.receive(*message);
}

void KeptSocket::Confirm() {
  failures_ = 0;
  ExpectWithin(conversation_.silence_ms);
}

void KeptSocket::Send(const Json& message) {
  if (is_open_) loop_.Send(socket_, message.Dump(), true);
}

void KeptSocket::Reopen(double at_least_ms) {
  Close();
  loop_.After(attempt_.Restart(), at_least_ms + loop_.BackoffMs(failures_++), [this] { Open(); });
  if (conversation_.lost) conversation_.lost();
}

void KeptSocket::Close() {
  attempt_.Cancel();
  deadline_.Cancel();
  is_open_ = false;
  loop_.Close(socket_);
}

void KeptSocket::ExpectWithin(double limit_ms) {
  loop_.Timeout(deadline_.Restart(), limit_ms, [this] { Reopen(); });
}

}  // namespace matchfleet::detail
