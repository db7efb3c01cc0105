#pragma once

#include "api/api.h"
#include "api/feed.h"
#include "api/latencies.h"
#include "codec/contract.h"

namespace matchfleet::detail {

/// What a client shares with its rooms, lobbies and chats, which the game may keep for longer than the
/// client.
struct Context {
  Context(const ClientOptions& options, std::shared_ptr<const Contract> game)
      : url(options.url),
        wants_quiet_snapshots(options.quiet_snapshots),
        contract(std::move(game)),
        loop(options.transport, options.clock, options.random),
        session(loop, options),
        api(loop, url, session),
        feed(loop, url, session),
        latencies(loop, api) {}

  const std::string url;
  const bool wants_quiet_snapshots;
  const std::shared_ptr<const Contract> contract;
  Loop loop;
  Session session;
  Api api;
  Feed feed;
  Latencies latencies;
};

}  // namespace matchfleet::detail
