#include "connection/connection.h"

#include "core/errors.h"
#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

constexpr double kBeatMs = 250;
constexpr double kSilenceMs = 1500;
constexpr double kSilentPollMs = 500;
/// After this much silence, a hello goes to the standby, to be there when it takes over. Each false alarm
/// doubles it, until there has been none for a while.
constexpr double kStandbyAfterMs = 500;
constexpr double kFalseAlarmMemoryMs = 20000;
/// For this long after `moving`, silence is taken for the move's pause.
constexpr double kMoveMs = 5000;
/// After a drop, the standby has this long before the control plane is asked too.
constexpr double kStandbyHeadStartMs = 1000;
/// How long to wait for a silent host once the match has a result.
constexpr double kEndedSilenceMs = 5000;
constexpr double kLeaveTimeoutMs = 3000;
/// After two links in a row that lasted less than this, reconnects back off.
constexpr double kSteadyMs = 1000;
/// A host takes up to 10 s to find that a client cannot keep up.
constexpr double kSteadyReadingMs = 15000;

}  // namespace

Connection::Connection(Loop& loop, Api& api, const SeatClaim& claim, ConnectionListener& listener)
    : loop_(loop),
      claim_(claim),
      listener_(listener),
      dialer_(loop, [this] { return listener_.RoundTripMs(); }),
      finder_(loop, api, dialer_, claim,
              {[this](const Route& route) { return listener_.Hello(route); },
               [this](std::size_t count) { bytes_received_ += static_cast<std::int64_t>(count); },
               [this](const std::shared_ptr<Link>& link, const Json& welcome) { Attach(link, welcome); }}) {}

void Connection::Connect(const std::optional<Route>& route, double delay_ms) {
  const auto find = [this, route, signal = BeginSearch()] {
    const auto may_ask = [this, due_ms = loop_.Now() + kStandbyHeadStartMs] {
      return standby_search_ != StandbySearch::kKnocking || loop_.Now() >= due_ms;
    };
    finder_.Find(signal, route, may_ask, [this](const Failure& error) {
      Close(has_match_ended ? std::nullopt : std::optional(error));
    });
  };
  if (delay_ms <= 0) return find();
  loop_.After(search_, delay_ms, find);
}

void Connection::Send(std::string message) {
  if (link_) link_->Send(std::move(message));
}

void Connection::Reject(const Error& error) {
  if (link_) link_->Fail(error);
}

void Connection::CloseAfter(std::string message,
                            const std::function<void(const std::optional<Error>&)>& closed) {
  EndSearches();
  beating_.Cancel();
  Send(std::move(message));
  const auto finish = [this, closed](const std::optional<Error>& end) {
    leaving_.Cancel();
    Close(std::nullopt);
    closed(end);
  };
  if (!link_ || status_ != ConnectionStatus::kConnected) return finish(std::nullopt);
  loop_.Timeout(leaving_.Restart(), kLeaveTimeoutMs, [finish] { finish(std::nullopt); });
  Link::Listener listener;
  listener.on_end = [finish](const LinkEnd& end) {
    finish(end.redirect ? std::nullopt : std::optional<Error>(end.failure));
  };
  link_->SetListener(std::move(listener));
}

void Connection::Attach(const std::shared_ptr<Link>& link, const Json& welcome) {
  EndSearches();
  // A silent socket is given up only now that another has been welcomed.
  if (link_ && !ExpectsMove()) ++disconnects_;
  Detach();
  link_ = link;
  dialer_.NoteWelcome(link->Url());
  attached_at_ms_ = heard_at_ms_ = loop_.Attended();
  link->SetListener({nullptr, [this](std::size_t count) { OnBytes(count); },
                     [this, url = link->Url()](const HostRecord& record) { OnRecord(url, record); },
                     [this](const LinkEnd& end) { OnLinkEnd(end); }});
  loop_.After(beating_.Restart(), kBeatMs, [this] { Beat(); });
  AcceptWelcome(link->Url(), welcome);
  SetStatus(ConnectionStatus::kConnected);
}

void Connection::AcceptWelcome(const std::string& url, const Json& welcome) {
  moving_until_ms_ = 0;
  resume_ = claim_.is_spectator ? std::nullopt : std::optional(Route{url, {}, welcome["resume"].AsString()});
  standby_.reset();
  listener_.OnWelcome(welcome, url);
}

void Connection::Detach() {
  beating_.Cancel();
  if (link_) std::exchange(link_, nullptr)->Close();
}

void Connection::OnBytes(std::size_t count) {
  bytes_received_ += static_cast<std::int64_t>(count);
  heard_at_ms_ = loop_.Attended();
  if (standby_search_ != StandbySearch::kNone) {
    ++false_alarms_;
    false_alarm_at_ms_ = heard_at_ms_;
  }
  const bool was_searching = is_searching_;
  EndSearches();
  if (!was_searching) return;
  dialer_.DiscardSpare();
  SetStatus(ConnectionStatus::kConnected);
}

void Connection::OnRecord(const std::string& url, const HostRecord& record) {
  const Json& message = record.message;
  if (record.Is("standby")) {
    standby_ = {
        message["url"].IsString() ? message["url"].AsString() : url, {}, message["resume"].AsString()};
  } else if (record.Is("moving")) {
    moving_until_ms_ = loop_.Attended() + kMoveMs;
    dialer_.OpenSpare(message["url"].AsString());
  } else if (record.Is("welcome")) {
    // A gateway keeps the socket open while the room moves, and the next host says welcome on it.
    AcceptWelcome(url, message);
  } else {
    listener_.OnRecord(record);
  }
}

void Connection::OnLinkEnd(const LinkEnd& end) {
  const Failure& error = end.failure;
  Detach();
  if (!end.redirect && has_match_ended) return Close(std::nullopt);
  // A spectator gets no redirect, and asks where the room has gone.
  if (end.redirect || (claim_.is_spectator && error.code == "room_not_found")) {
    Connect(end.redirect);
    return SetStatus(ConnectionStatus::kMoving);
  }
  ++disconnects_;
  const bool is_own_doing = error.code == "replaced" && finder_.MayHaveDisplacedItself();
  if (IsFinal(error) && !is_own_doing) return Close(error);
  if (HasCode(error, {"network", "host_unreachable", "room_restoring"})) SeekStandby();
  const double now = loop_.Attended();
  const bool is_short = now - attached_at_ms_ < (error.code == "too_slow" ? kSteadyReadingMs : kSteadyMs);
  short_links_ = is_short ? short_links_ + 1 : 0;
  if (short_links_ <= 1) unsteady_since_ms_ = now;
  if (now - unsteady_since_ms_ >= kGiveUpMs) return Close(GaveUp(error));
  Connect(resume_, short_links_ > 1 ? loop_.BackoffMs(short_links_ - 2) : 0);
  SetStatus(ConnectionStatus::kReconnecting);
}

void Connection::Beat() {
  loop_.After(beating_, kBeatMs, [this] { Beat(); });
  const double now = loop_.Attended();
  if (is_host_paused_) {
    // No acks either: the host would read them all at once on waking, and take them for a flood.
    heard_at_ms_ = now;
    return;
  }
  listener_.OnBeat();
  if (now - false_alarm_at_ms_ > kFalseAlarmMemoryMs) false_alarms_ = 0;
  const double silent_ms = now - heard_at_ms_;
  const double limit_ms = Max(kSilenceMs, 1.5 * snapshot_gap_ms);
  // A move is slow when hosts are busy, and one more socket from each player would make it slower.
  const double patience_ms =
      ExpectsMove() ? limit_ms : Max(std::ldexp(kStandbyAfterMs, false_alarms_), 3 * snapshot_gap_ms);
  if (silent_ms >= Min(limit_ms, patience_ms)) SeekStandby();
  if (has_match_ended) {
    if (silent_ms >= kEndedSilenceMs) Close(std::nullopt);
  } else if (silent_ms >= kGiveUpMs) {
    ++disconnects_;
    Close(Error("network", "The host was silent for 150 s"));
  } else if (silent_ms >= limit_ms && !is_searching_) {
    const Signal signal = BeginSearch();
    ReportSilence(signal, now);
    // Only through a gateway has the standby the same address. It may be the gateway that has died.
    if (resume_ && standby_ && standby_->url == resume_->url) finder_.Knock(signal, *resume_, [] {});
    SetStatus(ConnectionStatus::kReconnecting);
  }
}

void Connection::SeekStandby() {
  if (!standby_ || standby_search_ != StandbySearch::kNone) return;
  standby_search_ = StandbySearch::kKnocking;
  finder_.Knock(knocking_.Restart(), *standby_, [this] { standby_search_ = StandbySearch::kRefused; });
}

/// The silent link is given up only when another socket has opened. The control plane may name the same
/// paused host again, and then the old link is the first to work when that host wakes.
void Connection::ReportSilence(const Signal& signal, double started_at_ms) {
  finder_.Ask(signal, true, [this, signal, started_at_ms](const LinkEnd& answer) {
    const Failure& error = answer.failure;
    is_host_paused_ = error.code == "room_paused";
    double delay_ms = kSilentPollMs * (0.9 + loop_.Random() / 5);
    if (answer.redirect) {
      Link& spare = dialer_.OpenSpare(answer.redirect->url);
      if (spare.IsOpen()) return SwitchTo(*answer.redirect);
      Link::Listener listener;
      listener.on_open = [this, signal, route = *answer.redirect] {
        if (signal.IsLive()) SwitchTo(route);
      };
      spare.SetListener(std::move(listener));
    } else {
      const double asked_ms = loop_.Attended() - started_at_ms;
      // Without a token nobody will name another host, so all that is left is to resume on a new socket.
      if (IsFinalFor(error, asked_ms) || (IsSignedOut(error) && asked_ms >= kSignedOutMs)) {
        if (link_) link_->Fail(error);
        return;
      }
      delay_ms = error.code == "room_restoring" ? delay_ms / 2 : delay_ms + error.retry_after_seconds * 1000;
    }
    loop_.After(signal, delay_ms, [this, signal, started_at_ms] { ReportSilence(signal, started_at_ms); });
  });
}

void Connection::SwitchTo(const Route& route) {
  // The control plane's answer may overtake the redirect of a slow move.
  if (!ExpectsMove() || (link_ && route.url == link_->Url())) ++disconnects_;
  Detach();
  Connect(route);
}

Signal Connection::BeginSearch() {
  EndSearch();
  is_searching_ = true;
  return search_.Restart();
}

void Connection::EndSearch() {
  search_.Cancel();
  is_searching_ = is_host_paused_ = false;
  finder_.DropCancelledHellos();
}

void Connection::EndSearches() {
  knocking_.Cancel();
  standby_search_ = StandbySearch::kNone;
  EndSearch();
}

void Connection::Close(const std::optional<Failure>& error) {
  if (status_ == ConnectionStatus::kClosed) return;
  is_seat_gone_ = error && (HasCode(*error, {"seat_gone", "rejoin_refused", "room_closed", "no_room"}) ||
                            (error->code == "replaced" && !claim_.is_found_by_id));
  EndSearches();
  dialer_.DiscardSpare();
  Detach();
  const bool is_match_over = error && !error->ended.IsNull();
  if (is_match_over) listener_.OnRecord({std::nullopt, error->ended});
  SetStatus(ConnectionStatus::kClosed);
  listener_.OnClosed(error && !is_match_over ? std::optional<Error>(*error) : std::nullopt);
}

void Connection::SetStatus(ConnectionStatus status) {
  if (std::exchange(status_, status) != status) listener_.OnStatus(status);
}

}  // namespace matchfleet::detail
