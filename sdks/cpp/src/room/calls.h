#pragma once

#include <deque>

#include "core/loop.h"
#include "matchfleet/json.h"

namespace matchfleet::detail {

/// Numbers a player's commands, keeps each until it is answered, and settles them in order.
class Calls {
 public:
  /// `send` need not deliver: all that the room lacks is sent again after each welcome.
  Calls(const Loop& loop, std::function<void(std::string message)> send)
      : loop_(loop), send_(std::move(send)) {}

  void Call(const std::string& name, const Json& args, Done<Json> done);
  void OnWelcome(const Json& welcome);
  void OnReply(const Json& reply);
  void OnSnapshot(std::int64_t tick);
  /// Settles every call, and refuses later ones.
  void Close();

 private:
  struct OpenCall {
    std::int64_t seq;
    std::string message;
    Done<Json> done;
    /// Known, but kept back until a snapshot has reached `tick`.
    std::optional<Result<Json>> answer;
    std::int64_t tick;
  };

  Result<> Admit(std::size_t bytes);
  void Settle();

  const Loop& loop_;
  std::function<void(std::string)> send_;
  std::deque<OpenCall> open_;
  /// The welcome's `commands`.
  Json terms_;
  std::int64_t last_seq_ = 0;
  /// Of the last snapshot since the welcome.
  std::int64_t tick_ = 0;
  /// How much of the allowed burst was used up at that time.
  double burst_used_ = 0;
  double burst_used_at_ms_ = 0;
  bool is_closed_ = false;
};

}  // namespace matchfleet::detail
