#include "codec/scalar.h"

#include <algorithm>
#include <cstring>

#include "core/numbers.h"

namespace matchfleet::detail {
namespace {

/// Floats are numbered in order, so that near values have near codes. This is the code of 0.
constexpr std::uint32_t kFloatZero = 0x7f7fffff;
constexpr double kFloatTolerance = 1e-5;

/// Corrects floating-point error, as in 0.3 / 0.1 = 2.9999999999999996.
double MultiplesIn(double bound, double precision) {
  const double exact = bound / precision;
  const double nearest = RoundHalfUp(exact);
  return std::fabs(exact - nearest) <= std::fabs(exact) * 0x1p-50 ? nearest : exact;
}

double DecimalScaleOf(double precision) {
  double scale = 1;
  for (int digits = 0; digits <= 12; ++digits, scale *= 10) {
    if (RoundHalfUp(precision * scale) / scale == precision) return scale;
  }
  return 0;
}

double FloatOf(std::uint32_t code) {
  const std::uint32_t bits = code < kFloatZero ? kFloatZero - code : code - kFloatZero;
  float size = 0;
  std::memcpy(&size, &bits, sizeof size);
  return code < kFloatZero ? -size : size;
}

}  // namespace

std::optional<Scalar> Scalar::From(const Json& field) {
  const std::string& kind = field["kind"].AsString();
  Scalar scalar;
  if (kind == "press") {
    scalar.kind_ = Kind::kPress;
  } else if (kind == "float") {
    scalar.kind_ = Kind::kFloat;
    scalar.highest_code_ = 2 * kFloatZero;
  } else if (kind == "choice" && field["options"].Size() > 0) {
    scalar.kind_ = Kind::kChoice;
    scalar.options_ = field["options"].Items();
    scalar.highest_code_ = static_cast<std::uint32_t>(scalar.options_.size() - 1);
  } else if (kind == "int" || kind == "fixed") {
    scalar.kind_ = kind == "int" ? Kind::kInt : Kind::kFixed;
    if (!scalar.SetRange(field)) return std::nullopt;
  } else if (kind != "bool") {
    return std::nullopt;
  }
  while (scalar.bits_ < 32 && scalar.highest_code_ >> scalar.bits_ != 0) ++scalar.bits_;
  return scalar;
}

bool Scalar::SetRange(const Json& field) {
  lowest_ = field["min"].AsNumber();
  highest_ = field["max"].AsNumber();
  if (kind_ == Kind::kFixed) precision_ = field["precision"].AsNumber();
  if (!field["min"].IsNumber() || !field["max"].IsNumber() || precision_ <= 0) return false;
  decimal_scale_ = DecimalScaleOf(precision_);
  first_multiple_ = std::ceil(MultiplesIn(lowest_, precision_));
  const double highest_code = std::floor(MultiplesIn(highest_, precision_)) - first_multiple_;
  const bool fits = highest_code >= 0 && highest_code < 0x1p32;
  if (fits) highest_code_ = static_cast<std::uint32_t>(highest_code);
  return fits;
}

double Scalar::RoundingAt(double value) const {
  return kind_ == Kind::kFixed ? precision_ : Max(1.0, std::fabs(value)) * kFloatTolerance;
}

std::optional<std::uint32_t> Scalar::CodeOf(const Json& value) const {
  if (kind_ == Kind::kInt || kind_ == Kind::kFixed) {
    if (!value.IsNumber() || std::isnan(value.AsNumber())) return std::nullopt;
    return Clamp(RoundHalfUp(value.AsNumber() / precision_) - first_multiple_);
  }
  if (kind_ != Kind::kChoice) {
    return value.IsBool() ? std::optional<std::uint32_t>(value.AsBool() ? 1 : 0) : std::nullopt;
  }
  for (std::uint32_t code = 0; value.IsString() && code <= highest_code_; ++code) {
    if (options_[code].AsString() == value.AsString()) return code;
  }
  return std::nullopt;
}

std::string Scalar::Expected() const {
  if (kind_ == Kind::kChoice) return "one of " + Json::Array(options_).Dump();
  return kind_ == Kind::kBool || kind_ == Kind::kPress ? "true or false" : "a number";
}

Json Scalar::Decode(std::uint32_t code) const {
  switch (kind_) {
    case Kind::kInt:
      return first_multiple_ + code;
    case Kind::kFixed: {
      const double value = (first_multiple_ + code) * precision_;
      const double tidy = decimal_scale_ > 0 ? RoundHalfUp(value * decimal_scale_) / decimal_scale_ : value;
      return Min(highest_, Max(lowest_, tidy));
    }
    case Kind::kFloat:
      return FloatOf(code);
    case Kind::kChoice:
      return options_[code];
    default:
      return code != 0;
  }
}

std::uint32_t Scalar::Clamp(double code) const {
  return static_cast<std::uint32_t>(std::clamp<double>(code, 0, highest_code_));
}

}  // namespace matchfleet::detail
