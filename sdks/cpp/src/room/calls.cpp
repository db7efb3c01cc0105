#include "room/calls.h"

#include <limits>

#include "codec/player_messages.h"
#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

Error CommandRefused(std::string reason, std::string message) {
  return {"command_refused", std::move(message), std::move(reason)};
}

Error CommandUnanswered(std::string reason, std::string message) {
  return {"command_unanswered", std::move(message), std::move(reason)};
}

}  // namespace

void Calls::Call(const std::string& name, const Json& args, Done<Json> done) {
  const std::string body = CommandBody(name, args);
  if (const Result<> admitted = Admit(body.size()); admitted.error) return done(*admitted.error);
  ++last_seq_;
  open_.push_back({last_seq_, EncodeCommand(last_seq_, body), std::move(done), std::nullopt, 0});
  send_(open_.back().message);
}

/// Refuses what the host would, since too large or too many messages would close the socket.
Result<> Calls::Admit(std::size_t bytes) {
  if (is_closed_) return CommandRefused("room_closed", "The connection to the room has closed.");
  if (terms_.IsNull()) {
    return CommandRefused("unknown_command", "A spectator, or a player on an older host, has no commands.");
  }
  if (static_cast<double>(bytes) > terms_["maxBytes"].AsNumber()) {
    return CommandRefused("command_too_large", "The command takes " + std::to_string(bytes) +
                                                   " bytes; the limit is " + terms_["maxBytes"].Dump() + ".");
  }
  const double now = loop_.Now();
  const double burst = terms_["burst"].AsNumber();
  burst_used_ =
      Max(0.0, burst_used_ - Max(0.0, now - burst_used_at_ms_) * terms_["perSecond"].AsNumber() / 1000);
  burst_used_at_ms_ = now;
  if (static_cast<double>(open_.size()) >= burst || burst_used_ + 1 > burst) {
    return CommandRefused("too_many_commands", "The limit is " + terms_["perSecond"].Dump() +
                                                   " commands a second, and " + terms_["burst"].Dump() +
                                                   " at once.");
  }
  ++burst_used_;
  return {};
}

void Calls::OnWelcome(const Json& welcome) {
  constexpr std::int64_t kBeyondAll = (std::numeric_limits<std::int64_t>::max)();
  terms_ = welcome["commands"];
  tick_ = 0;
  const std::int64_t received = terms_.IsNull() ? kBeyondAll : terms_["received"].AsInteger();
  const std::int64_t next_reply = terms_.IsNull() ? kBeyondAll : terms_["nextReply"].AsInteger();
  for (OpenCall& call : open_) {
    if (received < open_.front().seq - 1) {
      // It may rest on the commands that were undone.
      call.answer = CommandRefused("rewound", "The room went back to before an earlier command.");
      call.tick = 0;
    } else if (call.seq < next_reply || received > last_seq_) {
      if (!call.answer) call.answer = CommandUnanswered("reply_lost", "The room no longer has the reply.");
    } else if (welcome["rewound"].AsBool()) {
      call.answer.reset();
      call.tick = 0;
    }
  }
  Settle();
  bool is_any_unanswered = false;
  for (const OpenCall& call : open_) {
    if (call.answer) continue;
    is_any_unanswered = true;
    if (call.seq > received) send_(call.message);
  }
  if (!is_any_unanswered) last_seq_ = terms_["received"].AsInteger();
}

void Calls::OnReply(const Json& reply) {
  for (OpenCall& call : open_) {
    if (call.answer || call.seq != reply["command"].AsInteger()) continue;
    call.tick = reply["tick"].AsInteger();
    if (reply["ok"].AsBool()) {
      call.answer = reply["value"];
    } else {
      call.answer = CommandRefused(reply["reason"].AsString(), reply["message"].AsString());
    }
    return Settle();
  }
}

void Calls::OnSnapshot(std::int64_t tick) {
  tick_ = tick;
  Settle();
}

void Calls::Close() {
  is_closed_ = true;
  for (const OpenCall& call : std::exchange(open_, {})) {
    call.done(CommandUnanswered("room_closed", "The connection closed before the reply came."));
  }
}

void Calls::Settle() {
  for (; !open_.empty(); open_.pop_front()) {
    OpenCall& call = open_.front();
    if (!call.answer || call.tick > tick_) return;
    call.done(std::move(*call.answer));
  }
}

}  // namespace matchfleet::detail
