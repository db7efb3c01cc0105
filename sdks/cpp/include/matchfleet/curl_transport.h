#pragma once

#include <memory>
#include <string>

#include "matchfleet/transport.h"

namespace matchfleet {

/// HTTP and WebSocket by libcurl, on a thread of its own. Link `matchfleet::curl`.
/// It checks each server's certificate and name: against `ca_file` (PEM) if given, else libcurl's own store.
std::shared_ptr<Transport> MakeCurlTransport(std::string ca_file = {});

}  // namespace matchfleet
