#include "seat/ticket_watch.h"

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

constexpr int kWaitSeconds = 10;
constexpr int kWaitSecondsWithProgress = 1;

/// The loop's actions own it, so it does not outlive the context.
class TicketWatch : public std::enable_shared_from_this<TicketWatch> {
 public:
  TicketWatch(Context& context, Signal wanted, std::shared_ptr<const SearchOptions> options, Done<Json> done)
      : context_(context),
        wanted_(std::move(wanted)),
        polling_(wanted_),
        options_(std::move(options)),
        done_(std::move(done)) {}

  void Start(const Json& ticket) {
    id_ = ticket["id"].AsString();
    context_.loop.When(
        watching_, [this] { return !wanted_.IsLive(); },
        [this, self = shared_from_this()] {
          // A failed withdrawal is harmless, since a ticket that nobody polls expires.
          Withdraw(context_.api, id_, [this, self](const Result<>&) { Finish(SearchCancelled()); });
        });
    if (wanted_.IsLive()) Read(Ticket::From(ticket), context_.loop.Now());
  }

 private:
  void Poll() {
    const int seconds = options_->on_progress ? kWaitSecondsWithProgress : kWaitSeconds;
    Request request("GET", TicketPath(id_) + "?wait=" + std::to_string(seconds));
    request.wait_ms = seconds * 1000.0;
    const double next_poll_ms = context_.loop.Now() + kMinTicketPollMs;
    context_.api.Call(polling_, request,
                      [this, self = shared_from_this(), next_poll_ms](const Result<Json>& reply) {
                        if (!reply) return Finish(reply);
                        Read(Ticket::From(reply.value), next_poll_ms);
                      });
  }

  void Read(const Ticket& ticket, double next_poll_ms) {
    Loop& loop = context_.loop;
    if (options_->on_progress) loop.Soon({}, [options = options_, ticket] { options->on_progress(ticket); });
    const bool is_asking = ticket.ready_check && !ticket.ready_check->accepted;
    if (is_asking && !is_asked_) AskPlayer(*ticket.ready_check);
    is_asked_ = is_asking;
    if (ticket.status == "searching") {
      loop.At(polling_, next_poll_ms, [this, self = shared_from_this()] { Poll(); });
    } else if (ticket.status == "matched") {
      // After `on_progress`, which may cancel.
      loop.Soon(polling_, [this, self = shared_from_this(), matched = ticket.json] { Finish(matched); });
    } else {
      Finish(ticket.status == "cancelled" ? SearchCancelled()
                                          : Error("ticket_expired", "The ticket expired"));
    }
  }

  void AskPlayer(const ReadyCheck& ready) {
    const auto accept = [watch = weak_from_this()] {
      if (const auto self = watch.lock()) self->Accept();
    };
    if (!options_->on_ready_check) return accept();
    context_.loop.Soon(polling_,
                       [options = options_, ready, accept] { options->on_ready_check(ready, accept); });
  }

  void Accept() {
    context_.api.Call(polling_, {"POST", TicketPath(id_) + "/accept"}, [this](const Result<Json>& reply) {
      // The player is asked again after the next poll.
      if (!reply) is_asked_ = false;
    });
  }

  void Finish(Result<Json> result) {
    watching_.Cancel();
    polling_.Cancel();
    done_(std::move(result));
  }

  Context& context_;
  Signal wanted_;
  Scope polling_;
  Scope watching_;
  std::shared_ptr<const SearchOptions> options_;
  Done<Json> done_;
  std::string id_;
  bool is_asked_ = false;
};

}  // namespace

void AwaitMatch(Context& context, const Signal& wanted, const Json& ticket,
                std::shared_ptr<const SearchOptions> options, Done<Json> done) {
  std::make_shared<TicketWatch>(context, wanted, std::move(options), std::move(done))->Start(ticket);
}

void Withdraw(Api& api, const std::string& ticket_id, const Done<>& done) {
  api.Call({}, {"DELETE", TicketPath(ticket_id)}, [&api, done](const Result<Json>& reply) {
    if (FailedWith(reply, {"already_matched"})) return api.GiveUpSeat({}, done);
    done(FailedWith(reply, {"ticket_not_found"}) ? Result<>() : WithoutValue(reply));
  });
}

}  // namespace matchfleet::detail
