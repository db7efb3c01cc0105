#include "connection/seat_finder.h"

#include "core/errors.h"
#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

/// Short, since the control plane may know of a better host.
constexpr double kFirstResumeTimeoutMs = 2000;
constexpr double kHelloTimeoutMs = 5000;
constexpr double kRefillMs = 5000;
/// Longer than the control plane takes to notice a dead host, and name another.
constexpr double kUnreachableMs = 15000;
/// For this long, a hello that was given up may displace the socket that took its place.
constexpr double kOwnHelloMs = 2000;
constexpr int kMaxRedirects = 4;
constexpr double kKnockGapMs = 250;
/// A balancer goes on choosing a dead replica or gateway that refuses at once, so this many tries do not back
/// off.
constexpr int kQuickTries = 12;

/// After these, the same token or resume secret cannot succeed.
bool IsSpent(const Error& error) {
  return HasCode(error, {"token_invalid", "token_expired", "token_reused", "token_wrong_host", "token_stale",
                         "resume_invalid", "room_not_found"});
}

bool IsUnanswered(const Error& error) { return HasCode(error, {"network", "host_unreachable"}); }

}  // namespace

bool IsFinal(const Error& error) {
  return HasCode(error, {"replaced", "seat_gone", "rejoin_refused", "outdated_client", "room_closed",
                         "no_room", "room_full", "room_cannot_wake", "already_in_room"});
}

bool IsFinalFor(const Error& error, double searched_ms) {
  return IsFinal(error) && (error.code != "no_room" || searched_ms >= kRefillMs);
}

Error GaveUp(const Error& error) { return {error.code, "Gave up after 150 s: " + error.message}; }

struct SeatFinder::Search {
  /// The host that the control plane keeps naming, and that has not answered since it was first named.
  struct Unreached {
    std::string url;
    double since_ms;
    double for_ms;
    std::string cause;
  };

  Signal signal;
  std::optional<Route> route;
  std::function<bool()> may_ask;
  Refused give_up;
  double started_at_ms = 0;
  int round = 0;
  bool is_unanswered = false;
  std::optional<double> signed_out_at_ms;
  std::optional<Unreached> unreached;
};

void SeatFinder::Find(const Signal& signal, std::optional<Route> known, std::function<bool()> may_ask,
                      Refused give_up) {
  const auto search = std::make_shared<Search>();
  search->signal = signal;
  search->route = std::move(known);
  search->may_ask = std::move(may_ask);
  search->give_up = std::move(give_up);
  search->started_at_ms = loop_.Attended();
  TryKnownRoute(search);
}

void SeatFinder::TryKnownRoute(const std::shared_ptr<Search>& search) {
  const auto go_on = [this, search] {
    loop_.When(search->signal, search->may_ask, [this, search] { TryControlPlane(search); });
  };
  if (!search->route) return go_on();
  const bool is_first_resume = search->route->token.empty() && search->round == 0;
  Follow(search->signal, *search->route, is_first_resume ? kFirstResumeTimeoutMs : kHelloTimeoutMs,
         [this, search, go_on](const Failure& refusal) {
           if (IsFinal(refusal)) return Explain(search->signal, refusal, search->give_up);
           if (IsSpent(refusal)) search->route.reset();
           search->is_unanswered = IsUnanswered(refusal);
           go_on();
         });
}

void SeatFinder::TryControlPlane(const std::shared_ptr<Search>& search) {
  Ask(search->signal, search->is_unanswered, [this, search](const LinkEnd& answer) {
    if (!answer.redirect) {
      if (!IsFinal(answer.failure)) search->unreached.reset();
      return EndRound(search, answer.failure);
    }
    const std::string& url = answer.redirect->url;
    const bool is_same = search->unreached && search->unreached->url == url;
    const double since_ms = is_same ? search->unreached->since_ms : loop_.Attended();
    Follow(search->signal, *answer.redirect, kHelloTimeoutMs,
           [this, search, url, since_ms](const Failure& refusal) {
             if (IsFinal(refusal)) return Explain(search->signal, refusal, search->give_up);
             search->is_unanswered = IsUnanswered(refusal);
             search->unreached.reset();
             if (refusal.code == "network")
               search->unreached = {url, since_ms, loop_.Attended() - since_ms, refusal.message};
             EndRound(search, refusal);
           });
  });
}

void SeatFinder::EndRound(const std::shared_ptr<Search>& search, const Failure& error) {
  const double now = loop_.Attended();
  const bool has_route = search->route.has_value();
  if (error.code == "room_paused") search->started_at_ms = now;
  if (IsSignedOut(error)) {
    const double since_ms = search->signed_out_at_ms.value_or(now);
    search->signed_out_at_ms = since_ms;
    if (!has_route || (search->is_unanswered && now - since_ms >= kSignedOutMs))
      return search->give_up(error);
  } else {
    search->signed_out_at_ms.reset();
  }
  const bool is_over = has_route ? IsFinalFor(error, now - search->started_at_ms)
                                 : IsFinal(error) || error.code == "forbidden";
  if (const auto& unreached = search->unreached; unreached && unreached->for_ms >= kRefillMs) {
    // A player who was in the match keeps trying while the seat is held, so as to get its result.
    if (was_welcomed_ ? is_over && error.code == "no_room" : is_over || unreached->for_ms >= kUnreachableMs) {
      return search->give_up(
          Error("host_unreachable",
                "The control plane answers, but the room's host cannot be reached. " + unreached->cause));
    }
  }
  if (is_over) return search->give_up(error);
  const double left_ms = search->started_at_ms + kGiveUpMs - now;
  if (left_ms <= 0) return search->give_up(GaveUp(error));
  // A host may still take the resume secret, so a Retry-After from the control plane must not hold it up.
  const int failures = FailuresAfter(search->round++, error);
  const double delay_ms = has_route && error.code != "room_restoring" ? loop_.BackoffMs(failures)
                                                                      : api_.RetryDelayMs(error, failures);
  loop_.After(search->signal, Min(delay_ms, left_ms), [this, search] { TryKnownRoute(search); });
}

void SeatFinder::Knock(const Signal& signal, const Route& route, const Action& give_up, int tries) {
  const auto on_end = [this, signal, route, give_up, tries](const LinkEnd& end) {
    if (end.redirect || IsFinal(end.failure) || IsSpent(end.failure)) return give_up();
    loop_.After(signal, kKnockGapMs + loop_.BackoffMs(FailuresAfter(tries, end.failure)),
                [this, signal, route, give_up, tries] { Knock(signal, route, give_up, tries + 1); });
  };
  SayHello(signal, dialer_.Dial(route.url), route, kHelloTimeoutMs, on_end);
}

int SeatFinder::FailuresAfter(int tries, const Error& error) const {
  return was_welcomed_ && error.code == "network" ? Max(0, tries - kQuickTries) : tries;
}

void SeatFinder::Ask(const Signal& signal, bool is_silent, const Answered& answered) {
  Request request("POST", RoomPath(claim_.room_id) + "/watch");
  if (!claim_.is_spectator) {
    request.path = claim_.is_found_by_id ? OwnRoomPath(claim_.room_id) + "/enter" : "/v1/me/rejoin";
    request.body = Json::Object();
    if (claim_.is_found_by_id) request.body.Set("viewVersion", claim_.view_version);
    if (is_silent) request.body.Set("silent", true);
  }
  api_.CallOnce(signal, request.Hedged(), [this, signal, answered](const Result<Json>& reply) {
    const auto refuse = [answered](const Failure& failure) { answered({std::nullopt, failure}); };
    if (!reply.error) {
      if (claim_.is_spectator || reply.value["roomId"].AsString() == claim_.room_id) {
        return answered({Route{reply.value["url"].AsString(), reply.value["token"].AsString(), {}}, {}});
      }
      return refuse(Error("seat_gone", "The player has since been seated in another room"));
    }
    Error refusal = *reply.error;
    if (refusal.code == "no_room") return Explain(signal, refusal, refuse);
    // From a host this code means "look elsewhere", but here there is nowhere else.
    if (refusal.code == "room_not_found") refusal.code = "no_room";
    // A player in a room was signed in, so the cause is that their guest has been refused since.
    if (refusal.code == "not_signed_in") refusal.code = "unauthorized";
    refuse(refusal);
  });
}

/// Looks up the result of a room that is gone. For a voided room, no host ever sends one.
void SeatFinder::Explain(const Signal& signal, const Failure& refusal, const Refused& explained) {
  if (claim_.is_spectator || !HasCode(refusal, {"no_room", "room_closed"})) return explained(refusal);
  Request request("GET", RoomPath(claim_.room_id) + "/result");
  if (refusal.code == "room_closed") request.Lagging("result_not_found");
  api_.Call(signal, request.Hedged(), [refusal, explained](const Result<Json>& reply) {
    if (!reply) return explained(refusal);
    const Json& result = reply.value;
    Failure over(Error("room_closed", "The match is over, with the outcome " + result["outcome"].Dump()));
    over.ended = Json::Object({{"type", "ended"},
                               {"outcome", result["outcome"]},
                               {"winner", result["winner"]},
                               {"data", result["data"]}});
    explained(over);
  });
}

void SeatFinder::Follow(const Signal& signal, const Route& route, double timeout_ms, const Refused& refused,
                        int redirects) {
  SayHello(signal, dialer_.Take(route.url), route, timeout_ms,
           [this, signal, refused, redirects](const LinkEnd& end) {
             if (!end.redirect) return refused(end.failure);
             if (redirects == kMaxRedirects)
               return refused(Error("room_not_found", "Redirected more than 4 times in a row"));
             Follow(signal, *end.redirect, kHelloTimeoutMs, refused, redirects + 1);
           });
}

void SeatFinder::SayHello(const Signal& signal, const std::shared_ptr<Link>& link, const Route& route,
                          double timeout_ms, const Answered& ended) {
  Hello& hello = hellos_.emplace_back();
  hello.link = link;
  hello.signal = signal;
  // The link owns its listener, which so must not own the link.
  Link* const plain = link.get();
  loop_.Timeout(hello.deadline, timeout_ms, [this, plain, timeout_ms] {
    if (plain->IsOpen()) abandoned_at_ms_ = loop_.Attended();
    plain->Fail(Error("network", std::string(plain->IsOpen() ? "No welcome" : "No answer") + " came from " +
                                     plain->Url() + " within " + Json(timeout_ms).Dump() + " ms"));
  });
  Link::Listener listener;
  listener.on_open = [this, plain, route] { plain->Send(seeker_.hello(route)); };
  listener.on_bytes = seeker_.on_bytes;
  listener.on_record = [this, plain](const HostRecord& record) {
    if (!record.Is("welcome")) return;
    was_welcomed_ = true;
    seeker_.on_welcome(Release(plain), record.message);
  };
  listener.on_end = [this, plain, ended](const LinkEnd& end) {
    Release(plain);
    ended(end);
  };
  if (link->IsOpen()) listener.on_open();
  link->SetListener(std::move(listener));
}

std::shared_ptr<Link> SeatFinder::Release(Link* link) {
  std::shared_ptr<Link> owned = link->shared_from_this();
  hellos_.remove_if([link](const Hello& hello) { return hello.link.get() == link; });
  return owned;
}

void SeatFinder::DropCancelledHellos() {
  hellos_.remove_if([this](const Hello& hello) {
    if (hello.signal.IsLive()) return false;
    if (hello.link->IsOpen()) abandoned_at_ms_ = loop_.Attended();
    hello.link->Close();
    return true;
  });
}

bool SeatFinder::MayHaveDisplacedItself() const {
  return abandoned_at_ms_ && loop_.Attended() - *abandoned_at_ms_ < kOwnHelloMs;
}

}  // namespace matchfleet::detail
