#pragma once

#include <cmath>

namespace matchfleet::detail {

// Windows defines the standard library's names for these two as macros.
template <class Number>
constexpr Number Min(Number first, Number second) {
  return second < first ? second : first;
}

template <class Number>
constexpr Number Max(Number first, Number second) {
  return first < second ? second : first;
}

/// Halves go up, as in JavaScript, where `std::round` takes them away from zero.
inline double RoundHalfUp(double value) {
  const double below = std::floor(value);
  return value - below >= 0.5 ? below + 1 : below;
}

}  // namespace matchfleet::detail
