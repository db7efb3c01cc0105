#pragma once

#include <memory>

namespace matchfleet::detail {

/// Says whether some work is still wanted. One that comes from no scope always is.
class Signal {
 public:
  bool IsLive() const {
    for (const Node* node = node_.get(); node; node = node->parent.get()) {
      if (node->is_cancelled) return false;
    }
    return true;
  }

 private:
  friend class Scope;

  struct Node {
    std::shared_ptr<Node> parent;
    bool is_cancelled = false;
  };

  std::shared_ptr<Node> node_;
};

/// Owns the work that was started with its signal. Once it is cancelled or destroyed, none of that work calls
/// back, so a callback may refer to the scope's owner by a plain pointer.
class Scope {
 public:
  explicit Scope(const Signal& parent = {}) { Begin(parent.node_); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { Cancel(); }

  operator const Signal&() const { return signal_; }

  bool IsLive() const { return signal_.IsLive(); }
  void Cancel() { signal_.node_->is_cancelled = true; }

  /// Cancels the work so far, and takes new work.
  const Signal& Restart() {
    Cancel();
    Begin(signal_.node_->parent);
    return signal_;
  }

 private:
  void Begin(std::shared_ptr<Signal::Node> parent) {
    signal_.node_ = std::make_shared<Signal::Node>();
    signal_.node_->parent = std::move(parent);
  }

  Signal signal_;
};

}  // namespace matchfleet::detail
