#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <vector>

#include "matchfleet/transport.h"

namespace matchfleet::detail {

using ExchangeId = std::uint64_t;

/// Something that has come from outside: an answer, or news of a socket.
struct Arrival {
  enum class Kind { kOpened, kMessage, kEnd };

  ExchangeId id = 0;
  Kind kind = Kind::kEnd;
  /// For a socket, `body` is the message or the cause of the end.
  HttpResponse content;
  double at_ms = 0;
};

/// The only part of a client that other threads touch.
class Inbox {
 public:
  /// A socket that brings more than this between two polls is ended.
  static constexpr std::size_t kMaxWaitingBytes = 4 * kMaxMessageBytes;

  explicit Inbox(std::function<double()> clock) : clock_(std::move(clock)) {}

  void Put(ExchangeId id, Arrival::Kind kind, HttpResponse content) {
    const std::lock_guard lock(mutex_);
    if (!clock_ || refused_.count(id) > 0) return;
    if (content.body.size() > kMaxMessageBytes || bytes_ + content.body.size() > kMaxWaitingBytes) {
      refused_.insert(id);
      kind = Arrival::Kind::kEnd;
      content = {0, "over 16 MiB came in one message, or over 64 MiB between two polls", {}};
    }
    bytes_ += sizeof(Arrival) + content.body.size();
    arrivals_.push_back({id, kind, std::move(content), clock_()});
  }

  std::vector<Arrival> Take() {
    const std::lock_guard lock(mutex_);
    bytes_ = 0;
    refused_.clear();
    return std::exchange(arrivals_, {});
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    clock_ = nullptr;
    arrivals_.clear();
  }

 private:
  std::mutex mutex_;
  /// Empty once closed.
  std::function<double()> clock_;
  std::vector<Arrival> arrivals_;
  std::set<ExchangeId> refused_;
  std::size_t bytes_ = 0;
};

}  // namespace matchfleet::detail
