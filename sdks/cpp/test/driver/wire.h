#pragma once

#include "codec/view_decoder.h"

namespace driver {

/// The orders that try the codecs with no fleet.
class Wire {
 public:
  matchfleet::Result<> SetContract(const std::string& text);
  matchfleet::Result<matchfleet::Json> Encode(const matchfleet::Json& messages) const;
  matchfleet::Result<matchfleet::Json> Decode(const std::string& hex);

 private:
  matchfleet::Result<std::string> EncodeBytes(const matchfleet::Json& messages) const;

  std::shared_ptr<const matchfleet::detail::Contract> contract_;
  matchfleet::detail::Frame frame_;
};

}  // namespace driver
