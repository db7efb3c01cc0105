#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "core/inbox.h"
#include "core/scope.h"
#include "matchfleet/result.h"

namespace matchfleet::detail {

using Action = std::function<void()>;

/// A client's contact with time, chance and the network. Each action runs from `Poll` with no other beneath
/// it on the stack. The game's callbacks are actions of their own, so they may call or destroy anything.
class Loop {
 public:
  /// A longer gap between two polls is a stall of the game.
  static constexpr double kLongestFrameMs = 100;

  Loop(std::shared_ptr<Transport> transport, std::function<double()> clock, std::function<double()> random);

  double Now() const { return clock_(); }
  /// A clock that stands still during a stall, when an engine may pass on nothing that it hears.
  /// All that judges the other side by its silence uses this one.
  double Attended() const;
  double Random() const { return random_(); }
  /// Doubles with each failure. Jittered, so that a host's players do not all return at once.
  double BackoffMs(int failures) const;

  void Soon(const Signal& signal, Action action) { When(signal, nullptr, std::move(action)); }
  /// Actions whose conditions hold run in the order in which they were added.
  void When(const Signal& signal, std::function<bool()> condition, Action action);
  void At(const Signal& signal, double due_ms, Action action);
  void After(const Signal& signal, double delay_ms, Action action);
  /// As `After`, by the attended clock.
  void Timeout(const Signal& signal, double delay_ms, Action action);
  /// Also keeps what `action` holds until the end of the poll in which the signal is cancelled.
  void OnShutdown(const Signal& signal, Action action);

  /// Wraps one of the game's callbacks, so that calling it only schedules it.
  template <class Value>
  Done<Value> Deferred(Done<Value> done) {
    return [this, kept = std::make_shared<Done<Value>>(std::move(done))](Result<Value> result) {
      if (!*kept) return;
      Soon({}, [call = std::exchange(*kept, nullptr), result = std::move(result)] { call(result); });
    };
  }

  using Handler = std::function<void(const Arrival&)>;
  /// Gives a function that any thread may call, once, to run `handler` in a poll.
  std::function<void(HttpResponse)> Expect(const Signal& signal, Handler handler);
  void Fetch(const Signal& signal, HttpRequest request, Handler handler);
  ExchangeId Connect(const Signal& signal, std::string url, std::vector<std::string> subprotocols,
                     Handler handler);
  void Send(ExchangeId socket, std::string message, bool is_text);
  void Close(ExchangeId socket);

  void Poll();
  /// Drops all work, and takes no more.
  void Shutdown();
  bool IsShuttingDown() const { return is_shutting_down_; }

 private:
  struct Task {
    Signal signal;
    Action action;
    std::function<bool()> condition;
  };
  struct Timer {
    Signal signal;
    Action action;
    double due_ms;
    bool is_attended;
  };
  struct Exchange {
    Signal signal;
    Handler handler;
    std::unique_ptr<HttpCall> call;
    std::unique_ptr<WebSocket> socket;
  };

  void Dispatch(const Arrival& arrival);
  void RunTasks();
  bool RunTimer();
  void Sweep();

  /// Null after `Shutdown`.
  std::shared_ptr<Transport> transport_;
  std::function<double()> clock_;
  std::function<double()> random_;
  std::shared_ptr<Inbox> inbox_;
  std::list<Task> tasks_;
  std::list<Task> shutdown_tasks_;
  std::list<Timer> timers_;
  std::map<ExchangeId, std::shared_ptr<Exchange>> exchanges_;
  ExchangeId last_id_ = 0;
  /// The two clocks at the start of the last poll.
  double polled_at_ms_;
  double attended_ms_ = 0;
  bool is_polling_ = false;
  bool is_shutting_down_ = false;
};

}  // namespace matchfleet::detail
