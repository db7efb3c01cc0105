// Runs the engines' sample on libcurl, until its runner has moved. Arguments: the fleet's address.
#include <cstdio>
#include <thread>

#include "../samples/first_match.h"
#include "matchfleet/curl_transport.h"

int main(int, char** arguments) {
  FirstMatch match(arguments[1], "Ada", matchfleet::MakeCurlTransport(),
                   [](const std::string& line) { std::puts(line.c_str()); });
  for (int frame = 0; frame < 3000; ++frame) {
    const coins_game::View view = match.Update({0, 1});
    // Straight from where either team starts, as no bot goes.
    for (const auto& [id, runner] : view.runners) {
      if (runner.y > 90 && (runner.x == 10 || runner.x == 90)) return 0;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return 1;
}
