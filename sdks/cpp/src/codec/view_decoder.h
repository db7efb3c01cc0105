#pragma once

#include "codec/contract.h"
#include "codec/host_messages.h"

namespace matchfleet::detail {

struct Sequence;

/// A list's items, or a collection's entities in ascending order of id.
struct Rows {
  std::size_t count = 0;
  std::vector<std::uint32_t> ids;
  /// One for each column, row after row.
  std::vector<std::uint32_t> codes;
  /// One for each text and list, row after row. They never change, so frames share them. Null is empty.
  std::vector<std::shared_ptr<const Sequence>> sequences;
};

struct Sequence {
  std::string text;
  Rows items;
};

/// A view at one moment: the table of its own fields, and then one for each collection.
using Frame = std::vector<Rows>;

/// `base` is the socket's last frame, or empty. Work and memory are in proportion to the bytes and the base.
Result<Frame> DecodeSnapshot(const Contract& contract, const Snapshot& snapshot, const Frame& base);

/// Each collection is an object keyed by id, in ascending order. An empty frame gives null.
Json ViewOf(const Contract& contract, const Frame& frame);

}  // namespace matchfleet::detail
