#include "matchfleet/client.h"

#include <chrono>
#include <random>

#include "client_chat.h"
#include "client_lobby.h"
#include "core/errors.h"

namespace matchfleet {
namespace detail {

class FleetClient final : public Client {
 public:
  explicit FleetClient(const std::shared_ptr<Context>& context)
      : context_(context), loop_(context->loop), api_(context->api), seat_(context) {}
  ~FleetClient() override { loop_.Shutdown(); }

  void Poll() override {
    // A callback may destroy this client.
    const std::shared_ptr<Context> context = context_;
    context->loop.Poll();
  }

  bool IsSignedIn() const override { return context_->session.IsSignedIn(); }

  void SignInAsGuest(const std::string& name, Done<Guest> done) override {
    sign_ins_.emplace_back(name, loop_.Deferred(std::move(done)));
    if (sign_ins_.size() == 1) RequestGuest(name);
  }

  void Queue(const std::string& playlist, SearchOptions options, RoomDone done) override {
    options.request.Set("playlist", playlist);
    seat_.Enter("/v1/tickets", std::move(options), true, Presenting(std::move(done)));
  }

  void CreateRoom(const std::string& playlist, SearchOptions options, RoomDone done) override {
    options.request.Set("playlist", playlist);
    seat_.Enter("/v1/rooms", std::move(options), true, Presenting(std::move(done)));
  }

  void JoinRoom(const std::string& room_id, SearchOptions options, RoomDone done) override {
    seat_.Enter(RoomPath(room_id) + "/join", std::move(options), false, Presenting(std::move(done)));
  }

  void Spectate(const std::string& room_id, RoomDone done) override {
    api_.Call({}, Request("POST", RoomPath(room_id) + "/watch").Hedged(),
              [this, room_id, done = Presenting(std::move(done))](const Result<Json>& reply) {
                if (reply.error) return done(*reply.error);
                const Route route{reply.value["url"].AsString(), reply.value["token"].AsString(), {}};
                AwaitRoom(ClientRoom::Join(context_, {room_id, context_->contract->view_version, true, false},
                                           route),
                          done);
              });
  }

  void Rejoin(RoomDone done) override { seat_.Rejoin(Presenting(std::move(done))); }

  void EnterRoom(const std::string& room_id, RoomDone done) override {
    seat_.EnterRoom(room_id, Presenting(std::move(done)));
  }

  void LeaveRoom(const std::string& room_id, Done<> done) override {
    seat_.Leave(room_id, loop_.Deferred(std::move(done)));
  }

  void FindSearch(Done<std::optional<Ticket>> done) override {
    seat_.FindSearch([done = loop_.Deferred(std::move(done))](const Result<Json>& ticket) {
      if (ticket.error) return done(*ticket.error);
      done(ticket.value.IsNull() ? std::nullopt : std::optional(Ticket::From(ticket.value)));
    });
  }

  void ResumeSearch(SearchOptions options, RoomDone done) override {
    seat_.ResumeSearch(std::move(options), Presenting(std::move(done)));
  }

  void CancelSearch(Done<> done) override { seat_.CancelSearch(loop_.Deferred(std::move(done))); }

  void CreateLobby(const std::string& playlist, const Json& choices, LobbyDone done) override {
    FollowLobby(api_.Creation("/v1/lobbies", Json(choices).Set("playlist", playlist)), true, std::move(done));
  }

  void JoinLobby(const std::string& code, const Json& choices, LobbyDone done) override {
    FollowLobby(api_.Creation("/v1/lobbies/join", Json(choices).Set("code", code)), true, std::move(done));
  }

  void CurrentLobby(LobbyDone done) override {
    FollowLobby(Request("GET", kLobbyPath).Hedged(), false, std::move(done));
  }

  std::shared_ptr<Chat> JoinChat(const std::string& name, const Lobby* lobby) override {
    return ClientChat::Join(context_, lobby ? lobby->GetView().id : std::string(), name);
  }

  void ListRooms(const PageQuery& page, Done<Json> done) override {
    Read("/v1/rooms", page, std::move(done));
  }
  void MyRooms(Done<Json> done) override { Read("/v1/me/rooms", {}, std::move(done)); }
  void Ratings(Done<Json> done) override { Read("/v1/me/ratings", {}, std::move(done)); }
  void Matches(const PageQuery& page, Done<Json> done) override {
    Read("/v1/me/matches", page, std::move(done));
  }

  void Leaderboard(const std::string& playlist, const PageQuery& page, Done<Json> done) override {
    Read("/v1/leaderboards/" + Escaped(playlist), page, std::move(done));
  }

  void MatchResult(const std::string& room_id, Done<Json> done) override {
    api_.Call({}, Request("GET", RoomPath(room_id) + "/result").Lagging("result_not_found"),
              loop_.Deferred(std::move(done)));
  }

 private:
  PlayerSeat::FoundDone Presenting(RoomDone done) {
    return [done = loop_.Deferred(std::move(done))](const PlayerSeat::Found& found) {
      if (found.error) return done(*found.error);
      done(found.value ? found.value->Present() : nullptr);
    };
  }

  void Read(const std::string& path, const PageQuery& page, Done<Json> done) {
    std::string query;
    if (!page.after.empty()) query += "&after=" + Escaped(page.after);
    if (page.limit != 0) query += "&limit=" + std::to_string(page.limit);
    if (!query.empty()) query[0] = '?';
    api_.Call({}, {"GET", path + query}, loop_.Deferred(std::move(done)));
  }

  void RequestGuest(const std::string& name) {
    Request request("POST", "/v1/guests", Json::Object({{"name", name}}));
    const Session& session = context_->session;
    request.is_anonymous = !session.GetGuest() || session.GuestName() == name;
    api_.Call({}, request, [this, name](const Result<Json>& reply) {
      const Result<Guest> guest = TakeGuest(reply);
      // Calls in a row with one name, as from a double click, make one guest.
      for (; !sign_ins_.empty() && sign_ins_.front().first == name; sign_ins_.pop_front()) {
        sign_ins_.front().second(guest);
      }
      if (!sign_ins_.empty()) RequestGuest(sign_ins_.front().first);
    });
  }

  Result<Guest> TakeGuest(const Result<Json>& reply) {
    if (reply.error) return *reply.error;
    const Guest guest{reply.value["playerId"].AsString(), reply.value["token"].AsString()};
    if (!IsToken(guest.token))
      return Error("network", "POST /v1/guests answered, but not as Matchfleet does");
    const auto earlier = context_->session.GetGuest();
    context_->session.SaveGuest(guest);
    if (!earlier || earlier->player_id != guest.player_id) context_->feed.Restart();
    return guest;
  }

  void FollowLobby(const Request& request, bool is_new_member, LobbyDone done) {
    api_.Call({}, request,
              [this, is_new_member, done = loop_.Deferred(std::move(done))](const Result<Json>& view) {
                if (view.error) {
                  const bool has_none = !is_new_member && (!IsSignedIn() || view.error->code == "no_lobby");
                  return has_none ? done({}) : done(*view.error);
                }
                if (!lobby_ || lobby_->IsClosed() || lobby_->GetView().id != view.value["id"].AsString()) {
                  lobby_ = ClientLobby::Follow(context_, seat_, view.value, is_new_member);
                }
                done(lobby_->Lend());
              });
  }

  std::shared_ptr<Context> context_;
  Loop& loop_;
  Api& api_;
  PlayerSeat seat_;
  std::shared_ptr<ClientLobby> lobby_;
  /// By name. The first is under way.
  std::deque<std::pair<std::string, Done<Guest>>> sign_ins_;
};

namespace {

double SteadyClockMs() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

std::function<double()> SystemRandom() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  return [engine = std::mt19937_64(seed)]() mutable { return std::uniform_real_distribution<>()(engine); };
}

}  // namespace
}  // namespace detail

Result<std::unique_ptr<Client>> Client::Create(ClientOptions options) {
  using detail::InvalidArgument;
  const std::string given = options.url;
  options.url.erase(options.url.find_last_not_of('/') + 1);
  if (options.url.rfind("http://", 0) != 0 && options.url.rfind("https://", 0) != 0) {
    return InvalidArgument("url must start with http:// or https://, not \"" + given + "\"");
  }
  if (!options.transport) return InvalidArgument("transport must not be null");
  if (!options.token.empty() && !detail::IsToken(options.token)) {
    return InvalidArgument("token must be a JWT, with no spaces or line ends");
  }
  const auto contract = detail::Contract::Parse(options.contract);
  if (contract.error) return *contract.error;
  if (!options.clock) options.clock = detail::SteadyClockMs;
  if (!options.random) options.random = detail::SystemRandom();
  const auto context = std::make_shared<detail::Context>(options, contract.value);
  return std::unique_ptr<Client>(std::make_unique<detail::FleetClient>(context));
}

}  // namespace matchfleet
