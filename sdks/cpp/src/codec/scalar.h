#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "matchfleet/json.h"

namespace matchfleet::detail {

/// Maps one field's values to codes from 0 to `HighestCode`, and back. By default, a bool's.
class Scalar {
 public:
  /// Gives nothing unless `field` is a valid bool, press, int, fixed, choice or float.
  static std::optional<Scalar> From(const Json& field);

  std::uint32_t HighestCode() const { return highest_code_; }
  unsigned Bits() const { return bits_; }
  /// Added to the width of a delta, since a float's codes lie so close that a small change spans many.
  unsigned ExtraWidth() const { return kind_ == Kind::kFloat ? 8 : 0; }
  bool IsPress() const { return kind_ == Kind::kPress; }
  bool Glides() const { return kind_ == Kind::kFixed || kind_ == Kind::kFloat; }
  /// How far off `value` may be by rounding alone.
  double RoundingAt(double value) const;

  std::uint32_t NeutralCode() const { return Clamp(-first_multiple_); }
  /// For an input. Rounds and clamps a number, and gives nothing for a wrong type.
  std::optional<std::uint32_t> CodeOf(const Json& value) const;
  /// What `CodeOf` takes, in words.
  std::string Expected() const;
  Json Decode(std::uint32_t code) const;

 private:
  enum class Kind { kBool, kPress, kInt, kFixed, kChoice, kFloat };

  bool SetRange(const Json& field);
  std::uint32_t Clamp(double code) const;

  Kind kind_ = Kind::kBool;
  std::uint32_t highest_code_ = 1;
  unsigned bits_ = 1;
  double lowest_ = 0;
  double highest_ = 1;
  double precision_ = 1;
  /// The power of ten that makes the precision whole, or 0 if it is no short decimal.
  double decimal_scale_ = 0;
  /// Numbers lie on multiples of the precision, so that 0 is exact. Code 0 is this multiple.
  double first_multiple_ = 0;
  std::vector<Json> options_;
};

}  // namespace matchfleet::detail
