#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "matchfleet/json.h"
#include "matchfleet/result.h"

namespace matchfleet::detail {

struct Snapshot {
  bool is_whole = false;
  std::int64_t tick = 0;
  std::int64_t ack = 0;
  std::int64_t depth = 0;
  std::int64_t lost = 0;
  std::optional<std::int64_t> received;
  /// Points into the message.
  std::string_view view;
};

/// A snapshot, or else a message in JSON.
struct HostRecord {
  bool Is(std::string_view type) const { return message["type"].AsString() == type; }

  std::optional<Snapshot> snapshot;
  Json message;
};

/// Skips records of an unknown kind.
Result<std::vector<HostRecord>> ReadHostMessage(std::string_view bytes);

/// Checks the fields that the SDK computes with. A type that this build does not know passes.
Result<> ValidateRecord(const HostRecord& record);

}  // namespace matchfleet::detail
