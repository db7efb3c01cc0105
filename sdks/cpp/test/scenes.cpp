// Each scene plays on a scripted network and a virtual clock, and gives what it saw. All are printed as JSON,
// for test/engines/cpp-safety.test.ts to judge.
#include <cstdio>
#include <thread>

#include "scripted_fleet.h"

namespace {

using matchfleet::Json;
using scripted::Fleet;
using RoomPointer = std::shared_ptr<matchfleet::Room>;

constexpr const char* kContract = R"({"format":1,"viewVersion":"v","tickRate":30,
  "input":{"x":{"kind":"int","min":-1,"max":1}},"view":{"turn":{"kind":"fixed","min":0,"max":15,"precision":1}}})";
constexpr char kAck = 3;

std::string Control(const std::string& json) { return scripted::Record(1, json); }

/// A whole view, whose `turn` is from 0 to 15.
std::string Snapshot(char tick, int turn = 3, char ack = 0) {
  return scripted::Record(
      2, std::string{tick, ack, 1, 0, static_cast<char>(0x15 + turn % 4 * 64), static_cast<char>(turn / 4)});
}

std::string Welcome(int max_queued = 999) {
  return Control(R"({"type":"welcome","hostId":"a","seat":0,"team":0,"tick":1,"tickRate":30,"ack":0,"event":0,
    "timeline":1,"resume":"secret",
    "commands":{"received":0,"nextReply":1,"maxBytes":99,"perSecond":9,"burst":9},"maxQueuedInputs":)" +
                 std::to_string(max_queued) + "}") +
         Control(R"({"type":"roster","seats":[]})") + Control(R"({"type":"event","seq":1,"name":"early"})") +
         Snapshot(1);
}

void HostSays(Fleet& fleet, const std::string& message) {
  if (const auto* host = fleet.network->FindSocket("ws://host"))
    std::thread(host->events.received, message).join();
}

RoomPointer Enter(Fleet& fleet, int max_queued = 999) {
  RoomPointer room;
  fleet.Queue([&room](const auto& found) { room = found.value; });
  HostSays(fleet, Welcome(max_queued));
  fleet.Poll();
  return room;
}

/// Does `deed` in the callback of that number, and gives the callbacks that ran.
Json Interrupt(const std::string& deed, std::size_t at) {
  Fleet fleet(kContract);
  RoomPointer room;
  Json heard = Json::Array();
  bool is_polling = false;
  const auto hear = [&](const char* name) {
    return [&, name](const auto&...) {
      heard.Push(is_polling ? name : "outside a poll");
      if (heard.Size() != at + 1) return;
      if (deed == "destroy") fleet.client.reset();
      if (deed == "leave") room->Leave();
      if (deed == "disconnect") room->Disconnect();
      if (deed == "drop" || deed == "leave") room.reset();
      if (deed == "poll") fleet.Poll();
    };
  };
  fleet.Queue([&](const auto& found) {
    room = found.value;
    room->on = {hear("snapshot"), hear("roster"), hear("notice"), hear("event"),
                hear("status"),   hear("moved"),  hear("ended"),  hear("closed")};
    room->Call("go", {}, hear("reply"));
    hear("entered")();
  });
  for (const std::string& message :
       {Welcome(), Control(R"({"type":"reply","seq":2,"tick":1,"command":1,"ok":true})") + Snapshot(2),
        Control(R"({"type":"ended"})") + Control(R"({"type":"error","code":"room_closed","message":""})")}) {
    HostSays(fleet, message);
    is_polling = true;
    fleet.Poll(10);
    is_polling = false;
  }
  fleet.client.reset();
  for (auto& socket : fleet.network->sockets) {
    if (!socket.is_closed) heard.Push("a socket is left open");
    socket.events.received("late");
  }
  if (room) room->Leave(hear("after the client"));
  if (room && room->GetStatus() != matchfleet::ConnectionStatus::kClosed) heard.Push("the room is left open");
  return heard;
}

Json Interruptions() {
  Json all;
  for (const char* deed : {"destroy", "drop", "leave", "disconnect", "poll"}) {
    Json runs;
    for (std::size_t at = 0; at < 9; ++at) runs.Push(Interrupt(deed, at));
    all.Set(deed, runs);
  }
  return all;
}

Json Gaps() {
  Fleet fleet(kContract);
  const RoomPointer room = Enter(fleet);
  const auto after = [&](int polls, double gap_ms, bool is_host_heard) {
    const std::int64_t before = room->GetStats().inputs_sent;
    for (int poll = 0; poll < polls; ++poll) {
      if (is_host_heard) HostSays(fleet, Snapshot(2));
      fleet.Poll(gap_ms);
    }
    return Json::Object({{"inputs", room->GetStats().inputs_sent - before},
                         {"isConnected", room->GetStatus() == matchfleet::ConnectionStatus::kConnected},
                         {"sockets", fleet.network->sockets.size()},
                         {"requests", fleet.network->requests.size()}});
  };
  return Json::Object({{"slowFrames", after(10, 91, true)},
                       {"stall", after(1, 600000, false)},
                       {"silence", after(150, 10, false)}});
}

/// The inputs made with no further snapshot, after one whose `ack` ran 19 steps ahead of a stalled game.
Json InputsAfterStall() {
  Fleet fleet(kContract);
  const RoomPointer room = Enter(fleet, 16);
  HostSays(fleet, Snapshot(20, 3, 19));
  fleet.Poll();
  for (int poll = 0; poll < 120; ++poll) fleet.Poll(10);
  return room->GetStats().inputs_sent;
}

Json Restart() {
  std::string saved;
  Fleet first(kContract, [&saved](auto& options) {
    options.save_session = [&saved](const auto& text) { saved = text; };
  });
  const RoomPointer room = Enter(first);
  first.client.reset();
  Fleet second(kContract, [&saved](auto& options) { options.saved_session = saved; });
  second.client->Rejoin({});
  second.Poll();
  auto* host = second.network->FindSocket("ws://host");
  if (!host) return {};
  host->events.opened();
  second.Poll();
  return Json::Object({{"hello", host->sent.at(0).substr(1)}, {"requests", second.network->requests.size()}});
}

/// The last event that has been acknowledged: when the second one's listener runs, and a second later.
Json Acks() {
  Fleet fleet(kContract);
  const RoomPointer room = Enter(fleet);
  Json acked;
  const auto note = [&](const auto&...) {
    int last = 0;
    for (const std::string& message : fleet.network->FindSocket("ws://host")->sent) {
      if (message.front() == kAck) last = static_cast<unsigned char>(message.back());
    }
    acked.Push(last);
  };
  room->on.event = note;
  HostSays(fleet, Control(R"({"type":"event","seq":2,"name":"late"})") + Snapshot(2));
  fleet.Poll(1000);
  fleet.Poll(1000);
  note();
  return acked;
}

Json Regions() {
  Fleet fleet(kContract);
  fleet.client->Queue("duel", {}, {});
  fleet.Poll();
  fleet.Answer(200, R"({"items":[{"name":"eu","pingUrl":"http://eu"},{"name":"us","pingUrl":"http://us"}]})");
  fleet.network->requests.pop_back();
  for (const double took_ms : {90, 20, 30}) {
    fleet.now_ms += took_ms;
    fleet.Answer(200, "");
  }
  for (int poll = 0; poll < 20; ++poll) fleet.Poll(100);
  return fleet.network->requests.at(0).http.body;
}

/// What is drawn half-way from 3 to 15, if the field also has these members.
Json Halfway(const Json& blending) {
  Json contract = Json::Parse(kContract).value_or(Json());
  contract.Find("view")->Find("turn")->Merge(blending);
  Fleet fleet(contract.Dump());
  const RoomPointer room = Enter(fleet);
  room->SmoothView();
  HostSays(fleet, Snapshot(3, 15));
  fleet.Poll(1000.0 / 30);
  return room->SmoothView()["turn"];
}

Json Blending() {
  return Json::Object({{"plain", Halfway({})},
                       {"round", Halfway(Json::Object({{"period", 16}}))},
                       {"jump", Halfway(Json::Object({{"snapAbove", 11}}))}});
}

Json Limits() {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  const auto text_of = [](std::size_t bytes) { return "1" + std::string(bytes - 1, ' '); };
  const auto survives = [](int count, std::size_t bytes) {
    Fleet fleet(kContract);
    const RoomPointer room = Enter(fleet);
    for (; count > 0; --count) HostSays(fleet, scripted::Record(99, std::string(bytes - 5, ' ')));
    fleet.Poll();
    return room->GetStats().disconnects == 0;
  };
  const std::size_t most = matchfleet::kMaxMessageBytes;
  return Json::Object(
      {{"depth", Json::Array({Json::Parse(nested(512)).has_value(), Json::Parse(nested(513)).has_value()})},
       {"json", Json::Array({Json::Parse(text_of(Json::kMaxBytes)).has_value(),
                             Json::Parse(text_of(Json::kMaxBytes + 1)).has_value()})},
       {"message", Json::Array({survives(1, most), survives(1, most + 1)})},
       {"waiting", Json::Array({survives(4, most - 1024), survives(5, most - 1024)})}});
}

Json Refusals() {
  Json messages;
  const auto note = [&messages](const auto& result) {
    messages.Push(result.error ? result.error->message : "taken");
  };
  const auto network = std::make_shared<scripted::Network>();
  note(matchfleet::Client::Create({"fleet.invalid", kContract, network}));
  note(matchfleet::Client::Create({"http://fleet.invalid", "{", network}));
  note(matchfleet::Client::Create(
      {"http://fleet.invalid", Json::Parse(kContract)->Set("frames", 1).Dump(), network}));
  matchfleet::ClientOptions options("http://fleet.invalid", kContract, network);
  options.token = "a\r\nb";
  note(matchfleet::Client::Create(options));
  Fleet fleet(kContract);
  const RoomPointer room = Enter(fleet);
  note(room->SetInput(Json::Object({{"y", 1}})));
  note(room->SetInput(Json::Object({{"x", "left"}})));
  note(room->BatchInputs(8));
  note(room->BatchInputs(9));
  return messages;
}

}  // namespace

int main() {
  const Json seen =
      Json::Object({{"interruptions", Interruptions()},
                    {"gaps", Gaps()},
                    {"inputsAfterStall", InputsAfterStall()},
                    {"restart", Restart()},
                    {"acks", Acks()},
                    {"regions", Regions()},
                    {"blending", Blending()},
                    {"limits", Limits()},
                    {"refusals", Refusals()},
                    {"surrogates", Json::Parse(R"("\ud83d \ude00 \ud83d\ude00 \\ud83d")").value_or(Json())}});
  std::puts(seen.Dump().c_str());
}
