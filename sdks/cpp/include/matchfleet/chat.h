#pragma once

#include <functional>
#include <string>

#include "matchfleet/messages.h"
#include "matchfleet/result.h"

namespace matchfleet {

/// One channel. It joins again after a drop, and misses the lines said meanwhile. Dropping it is `Close`.
class Chat {
 public:
  struct Listeners {
    std::function<void(const ChatLine&)> line;
    /// Read `GetActorId` to see whether it is joined.
    std::function<void()> status;
    /// A name or a line was refused; or the player was, which closes the chat.
    std::function<void(const Error&)> error;
  };

  virtual ~Chat() = default;

  /// The sender's id on this player's own lines. It is empty while not joined, and new after each drop.
  virtual const std::string& GetActorId() const = 0;
  /// False, with nothing sent, while not joined. A line that was posted comes back as a `line`.
  virtual bool Say(const std::string& text) = 0;
  /// `done` gets the text back as the fleet echoes them, or an error after 5 s. It need not be joined yet.
  virtual void Ping(const std::string& sent_at_unix_ms, Done<std::string> done) = 0;
  virtual void Close() = 0;

  Listeners on;
};

}  // namespace matchfleet
