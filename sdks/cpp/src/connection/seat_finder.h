#pragma once

#include "api/api.h"
#include "connection/dialer.h"

namespace matchfleet::detail {

inline constexpr double kGiveUpMs = 150000;
/// How long a host has to take the resume secret, once the control plane has refused the player's token.
inline constexpr double kSignedOutMs = 2000;

bool IsFinal(const Error& error);
/// While a host may still have the room, `no_room` can come from a store that was emptied and is being
/// refilled.
bool IsFinalFor(const Error& error, double searched_ms);
Error GaveUp(const Error& error);

/// The seat that a connection is for. Its owner keeps it up to date.
struct SeatClaim {
  std::string room_id;
  std::string view_version;
  bool is_spectator = false;
  /// The room is found by its id, and not as the player's one seat.
  bool is_found_by_id = false;
};

/// Gets a welcome for one room, trying the last known host and the control plane in turn.
class SeatFinder {
 public:
  struct Seeker {
    std::function<std::string(const Route&)> hello;
    std::function<void(std::size_t count)> on_bytes;
    /// Must take over the link's listener at once, since the same message may hold further records.
    std::function<void(std::shared_ptr<Link>, const Json& welcome)> on_welcome;
  };
  using Refused = std::function<void(const Failure&)>;
  /// The control plane names a host as a redirect does.
  using Answered = std::function<void(const LinkEnd&)>;

  SeatFinder(Loop& loop, Api& api, Dialer& dialer, const SeatClaim& claim, Seeker seeker)
      : loop_(loop), api_(api), dialer_(dialer), claim_(claim), seeker_(std::move(seeker)) {}

  /// The control plane is not asked before `may_ask` holds.
  void Find(const Signal& signal, std::optional<Route> known, std::function<bool()> may_ask, Refused give_up);
  /// Says hello on one route, on a socket of its own, until there is a welcome or the route is of no use.
  void Knock(const Signal& signal, const Route& route, const Action& give_up, int tries = 0);
  /// Asks the control plane where the room is.
  void Ask(const Signal& signal, bool is_silent, const Answered& answered);
  /// Closes the sockets of searches that have been cancelled.
  void DropCancelledHellos();
  /// Whether a hello was lately given up that a host may yet have accepted, in place of a newer socket's.
  bool MayHaveDisplacedItself() const;

 private:
  struct Search;
  struct Hello {
    std::shared_ptr<Link> link;
    Signal signal;
    Scope deadline;
  };

  void TryKnownRoute(const std::shared_ptr<Search>& search);
  void TryControlPlane(const std::shared_ptr<Search>& search);
  void EndRound(const std::shared_ptr<Search>& search, const Failure& error);
  int FailuresAfter(int tries, const Error& error) const;
  void Explain(const Signal& signal, const Failure& refusal, const Refused& explained);
  void Follow(const Signal& signal, const Route& route, double timeout_ms, const Refused& refused,
              int redirects = 0);
  void SayHello(const Signal& signal, const std::shared_ptr<Link>& link, const Route& route,
                double timeout_ms, const Answered& ended);
  std::shared_ptr<Link> Release(Link* link);

  Loop& loop_;
  Api& api_;
  Dialer& dialer_;
  const SeatClaim& claim_;
  Seeker seeker_;
  std::list<Hello> hellos_;
  std::optional<double> abandoned_at_ms_;
  bool was_welcomed_ = false;
};

}  // namespace matchfleet::detail
