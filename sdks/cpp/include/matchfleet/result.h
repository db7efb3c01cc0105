#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace matchfleet {

struct Error {
  Error() = default;
  Error(std::string error_code, std::string text, std::string refusal = {})
      : code(std::move(error_code)), message(std::move(text)), reason(std::move(refusal)) {}

  /// One of the protocol's error codes, or `invalid_argument`.
  std::string code;
  std::string message;
  /// Why a command failed.
  std::string reason;
  double retry_after_seconds = 0;
};

/// The value of a call that has none to give.
struct Nothing {};

/// A value, or an error beside an empty value.
template <class Value = Nothing>
struct Result {
  Result() = default;
  Result(Value found) : value(std::move(found)) {}
  Result(Error failure) : error(std::move(failure)) {}

  explicit operator bool() const { return !error; }

  Value value{};
  std::optional<Error> error;
};

/// Is called once, inside a later `Client::Poll`, unless the client is destroyed first. It may be empty.
template <class Value = Nothing>
using Done = std::function<void(Result<Value>)>;

}  // namespace matchfleet
