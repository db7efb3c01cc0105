// libFuzzer's targets. An input's first byte picks the target, its second the contract, and the rest is
// messages with "~~~" between them. test/engines/cpp-fuzz.fixture.ts writes the contracts and the seeds, and
// runs it.
#include <cstdlib>
#include <fstream>

#include "codec/view_decoder.h"
#include "core/errors.h"
#include "matchfleet/typed.h"
#include "room/blend.h"
#include "scripted_fleet.h"

namespace {

using matchfleet::Json;
using Messages = std::vector<std::string>;
namespace sdk = matchfleet::detail;

struct Game {
  std::string text;
  std::shared_ptr<const sdk::Contract> contract;
};

void Require(bool holds) {
  if (!holds) std::abort();
}

std::vector<Game> ReadGames() {
  std::vector<Game> games;
  std::ifstream file("contracts.jsonl");
  for (std::string line; std::getline(file, line);) {
    games.push_back({line, sdk::Contract::Parse(line).value});
    Require(games.back().contract != nullptr);
  }
  Require(!games.empty());
  return games;
}

/// A whole view, and then deltas.
void FuzzViews(const Game& game, const Messages& messages) {
  sdk::Frame frame;
  Json last;
  for (const std::string& bytes : messages) {
    sdk::Snapshot snapshot;
    snapshot.is_whole = frame.empty();
    snapshot.view = bytes;
    auto decoded = sdk::DecodeSnapshot(*game.contract, snapshot, frame);
    if (decoded.error) return Require(decoded.error->code == "malformed_message");
    frame = std::move(decoded.value);
    Json view = sdk::ViewOf(*game.contract, frame);
    sdk::Blend(game.contract->view, last, view, 0.5);
    last = std::move(view);
  }
}

void FuzzJson(const Game&, const Messages& messages) {
  for (const std::string& text : messages) {
    sdk::Contract::Parse(text);
    const Json json = Json::Parse(text).value_or(Json());
    const std::string dumped = json.Dump();
    Require(Json::Parse(dumped).value_or(Json("unreadable")).Dump() == dumped);
    matchfleet::Ticket::From(json);
    matchfleet::LobbyView::From(json);
    matchfleet::Roster::From(json);
    matchfleet::Typed<std::map<int, std::vector<std::optional<std::int32_t>>>>(json);
    Require(sdk::ValidateRecord({std::nullopt, json}).error.value_or(sdk::Malformed("")).code ==
            "malformed_message");
  }
}

/// Predicts that every entity stays as it is.
Json StandStill(const Json& view, const Json&, const matchfleet::PredictContext&) { return view; }

/// A client that plays, draws and calls, while its host says these.
void FuzzHostMessages(const Game& game, const Messages& messages) {
  scripted::Fleet fleet(game.text);
  std::shared_ptr<matchfleet::Room> room;
  fleet.Queue([&room](const auto& found) {
    room = found.value;
    if (room) room->Predict(StandStill);
  });
  for (const std::string& message : messages) {
    for (auto& socket : fleet.network->sockets) socket.events.opened();
    if (const auto* host = fleet.network->FindSocket("ws://host")) host->events.received(message);
    fleet.Poll();
    fleet.Poll(message.empty() ? 100 : 40);
    if (!room) continue;
    room->Call("go", {});
    room->SmoothView();
  }
  if (room) room->Leave();
  fleet.Poll(100);
}

/// A client that uses every part of the control plane. A message's first byte says whose answer it is.
void FuzzControlPlane(const Game& game, const Messages& messages) {
  scripted::Fleet fleet(game.text, [&messages](matchfleet::ClientOptions& options) {
    options.saved_session = messages.back();
    options.save_session = [](const std::string&) {};
  });
  matchfleet::Client& client = *fleet.client;
  std::shared_ptr<matchfleet::Lobby> lobby;
  client.SignInAsGuest("Ada");
  client.CreateLobby("duel", {}, [&lobby](const auto& made) { lobby = made.value; });
  client.Queue("duel", {}, {});
  client.Rejoin({});
  const auto chat = client.JoinChat("Ada");
  chat->Ping("1", {});
  for (const std::string& message : messages) {
    for (auto& socket : fleet.network->sockets) socket.events.opened();
    fleet.Poll(100);
    if (message.empty()) continue;
    const char to = message[0];
    const std::string body = message.substr(1);
    if (to == 'C' || to == 'F' || to == 'H') {
      const auto* socket = fleet.network->FindSocket(to == 'C'   ? "/v1/chat"
                                                     : to == 'F' ? "/v1/events"
                                                                 : "ws://host");
      if (socket) socket->events.received(body);
    } else if (to == 'X') {
      client.CancelSearch();
    } else {
      fleet.Answer(to == '2'   ? 200
                   : to == '4' ? 409
                               : 4 * static_cast<unsigned char>(to),
                   body, body.substr(0, 12));
    }
  }
  fleet.Poll(100);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<Game> games = ReadGames();
  constexpr void (*kTargets[])(const Game&, const Messages&) = {FuzzViews, FuzzJson, FuzzHostMessages,
                                                                FuzzControlPlane};
  if (size < 2) return 0;
  const std::string rest(data + 2, data + size);
  Messages messages;
  for (std::size_t at = 0; at <= rest.size(); at += messages.back().size() + 3) {
    messages.push_back(rest.substr(at, rest.find("~~~", at) - at));
  }
  kTargets[data[0] % 4](games[data[1] % games.size()], messages);
  return 0;
}
