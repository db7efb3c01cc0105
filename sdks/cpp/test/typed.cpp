// Plays through a generated header on a scripted network, and prints what it saw. The contract is that of
// test/engines/cpp-generated.test.ts. Arguments: a file with a host's first message, and one with its second.
#include <cstdio>
#include <fstream>
#include <sstream>

#include "scripted_fleet.h"

// As Unreal and Windows define them.
#define check(condition)
#define verify(condition)
#define min(first, second)
#define max(first, second)
#define ERROR 0
#define near
#define small char

#include "awkward.h"

namespace {

using matchfleet::Json;
using matchfleet::Untyped;

std::string Read(const char* path) { return (std::stringstream() << std::ifstream(path).rdbuf()).str(); }

}  // namespace

int main(int, char** arguments) {
  scripted::Fleet fleet(typed::ContractJson());
  typed::Room room;
  fleet.Queue([&room](const auto& found) { room = found.value; });
  auto& host = *fleet.network->FindSocket("ws://host");
  host.events.received(Read(arguments[1]));
  fleet.Poll();

  Json seen = Json::Object({{"contract", awkward::new_::ContractJson()}, {"view", Untyped(room.GetView())}});
  const typed::View view = room.GetView();
  seen.Set("named", Json::Array({view.class_, view.min_, view.hit_points, view.hit_points2,
                                 view.ships.at(7).mood == typed::ViewShipsEntityMood::kError}));
  seen.Set("neutral", Untyped(typed::Input()));
  room.OnHit([&seen](const typed::HitEvent& hit) { seen.Set("event", Untyped(hit)); });
  room.OnHit([&seen](const typed::HitEvent& hit) { seen.Set("damage", hit.damage); });
  room.CallGive({{1, 2}, std::nullopt}, [&seen](const auto& reply) { seen.Set("reply", reply.value.total); });
  seen.Set("command", host.sent.back().substr(2));
  room.CallPass({},
                [&seen](const auto& reply) { seen.Set("refusal", reply.error ? reply.error->reason : ""); });
  room.Predict([](const auto& now, const auto& input, const auto&, auto& changes) {
    changes.ships[7].x = now.ships.at(7).x + input.gear;
  });
  typed::Input input;
  input.gear = 5;
  room.SetInput(input);
  room.SmoothView();
  fleet.Poll(34);
  seen.Set("predicted", room.SmoothView().ships.at(7).x);
  host.events.received(Read(arguments[2]));
  fleet.Poll();
  std::puts(seen.Dump().c_str());
}
