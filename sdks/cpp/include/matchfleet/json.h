#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace matchfleet {

/// A JSON value that cannot fail to be read: what is absent or of another type reads as null, false, 0 or "".
class Json {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{4} << 20;
  /// A game's data may nest 500 deep, within a message or a page of results.
  static constexpr std::size_t kMaxDepth = 512;

  Json() = default;
  Json(std::nullptr_t) {}
  Json(bool value) : type_(Type::kBool), number_(value ? 1 : 0) {}
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Json(Number value) : type_(Type::kNumber), number_(static_cast<double>(value)) {}
  Json(std::string text) : type_(Type::kString), text_(std::move(text)) {}
  Json(const char* text) : Json(std::string(text)) {}

  static Json Array(std::vector<Json> items = {});
  static Json Object(std::initializer_list<std::pair<std::string, Json>> members = {});
  /// Gives nothing for text that is not JSON in UTF-8, or is over `kMaxBytes` or `kMaxDepth`.
  static std::optional<Json> Parse(std::string_view text);
  /// Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become null.
  std::string Dump() const;

  bool IsNull() const { return type_ == Type::kNull; }
  bool IsBool() const { return type_ == Type::kBool; }
  bool IsNumber() const { return type_ == Type::kNumber; }
  bool IsString() const { return type_ == Type::kString; }
  bool IsArray() const { return type_ == Type::kArray; }
  bool IsObject() const { return type_ == Type::kObject; }
  /// Whether it is a whole number that a double holds exactly.
  bool IsInteger() const;

  bool AsBool() const { return IsBool() && number_ != 0; }
  double AsNumber() const { return IsNumber() ? number_ : 0; }
  std::int64_t AsInteger() const { return IsInteger() ? static_cast<std::int64_t>(number_) : 0; }
  const std::string& AsString() const { return text_; }

  /// An array's items, or an object's values.
  const std::vector<Json>& Items() const { return items_; }
  /// An object's keys, in the order of `Items`.
  const std::vector<std::string>& Keys() const { return keys_; }
  std::size_t Size() const { return items_.size(); }
  /// `index` must be below `Size()`.
  Json& At(std::size_t index) { return items_[index]; }

  const Json& operator[](std::string_view key) const;
  const Json* Find(std::string_view key) const;
  Json* Find(std::string_view key);

  /// These three make an object of any other value.
  Json& Set(std::string key, Json value);
  /// Quicker than `Set`, for a key that is known to be new.
  Json& Append(std::string key, Json value);
  Json& Merge(const Json& members);
  /// Makes an array of any other value.
  Json& Push(Json item);

 private:
  enum class Type { kNull, kBool, kNumber, kString, kArray, kObject };

  void Become(Type type);

  Type type_ = Type::kNull;
  double number_ = 0;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;
};

}  // namespace matchfleet
