#include "seat/player_seat.h"

#include "core/errors.h"
#include "seat/ticket_watch.h"

namespace matchfleet::detail {
namespace {

constexpr int kMaxStaleTickets = 8;
constexpr int kMaxSeatsByKey = 3;

Request FindRoomRequest() { return Request("GET", "/v1/me/room").Hedged(); }

}  // namespace

void AwaitRoom(const std::shared_ptr<ClientRoom>& room, const PlayerSeat::FoundDone& done) {
  room->AwaitEntry([room, done](const Result<>& entry) {
    done(entry.error ? PlayerSeat::Found(*entry.error) : PlayerSeat::Found(room));
  });
}

/// Runs after a leave, and after aborted searches, whose withdrawal could otherwise cancel this one's ticket.
PlayerSeat::SearchPointer PlayerSeat::Begin(SearchOptions options, FoundDone done,
                                            std::function<void(const SearchPointer&)> run) {
  auto search = std::make_shared<Search>();
  search->options = std::make_shared<const SearchOptions>(std::move(options));
  search->done = std::move(done);
  std::list<SearchPointer> ending = searches_;
  ending.remove_if([](const SearchPointer& other) { return !other->IsAborted(); });
  searches_.push_back(search);
  const auto is_its_turn = [ending, room = latest_] {
    return !(room && room->GetDeparture().IsUnderWay()) &&
           std::all_of(ending.begin(), ending.end(),
                       [](const SearchPointer& other) { return other->is_finished; });
  };
  context_->loop.When({}, is_its_turn, [search, run = std::move(run)] { run(search); });
  return search;
}

void PlayerSeat::Undo(const std::function<void(const Done<>&)>& run, const Done<>& done) {
  const auto undo = [this, run](const SearchPointer& search) {
    run([this, search](const Result<>& undone) {
      Finish(*search, undone.error ? Found(*undone.error) : Found());
    });
  };
  Begin(
      {}, [done](const Found& found) { done(WithoutValue(found)); }, undo)
      ->wanted.Cancel();
}

void PlayerSeat::Finish(Search& search, Found found) {
  search.is_finished = true;
  search.done(std::move(found));
  searches_.remove_if([](const SearchPointer& other) { return other->is_finished; });
}

void PlayerSeat::Enter(std::string path, SearchOptions options, bool wants_latencies, FoundDone done) {
  Begin(std::move(options), std::move(done),
        [this, path = std::move(path), wants_latencies](const SearchPointer& search) {
          if (search->IsAborted()) return Finish(*search, SearchCancelled());
          if (!latest_) return PrepareRequest(search, path, wants_latencies);
          latest_->ConfirmLeave([this, search, path, wants_latencies](const Result<>& confirmed) {
            if (confirmed.error) return Finish(*search, *confirmed.error);
            PrepareRequest(search, path, wants_latencies);
          });
        });
}

void PlayerSeat::PrepareRequest(const SearchPointer& search, const std::string& path, bool wants_latencies) {
  const bool measures = wants_latencies && search->options->request["latencies"].IsNull();
  const auto measurement = measures ? context_->latencies.Measure() : nullptr;
  context_->loop.When(
      {}, [search, measurement] { return !measurement || measurement->is_done || search->IsAborted(); },
      [this, search, path, measurement] {
        Request& request = search->request.emplace("POST", path, search->options->request);
        request.body.Set("viewVersion", context_->contract->view_version);
        if (measurement && measurement->by_region.IsObject())
          request.body.Set("latencies", measurement->by_region);
        if (latest_ && !Live()) request.Lagging("already_in_room");
        // An abort lets a request that is under way finish, since only its answer names the ticket to
        // withdraw.
        request.retries = search->wanted;
        AskForTicket(search);
      });
}

void PlayerSeat::AskForTicket(const SearchPointer& search) {
  if (search->IsAborted() || !search->request) return Finish(*search, SearchCancelled());
  context_->api.Call({}, *search->request, [this, search](const Result<Json>& ticket) {
    if (ticket.error) return Finish(*search, search->IsAborted() ? SearchCancelled() : *ticket.error);
    // Until the control plane has heard of the arrival in the last room, it gives that room's ticket again.
    const bool is_stale = !search->IsKeyed() && latest_ && latest_->CanSleep() &&
                          ticket.value["roomId"].AsString() == latest_->GetId();
    if (!is_stale || ++search->stale_tickets == kMaxStaleTickets) return Follow(search, ticket.value);
    context_->loop.After({}, kMinTicketPollMs, [this, search] { AskForTicket(search); });
  });
}

void PlayerSeat::Follow(const SearchPointer& search, const Json& ticket) {
  AwaitMatch(*context_, search->wanted, ticket, search->options, [this, search](const Result<Json>& matched) {
    if (matched.error) return LoseSeat(search, *matched.error);
    if (const Json& assignment = matched.value["assignment"]; assignment.IsObject()) {
      const Route route{assignment["url"].AsString(), assignment["token"].AsString(), {}};
      return TakeSeat(search, assignment["roomId"].AsString(), route);
    }
    if (const Json& room_id = matched.value["roomId"]; room_id.IsString()) {
      return TakeSeat(search, room_id.AsString(), std::nullopt);
    }
    context_->api.Call({}, FindRoomRequest(), [this, search](const Result<Json>& room) {
      if (room.error) return LoseSeat(search, *room.error);
      TakeSeat(search, room.value["roomId"].AsString(), std::nullopt);
    });
  });
}

void PlayerSeat::TakeSeat(const SearchPointer& search, const std::string& room_id,
                          const std::optional<Route>& route) {
  const std::shared_ptr<ClientRoom> room = Join(room_id, route, search->IsKeyed());
  const auto entering = std::make_shared<Scope>();
  context_->loop.When(
      *entering, [search] { return search->IsAborted(); },
      // The seat of a key may be an old one, which an abort must not cost.
      [search, room] { search->IsKeyed() ? room->Disconnect() : room->Leave({}); });
  room->AwaitEntry([this, search, room, entering](const Result<>& entry) {
    entering->Cancel();
    if (room->GetDeparture().HasBegun() || search->IsAborted()) {
      return room->AwaitLeave(
          [this, search](const Result<>& left) { Finish(*search, left.error.value_or(SearchCancelled())); });
    }
    if (entry.error) return LoseSeat(search, *entry.error);
    Finish(*search, room);
  });
}

/// A seat may lapse before the player arrives. Their key gets them another.
void PlayerSeat::LoseSeat(const SearchPointer& search, const Error& error) {
  if (!search->request || !search->IsKeyed() || ++search->seats == kMaxSeatsByKey ||
      !HasCode(error, {"seat_gone", "no_room"})) {
    return Finish(*search, error);
  }
  context_->loop.After({}, search->seats * kMinTicketPollMs, [this, search] { AskForTicket(search); });
}

void PlayerSeat::EnterRoom(const std::string& room_id, FoundDone done) {
  Begin({}, std::move(done), [this, room_id](const SearchPointer& search) {
    const auto finish = [this, search](Found found) { Finish(*search, std::move(found)); };
    if (Live() && latest_->GetId() == room_id) return AwaitRoom(latest_, finish);
    Request request("POST", OwnRoomPath(room_id) + "/enter",
                    Json::Object({{"viewVersion", context_->contract->view_version}}));
    if (!Live()) request.Lagging("already_in_room");
    context_->api.Call({}, request.Hedged(), [this, room_id, finish](const Result<Json>& reply) {
      if (reply.error) return finish(*reply.error);
      AwaitRoom(
          Join(room_id, Route{reply.value["url"].AsString(), reply.value["token"].AsString(), {}}, true),
          finish);
    });
  });
}

void PlayerSeat::FindSearch(const Done<Json>& done) {
  context_->api.Call({}, Request("GET", "/v1/me/ticket").Hedged(), [this, done](const Result<Json>& ticket) {
    // The control plane hears of an arrival a moment late, and one from before this route answers
    // `not_found`.
    const bool is_none =
        ticket ? Live() && ticket.value["roomId"].AsString() == latest_->GetId()
               : !context_->session.IsSignedIn() || FailedWith(ticket, {"ticket_not_found", "not_found"});
    done(is_none ? Result<Json>() : ticket);
  });
}

void PlayerSeat::ResumeSearch(SearchOptions options, FoundDone done) {
  Begin(std::move(options), std::move(done), [this](const SearchPointer& search) {
    FindSearch([this, search](const Result<Json>& ticket) {
      if (ticket.value.IsObject()) return Follow(search, ticket.value);
      Finish(*search, ticket.error ? Found(*ticket.error) : Found());
    });
  });
}

void PlayerSeat::CancelSearch(const Done<>& done) {
  for (const SearchPointer& search : searches_) search->wanted.Cancel();
  const auto withdraw = [this](const Done<>& withdrawn) {
    FindSearch([this, withdrawn](const Result<Json>& ticket) {
      if (!ticket.value.IsObject()) return withdrawn(WithoutValue(ticket));
      Withdraw(context_->api, ticket.value["id"].AsString(), withdrawn);
    });
  };
  Undo(withdraw, done);
}

void PlayerSeat::Leave(const std::string& room_id, const Done<>& done) {
  Session& session = context_->session;
  if (Live() && (room_id.empty() || room_id == latest_->GetId())) return latest_->Leave(done);
  if (!room_id.empty()) {
    session.ForgetRoom(room_id);
    return context_->api.Call({}, {"DELETE", OwnRoomPath(room_id)},
                              [done](const Result<Json>& reply) { done(WithoutValue(reply)); });
  }
  if (const auto saved = session.GetRoom()) session.ForgetRoom(saved->room_id);
  Undo([this](const Done<>& left) { context_->api.GiveUpSeat({}, left); }, done);
}

std::shared_ptr<ClientRoom> PlayerSeat::Join(const std::string& room_id, const std::optional<Route>& route,
                                             bool is_found_by_id) {
  if (Live() && latest_->GetId() == room_id) return latest_;
  if (Live() && latest_->IsFoundById()) latest_->Disconnect();
  // A room that is saved from before a restart would pass for a newer seat, and keep this one from being
  // given up.
  Session& session = context_->session;
  if (const auto saved = session.GetRoom(); saved && saved->room_id != room_id)
    session.ForgetRoom(saved->room_id);
  latest_ =
      ClientRoom::Join(context_, {room_id, context_->contract->view_version, false, is_found_by_id}, route);
  return latest_;
}

void PlayerSeat::Rejoin(const FoundDone& done) {
  if (!context_->session.IsSignedIn()) return done({});
  rejoining_.push_back(done);
  if (rejoining_.size() == 1) FindSeat();
}

void PlayerSeat::FindSeat() {
  if (Live()) return AwaitRoom(latest_, [this](const Found& found) { EndRejoin(found, false); });
  if (!latest_ || !latest_->GetDeparture().HasBegun()) return FindSavedSeat();
  latest_->AwaitLeave([this, room = latest_](const Result<>&) {
    room->ConfirmLeave([this](const Result<>& confirmed) {
      confirmed.error ? EndRejoin(*confirmed.error, false) : FindSavedSeat();
    });
  });
}

void PlayerSeat::FindSavedSeat() {
  // Only the token tells whether the saved room is this player's.
  context_->session.LoadToken({}, [this](const Result<std::string>& token) {
    if (token.error) return EndRejoin(*token.error, false);
    if (const auto saved = context_->session.GetRoom()) {
      return AwaitRoom(Join(saved->room_id, Route{saved->url, {}, saved->resume}, saved->can_sleep),
                       [this](const Found& found) { EndRejoin(found, true); });
    }
    context_->api.Call({}, FindRoomRequest(), [this](const Result<Json>& room) {
      if (room.error) return EndRejoin(*room.error, false);
      AwaitRoom(Join(room.value["roomId"].AsString(), std::nullopt, false),
                [this](const Found& found) { EndRejoin(found, false); });
    });
  });
}

void PlayerSeat::EndRejoin(const Found& found, bool was_saved) {
  const Session& session = context_->session;
  const bool is_gone = FailedWith(found, {"seat_gone", "room_closed"});
  // The saved room is forgotten by now, but the player may have a seat in a newer one.
  if (is_gone && was_saved && !session.GetRoom() && !latest_->GetDeparture().HasBegun()) return FindSeat();
  const bool has_no_seat =
      is_gone || FailedWith(found, {"no_room", "rejoin_refused"}) || (!found && !session.IsSignedIn());
  for (const FoundDone& done : std::exchange(rejoining_, {})) done(has_no_seat ? Found() : found);
}

}  // namespace matchfleet::detail
