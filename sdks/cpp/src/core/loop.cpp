#include "core/loop.h"

#include <algorithm>

#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

constexpr double kFirstBackoffMs = 200;
constexpr double kMaxBackoffMs = 2000;
/// A callback that repeats a call which fails at once must not keep `Poll` from returning.
constexpr int kMaxTasksInARow = 1024;

/// The caller destroys them once the list is whole again, since their destructors may add to it.
template <class Entry>
std::list<Entry> TakeCancelled(std::list<Entry>& entries) {
  std::list<Entry> cancelled;
  for (auto next = entries.begin(); next != entries.end();) {
    const auto entry = next++;
    if (!entry->signal.IsLive()) cancelled.splice(cancelled.end(), entries, entry);
  }
  return cancelled;
}

}  // namespace

Loop::Loop(std::shared_ptr<Transport> transport, std::function<double()> clock,
           std::function<double()> random)
    : transport_(std::move(transport)),
      clock_(std::move(clock)),
      random_(std::move(random)),
      inbox_(std::make_shared<Inbox>(clock_)),
      polled_at_ms_(clock_()) {}

double Loop::Attended() const { return attended_ms_ + Min(Now() - polled_at_ms_, kLongestFrameMs); }

double Loop::BackoffMs(int failures) const {
  return Min(kMaxBackoffMs, std::ldexp(kFirstBackoffMs, Min(failures, 16))) * (0.5 + Random() / 2);
}

void Loop::When(const Signal& signal, std::function<bool()> condition, Action action) {
  if (transport_) tasks_.push_back({signal, std::move(action), std::move(condition)});
}

void Loop::At(const Signal& signal, double due_ms, Action action) {
  if (transport_) timers_.push_back({signal, std::move(action), due_ms, false});
}

void Loop::After(const Signal& signal, double delay_ms, Action action) {
  At(signal, Now() + delay_ms, std::move(action));
}

void Loop::Timeout(const Signal& signal, double delay_ms, Action action) {
  if (transport_) timers_.push_back({signal, std::move(action), Attended() + delay_ms, true});
}

void Loop::OnShutdown(const Signal& signal, Action action) {
  if (transport_) shutdown_tasks_.push_back({signal, std::move(action), nullptr});
}

std::function<void(HttpResponse)> Loop::Expect(const Signal& signal, Handler handler) {
  const ExchangeId id = ++last_id_;
  if (transport_) exchanges_[id] = std::make_shared<Exchange>(Exchange{signal, std::move(handler), {}, {}});
  return
      [inbox = inbox_, id](HttpResponse answer) { inbox->Put(id, Arrival::Kind::kEnd, std::move(answer)); };
}

void Loop::Fetch(const Signal& signal, HttpRequest request, Handler handler) {
  if (!transport_ || !signal.IsLive()) return;
  auto done = Expect(signal, std::move(handler));
  exchanges_[last_id_]->call = transport_->Fetch(std::move(request), std::move(done));
}

ExchangeId Loop::Connect(const Signal& signal, std::string url, std::vector<std::string> subprotocols,
                         Handler handler) {
  if (!transport_) return 0;
  const auto end = Expect(signal, std::move(handler));
  const ExchangeId id = last_id_;
  SocketEvents events;
  events.opened = [inbox = inbox_, id] { inbox->Put(id, Arrival::Kind::kOpened, {}); };
  events.received = [inbox = inbox_, id](std::string message) {
    inbox->Put(id, Arrival::Kind::kMessage, {0, std::move(message), {}});
  };
  events.closed = [end](std::string cause) { end({0, std::move(cause), {}}); };
  exchanges_[id]->socket = transport_->Connect(std::move(url), std::move(subprotocols), std::move(events));
  return id;
}

void Loop::Send(ExchangeId socket, std::string message, bool is_text) {
  const auto found = exchanges_.find(socket);
  if (found != exchanges_.end() && found->second->socket)
    found->second->socket->Send(std::move(message), is_text);
}

void Loop::Close(ExchangeId socket) {
  if (const auto closed = exchanges_.extract(socket)) closed.mapped()->socket.reset();
}

void Loop::Poll() {
  if (is_polling_) return;
  is_polling_ = true;
  const double now = Now();
  attended_ms_ += Min(now - polled_at_ms_, kLongestFrameMs);
  polled_at_ms_ = now;
  RunTasks();
  // Before the timers, so that nothing times out whose answer is waiting.
  for (const Arrival& arrival : inbox_->Take()) {
    Dispatch(arrival);
    RunTasks();
  }
  while (RunTimer()) RunTasks();
  Sweep();
  is_polling_ = false;
}

void Loop::Dispatch(const Arrival& arrival) {
  const auto found = exchanges_.find(arrival.id);
  if (found == exchanges_.end()) return;
  const std::shared_ptr<Exchange> exchange = found->second;
  if (arrival.kind == Arrival::Kind::kEnd) Close(arrival.id);
  if (exchange->signal.IsLive()) exchange->handler(arrival);
}

void Loop::RunTasks() {
  for (int count = 0; count < kMaxTasksInARow; ++count) {
    const auto ready = std::find_if(tasks_.begin(), tasks_.end(), [](const Task& task) {
      return task.signal.IsLive() && (!task.condition || task.condition());
    });
    if (ready == tasks_.end()) return;
    std::list<Task> running;
    running.splice(running.end(), tasks_, ready);
    running.front().action();
  }
}

bool Loop::RunTimer() {
  auto first = timers_.end();
  double most_late_ms = -1;
  for (auto timer = timers_.begin(); timer != timers_.end(); ++timer) {
    const double late_ms = (timer->is_attended ? attended_ms_ : polled_at_ms_) - timer->due_ms;
    if (late_ms < 0 || late_ms <= most_late_ms || !timer->signal.IsLive()) continue;
    first = timer;
    most_late_ms = late_ms;
  }
  if (first == timers_.end()) return false;
  std::list<Timer> running;
  running.splice(running.end(), timers_, first);
  running.front().action();
  return true;
}

void Loop::Sweep() {
  TakeCancelled(tasks_);
  TakeCancelled(timers_);
  TakeCancelled(shutdown_tasks_);
  std::vector<ExchangeId> unwanted;
  for (const auto& [id, exchange] : exchanges_) {
    if (!exchange->signal.IsLive()) unwanted.push_back(id);
  }
  for (const ExchangeId id : unwanted) Close(id);
}

void Loop::Shutdown() {
  is_shutting_down_ = true;
  inbox_->Close();
  const std::list<Task> hooks = std::exchange(shutdown_tasks_, {});
  for (const Task& hook : hooks) {
    if (hook.signal.IsLive()) hook.action();
  }
  // In this order, so that the transport outlives its calls and sockets.
  const std::shared_ptr<Transport> transport = std::exchange(transport_, nullptr);
  const auto exchanges = std::exchange(exchanges_, {});
  const auto timers = std::exchange(timers_, {});
  const auto tasks = std::exchange(tasks_, {});
  shutdown_tasks_.clear();
}

}  // namespace matchfleet::detail
