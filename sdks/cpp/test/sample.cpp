// Runs the engines' sample on libcurl, until its runner has moved. Arguments: the fleet's address.
#include <cstdio>
#include <thread>

#include "../samples/first_match.h"
#include "matchfleet/curl_transport.h"

int main(int, char** arguments) {
  FirstMatch match(arguments[1], "Ada", matchfleet::MakeCurlTransport(),
                   [](const std::string& line) { std::puts(line.c_str()); });
  for (int frame = 0; frame < 6000; ++frame) {
    const coins_game::View view = match.Update({0, 1});
    if (view.runners.count(0) > 0 && view.runners.at(0).y > 90) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return 1;
}
