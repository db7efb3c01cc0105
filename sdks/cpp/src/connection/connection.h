#pragma once

#include "connection/seat_finder.h"

namespace matchfleet::detail {

class ConnectionListener {
 public:
  virtual ~ConnectionListener() = default;
  virtual std::string Hello(const Route& route) = 0;
  virtual double RoundTripMs() const = 0;
  virtual void OnWelcome(const Json& welcome, const std::string& url) = 0;
  virtual void OnRecord(const HostRecord& record) = 0;
  virtual void OnBeat() = 0;
  virtual void OnStatus(ConnectionStatus status) = 0;
  virtual void OnClosed(const std::optional<Error>& error) = 0;
};

/// Keeps a player attached to one room, through moves, drops and silence.
class Connection {
 public:
  Connection(Loop& loop, Api& api, const SeatClaim& claim, ConnectionListener& listener);

  ConnectionStatus GetStatus() const { return status_; }
  std::int64_t Disconnects() const { return disconnects_; }
  std::int64_t BytesReceived() const { return bytes_received_; }
  /// A connection that failed for any other reason may have left the seat held.
  bool IsSeatGone() const { return is_seat_gone_; }

  /// Without a route, it starts by asking the control plane.
  void Connect(const std::optional<Route>& route, double delay_ms = 0);
  void Send(std::string message);
  /// Ends the socket, and goes on as after a drop.
  void Reject(const Error& error);
  /// Sends a last message and closes. `closed` hears how the host ended the socket, if it did so in time.
  void CloseAfter(std::string message, const std::function<void(const std::optional<Error>&)>& closed);
  void Close(const std::optional<Failure>& error);

  /// Silence is allowed for longer in a room whose snapshots are rare.
  double snapshot_gap_ms = 0;
  /// Once the match has a result, the end of the socket is no fault.
  bool has_match_ended = false;

 private:
  enum class StandbySearch { kNone, kKnocking, kRefused };

  void Attach(const std::shared_ptr<Link>& link, const Json& welcome);
  void AcceptWelcome(const std::string& url, const Json& welcome);
  void Detach();
  void OnBytes(std::size_t count);
  void OnRecord(const std::string& url, const HostRecord& record);
  void OnLinkEnd(const LinkEnd& end);
  void Beat();
  void SeekStandby();
  void ReportSilence(const Signal& signal, double started_at_ms);
  void SwitchTo(const Route& route);
  bool ExpectsMove() const { return loop_.Attended() < moving_until_ms_; }
  Signal BeginSearch();
  void EndSearch();
  void EndSearches();
  void SetStatus(ConnectionStatus status);

  Loop& loop_;
  const SeatClaim& claim_;
  ConnectionListener& listener_;
  Dialer dialer_;
  SeatFinder finder_;
  ConnectionStatus status_ = ConnectionStatus::kReconnecting;
  std::shared_ptr<Link> link_;
  std::optional<Route> resume_;
  std::optional<Route> standby_;
  Scope beating_;
  Scope leaving_;
  /// For looking for a host, or asking about a silent one.
  Scope search_;
  bool is_searching_ = false;
  Scope knocking_;
  StandbySearch standby_search_ = StandbySearch::kNone;
  /// The control plane says that the silent host is at a breakpoint.
  bool is_host_paused_ = false;
  bool is_seat_gone_ = false;
  int false_alarms_ = 0;
  int short_links_ = 0;
  std::int64_t disconnects_ = 0;
  std::int64_t bytes_received_ = 0;
  // By the attended clock.
  double heard_at_ms_ = 0;
  double false_alarm_at_ms_ = 0;
  double attached_at_ms_ = 0;
  double moving_until_ms_ = 0;
  double unsteady_since_ms_ = 0;
};

}  // namespace matchfleet::detail
