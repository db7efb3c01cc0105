#pragma once

#include "codec/host_messages.h"
#include "core/loop.h"

namespace matchfleet::detail {

/// A host, and a way to be let in: a token, or else a resume secret.
struct Route {
  std::string url;
  std::string token;
  std::string resume;
};

struct Failure : Error {
  Failure(Error error = {}) : Error(std::move(error)) {}

  /// The result of a match that ended while the player had no host to say so.
  Json ended;
};

/// A redirect, or else a failure. A close that the host did not explain is a `network` error.
struct LinkEnd {
  std::optional<Route> redirect;
  Failure failure;
};

/// One socket to a host. It ends once, and says nothing after that or after `Close`.
class Link : public std::enable_shared_from_this<Link> {
 public:
  struct Listener {
    Action on_open;
    std::function<void(std::size_t count)> on_bytes;
    std::function<void(const HostRecord&)> on_record;
    std::function<void(const LinkEnd&)> on_end;
  };
  /// Is asked for each socket: how long it may take to open before another replaces it, if ever.
  using Patience = std::function<std::optional<double>()>;

  Link(Loop& loop, std::string url, Patience patience);

  const std::string& Url() const { return url_; }
  bool IsOpen() const { return state_ == State::kOpen; }
  bool IsClosed() const { return state_ == State::kClosed; }

  /// May be called by the listener that it replaces.
  void SetListener(Listener listener) { listener_ = std::make_shared<const Listener>(std::move(listener)); }
  void Send(std::string message);
  void Close();
  void Fail(Failure failure) { End({std::nullopt, std::move(failure)}); }

 private:
  enum class State { kOpening, kOpen, kClosed };

  void Open();
  void Handle(const Arrival& arrival);
  void Receive(std::string_view bytes);
  void End(const LinkEnd& end);

  Loop& loop_;
  std::string url_;
  Patience patience_;
  std::shared_ptr<const Listener> listener_ = std::make_shared<const Listener>();
  State state_ = State::kOpening;
  ExchangeId socket_ = 0;
  Scope life_;
  Scope opening_;
};

}  // namespace matchfleet::detail
