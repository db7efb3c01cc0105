#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace matchfleet::detail {

/// Gives nothing for bytes that are not UTF-8, which also rules out surrogates and overlong forms.
inline std::optional<std::size_t> CountCodePoints(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++count) {
    const unsigned lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    const unsigned followers = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    if (lead < 0xc0 || lead > 0xf4 || at + followers > text.size()) return std::nullopt;
    std::uint32_t point = lead & (0x3fU >> followers);
    for (unsigned read = 0; read < followers; ++read) {
      const unsigned byte = static_cast<unsigned char>(text[at++]);
      if ((byte & 0xc0U) != 0x80) return std::nullopt;
      point = point << 6U | (byte & 0x3fU);
    }
    const std::uint32_t least = followers == 3 ? 0x10000 : followers == 2 ? 0x800 : 0x80;
    if (point < least || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return std::nullopt;
  }
  return count;
}

}  // namespace matchfleet::detail
