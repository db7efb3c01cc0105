#pragma once

#include <deque>

#include "matchfleet/client.h"

namespace scripted {

using matchfleet::Json;

/// A transport that only records, so that a test can play the fleet's part.
class Network final : public matchfleet::Transport {
 public:
  struct Request {
    matchfleet::HttpRequest http;
    std::function<void(matchfleet::HttpResponse)> done;
  };
  struct Socket {
    std::string url;
    matchfleet::SocketEvents events;
    std::vector<std::string> sent;
    bool is_closed = false;
  };

  std::unique_ptr<matchfleet::HttpCall> Fetch(matchfleet::HttpRequest request,
                                              std::function<void(matchfleet::HttpResponse)> done) override {
    requests.push_back({std::move(request), std::move(done)});
    return nullptr;
  }

  std::unique_ptr<matchfleet::WebSocket> Connect(std::string url, std::vector<std::string>,
                                                 matchfleet::SocketEvents events) override {
    return std::make_unique<Handle>(
        sockets.emplace_back(Socket{std::move(url), std::move(events), {}, false}));
  }

  /// The newest that is not closed, and whose address has this in it.
  Socket* FindSocket(std::string_view part) {
    for (auto socket = sockets.rbegin(); socket != sockets.rend(); ++socket) {
      if (!socket->is_closed && socket->url.find(part) != std::string::npos) return &*socket;
    }
    return nullptr;
  }

  /// Those not yet answered.
  std::deque<Request> requests;
  std::deque<Socket> sockets;

 private:
  class Handle final : public matchfleet::WebSocket {
   public:
    explicit Handle(Socket& socket) : socket_(socket) {}
    ~Handle() override { socket_.is_closed = true; }
    void Send(std::string message, bool) override { socket_.sent.push_back(std::move(message)); }

   private:
    Socket& socket_;
  };
};

/// One record of a host's message.
inline std::string Record(char kind, std::string_view body) {
  std::string record(1, kind);
  std::size_t length = body.size();
  for (; length > 127; length /= 128) record += static_cast<char>(length % 128 + 128);
  return record.append(1, static_cast<char>(length)).append(body);
}

/// A client on a scripted network and a virtual clock.
struct Fleet {
  explicit Fleet(const std::string& contract,
                 const std::function<void(matchfleet::ClientOptions&)>& adjust = {}) {
    matchfleet::ClientOptions options("http://fleet.invalid", contract, network);
    options.token = "token";
    options.clock = [this] { return now_ms; };
    options.random = [] { return 0.5; };
    if (adjust) adjust(options);
    client = matchfleet::Client::Create(std::move(options)).value;
  }

  void Poll(double after_ms = 0) {
    now_ms += after_ms;
    if (client) client->Poll();
  }

  /// Answers the oldest request.
  void Answer(int status, std::string body, std::string retry_after = {}) {
    if (network->requests.empty()) return;
    network->requests.front().done({status, std::move(body), std::move(retry_after)});
    network->requests.pop_front();
    Poll();
  }

  /// Goes as far as the hello on a socket to `ws://host`.
  void Queue(matchfleet::Client::RoomDone done) {
    matchfleet::SearchOptions options;
    options.request.Set("latencies", Json::Object());
    client->Queue("duel", std::move(options), std::move(done));
    Poll();
    Answer(201, R"({"id":"t","status":"matched","assignment":{"roomId":"r","url":"ws://host","token":"j"}})");
    network->FindSocket("ws://host")->events.opened();
    Poll();
  }

  double now_ms = 0;
  std::shared_ptr<Network> network = std::make_shared<Network>();
  std::unique_ptr<matchfleet::Client> client;
};

}  // namespace scripted
