#pragma once

#include "context.h"

namespace matchfleet::detail {

/// The base of a room, a lobby or a chat. The SDK keeps it while it has work to finish, and the game holds
/// pointers of another count, so that the SDK can tell when the game has let go.
template <class Interface>
class Lent : public Interface, public std::enable_shared_from_this<Lent<Interface>> {
 public:
  /// A pointer for the game.
  std::shared_ptr<Interface> Lend() {
    std::shared_ptr<Loan> loan = loan_.lock();
    if (!loan) loan_ = loan = std::make_shared<Loan>(this->shared_from_this());
    return {loan, this};
  }

 protected:
  explicit Lent(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// The game has dropped its last pointer, or destroyed the client.
  virtual void Abandon() = 0;

  /// Keeps this alive until the signal is cancelled.
  void KeepWhile(const Signal& signal) {
    context_->loop.OnShutdown(signal, [self = this->shared_from_this()] { self->Abandon(); });
  }

  /// Schedules a call of one of the game's listeners.
  template <class Listener, class... Values>
  void Emit(Listener Interface::Listeners::*name, Values... values) {
    context_->loop.Soon({}, [self = this->shared_from_this(), name, values...] {
      // A copy, since the listener may replace itself.
      if (const Listener listener = self->on.*name) listener(values...);
    });
  }

  const std::shared_ptr<Context> context_;

 private:
  struct Loan {
    explicit Loan(std::shared_ptr<Lent> lent) : owner(std::move(lent)) {}
    ~Loan() {
      const auto listeners = std::exchange(owner->on, {});
      owner->Abandon();
    }

    std::shared_ptr<Lent> owner;
  };

  std::weak_ptr<Loan> loan_;
};

}  // namespace matchfleet::detail
