#pragma once

#include <memory>

#include "codec/scalar.h"
#include "matchfleet/client.h"

namespace matchfleet::detail {

struct Field;

/// An entity or a list's item as a row: a column for each number, bool, choice and optional at any depth, and
/// a sequence for each text and list.
struct Layout {
  std::vector<const Field*> columns;
  std::vector<const Field*> sequences;
  /// The least that a new row takes.
  std::uint64_t row_bits = 0;
};

struct Field {
  enum class Kind { kScalar, kText, kList, kOptional, kObject, kCollection };

  Kind kind = Kind::kScalar;
  std::string name;
  /// For messages: `view.ships[].cargo[]`.
  std::string path;
  /// For an optional, whether it is present.
  Scalar scalar;
  std::size_t max_length = 0;
  /// How a number is drawn between two values; 0 if not given.
  double period = 0;
  double snap_above = 0;
  /// An object's or an entity's fields; or alone, a list's item or what an optional holds.
  std::vector<Field> members;
  /// Its column or sequence in the row that holds it.
  std::size_t slot = 0;
  /// The rows of a list, of a collection, or of the view itself.
  Layout layout;
};

/// What `matchfleet contract export` prints. Its layouts point into it, so it stays where it is made.
struct Contract {
  static Result<std::shared_ptr<const Contract>> Parse(std::string_view text);

  Contract() = default;
  Contract(const Contract&) = delete;
  Contract& operator=(const Contract&) = delete;

  std::string view_version;
  double tick_rate = 0;
  Field input;
  Field view;
  /// The column of a list's item that has no other, so that every item takes a bit.
  Field filler;
};

inline bool IsTickRate(const Json& value) { return value.AsInteger() >= 1 && value.AsInteger() <= 240; }

}  // namespace matchfleet::detail
