#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/errors.h"
#include "core/numbers.h"

namespace matchfleet::detail {

/// Packs numbers least significant bit first.
class BitWriter {
 public:
  void Write(std::uint64_t value, unsigned bits) {
    for (unsigned bit = 0; bit < bits; ++bit, ++position_) {
      if (position_ % 8 == 0) bytes_.push_back(0);
      const unsigned last = static_cast<unsigned char>(bytes_.back());
      bytes_.back() = static_cast<char>(last | ((value >> bit) & 1U) << position_ % 8);
    }
  }

  void WriteVarint(std::uint64_t value) {
    for (; value > 127; value >>= 7U) Write(value | 128U, 8);
    Write(value, 8);
  }

  const std::string& Bytes() const { return bytes_; }

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

/// Keeps its first fault, and reads only zeros after it.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  const std::optional<Error>& Fault() const { return fault_; }
  std::uint64_t BitsLeft() const { return std::uint64_t{bytes_.size()} * 8 - position_; }

  /// Gives false, for the caller to return.
  bool Fail(const std::string& message) {
    if (!fault_) fault_ = Malformed(message);
    position_ += BitsLeft();
    return false;
  }

  bool Expect(std::uint64_t bits) {
    return bits <= BitsLeft() ? !fault_ : Fail("the message ends too early");
  }

  /// At most 32 bits.
  std::uint32_t Read(unsigned bits) {
    if (!Expect(bits)) return 0;
    std::uint32_t value = 0;
    for (unsigned done = 0; done < bits;) {
      const auto used = static_cast<unsigned>(position_ % 8);
      const unsigned taken = Min(8 - used, bits - done);
      const unsigned byte = static_cast<unsigned char>(bytes_[static_cast<std::size_t>(position_ / 8)]);
      value |= ((byte >> used) & ((1U << taken) - 1)) << done;
      done += taken;
      position_ += taken;
    }
    return value;
  }

  bool ReadFlag() { return Read(1) == 1; }

  std::uint32_t ReadGolomb() {
    for (unsigned digits = 0; digits < 32 && !fault_; ++digits) {
      if (ReadFlag()) return (1U << digits) - 1 + Read(digits);
    }
    Fail("a number is longer than 32 bits");
    return 0;
  }

  std::int64_t ReadVarint() {
    std::int64_t value = 0;
    for (unsigned shift = 0; shift < 49; shift += 7) {
      const std::uint32_t byte = Read(8);
      value += std::int64_t{byte & 127U} << shift;
      if (byte < 128) return value;
    }
    Fail("a number is longer than 7 bytes");
    return 0;
  }

  /// The reader must stand at the start of a byte.
  std::string_view ReadBytes(std::uint64_t length) {
    if (!Expect(length * 8)) return {};
    const auto start = static_cast<std::size_t>(position_ / 8);
    position_ += length * 8;
    return bytes_.substr(start, static_cast<std::size_t>(length));
  }

 private:
  std::string_view bytes_;
  std::uint64_t position_ = 0;
  std::optional<Error> fault_;
};

/// 0, 1, 2, 3 mean 0, -1, +1, -2, and so on.
inline std::int64_t Unzigzag(std::int64_t code) { return code % 2 == 0 ? code / 2 : -(code + 1) / 2; }

}  // namespace matchfleet::detail
