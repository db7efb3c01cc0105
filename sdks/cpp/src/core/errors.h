#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "matchfleet/result.h"

namespace matchfleet::detail {

inline bool HasCode(const Error& error, std::initializer_list<std::string_view> codes) {
  return std::find(codes.begin(), codes.end(), error.code) != codes.end();
}

template <class Value>
bool FailedWith(const Result<Value>& result, std::initializer_list<std::string_view> codes) {
  return result.error && HasCode(*result.error, codes);
}

inline bool IsSignedOut(const Error& error) { return HasCode(error, {"unauthorized", "not_signed_in"}); }

inline Error Malformed(std::string message) { return {"malformed_message", std::move(message)}; }

inline Error InvalidArgument(std::string message) { return {"invalid_argument", std::move(message)}; }

template <class Value>
Result<> WithoutValue(const Result<Value>& result) {
  return result.error ? Result<>(*result.error) : Result<>();
}

}  // namespace matchfleet::detail
