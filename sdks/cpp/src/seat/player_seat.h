#pragma once

#include "room/client_room.h"

namespace matchfleet::detail {

/// The player's one search or seat. Calls that overlap share a room, since a second socket would displace the
/// first.
class PlayerSeat {
 public:
  using Found = Result<std::shared_ptr<ClientRoom>>;
  using FoundDone = Done<std::shared_ptr<ClientRoom>>;

  explicit PlayerSeat(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// `path` is the route that gives the ticket, and `options.request` its body.
  void Enter(std::string path, SearchOptions options, bool wants_latencies, FoundDone done);
  void EnterRoom(const std::string& room_id, FoundDone done);
  /// Gives null if there is none.
  void FindSearch(const Done<Json>& done);
  void ResumeSearch(SearchOptions options, FoundDone done);
  void CancelSearch(const Done<>& done);
  void Rejoin(const FoundDone& done);
  void Leave(const std::string& room_id, const Done<>& done);

 private:
  struct Search {
    bool IsAborted() const { return !wanted.IsLive(); }
    bool IsKeyed() const { return options->request["key"].IsString(); }

    Scope wanted;
    std::shared_ptr<const SearchOptions> options;
    FoundDone done;
    bool is_finished = false;
    /// For the ticket. None for a search that is taken up.
    std::optional<Request> request;
    int stale_tickets = 0;
    int seats = 0;
  };
  using SearchPointer = std::shared_ptr<Search>;

  SearchPointer Begin(SearchOptions options, FoundDone done, std::function<void(const SearchPointer&)> run);
  /// Counts as an aborted search, so that the next one waits for it.
  void Undo(const std::function<void(const Done<>&)>& run, const Done<>& done);
  void Finish(Search& search, Found found);
  void PrepareRequest(const SearchPointer& search, const std::string& path, bool wants_latencies);
  void AskForTicket(const SearchPointer& search);
  void Follow(const SearchPointer& search, const Json& ticket);
  void TakeSeat(const SearchPointer& search, const std::string& room_id, const std::optional<Route>& route);
  void LoseSeat(const SearchPointer& search, const Error& error);

  std::shared_ptr<ClientRoom> Live() const { return latest_ && !latest_->IsOver() ? latest_ : nullptr; }
  std::shared_ptr<ClientRoom> Join(const std::string& room_id, const std::optional<Route>& route,
                                   bool is_found_by_id);
  void FindSeat();
  void FindSavedSeat();
  void EndRejoin(const Found& found, bool was_saved);

  std::shared_ptr<Context> context_;
  std::shared_ptr<ClientRoom> latest_;
  std::list<SearchPointer> searches_;
  std::vector<FoundDone> rejoining_;
};

/// Gives the room once it has been entered.
void AwaitRoom(const std::shared_ptr<ClientRoom>& room, const PlayerSeat::FoundDone& done);

}  // namespace matchfleet::detail
