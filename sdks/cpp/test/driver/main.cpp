// The conformance suite's driver: one player, who takes orders as lines of JSON.
#include <poll.h>
#include <unistd.h>

#include <array>

#include "player.h"
#include "wire.h"

namespace driver {
namespace {

using matchfleet::Json;
using matchfleet::Result;

constexpr int kPollMs = 2;

class Driver {
 public:
  void Run() {
    std::string unread;
    std::array<char, 65536> buffer{};
    for (;; player_.Poll()) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      if (poll(&input, 1, kPollMs) <= 0) continue;
      const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
      if (count <= 0) return;
      unread.append(buffer.data(), static_cast<std::size_t>(count));
      for (std::size_t end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
        Obey(Json::Parse(unread.substr(0, end)).value_or(Json()));
        unread.erase(0, end + 1);
      }
    }
  }

 private:
  void Obey(const Json& order) {
    const auto answer = [id = order["id"]](const Result<Json>& result) {
      if (!result.error) return Print(Json::Object({{"id", id}, {"value", result.value}}));
      Json error = Json::Object({{"code", result.error->code}, {"message", result.error->message}});
      if (!result.error->reason.empty()) error.Set("reason", result.error->reason);
      Print(Json::Object({{"id", id}, {"error", error}}));
    };
    const std::string& verb = order["do"].AsString();
    if (verb == "contract") {
      contract_ = order["contract"].Dump();
      const Result<> set = wire_.SetContract(contract_);
      answer(set.error ? Result<Json>(*set.error) : Result<Json>());
    } else if (verb == "encode") {
      answer(wire_.Encode(order["messages"]));
    } else if (verb == "decode") {
      answer(wire_.Decode(order["hex"].AsString()));
    } else if (verb == "open") {
      player_.Open(contract_, order, answer);
    } else {
      player_.Obey(verb, order, answer);
    }
  }

  std::string contract_;
  Wire wire_;
  Player player_;
};

}  // namespace
}  // namespace driver

int main() { driver::Driver().Run(); }
