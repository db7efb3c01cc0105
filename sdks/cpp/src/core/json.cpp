#include "matchfleet/json.h"

#include <cmath>

namespace matchfleet {

Json Json::Array(std::vector<Json> items) {
  Json array;
  array.type_ = Type::kArray;
  array.items_ = std::move(items);
  return array;
}

Json Json::Object(std::initializer_list<std::pair<std::string, Json>> members) {
  Json object;
  object.type_ = Type::kObject;
  for (const auto& [key, value] : members) object.Set(key, value);
  return object;
}

bool Json::IsInteger() const {
  return IsNumber() && std::fabs(number_) < 0x1p53 && std::floor(number_) == number_;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const Json* found = Find(key);
  return found ? *found : null;
}

const Json* Json::Find(std::string_view key) const {
  // From the end, since the last of two equal keys counts.
  for (std::size_t at = keys_.size(); at > 0; --at) {
    if (keys_[at - 1] == key) return &items_[at - 1];
  }
  return nullptr;
}

Json* Json::Find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).Find(key)); }

Json& Json::Set(std::string key, Json value) {
  Json* found = Find(key);
  if (!found) return Append(std::move(key), std::move(value));
  *found = std::move(value);
  return *this;
}

Json& Json::Append(std::string key, Json value) {
  Become(Type::kObject);
  keys_.push_back(std::move(key));
  items_.push_back(std::move(value));
  return *this;
}

Json& Json::Merge(const Json& members) {
  Become(Type::kObject);
  for (std::size_t at = 0; at < members.keys_.size(); ++at) Set(members.keys_[at], members.items_[at]);
  return *this;
}

Json& Json::Push(Json item) {
  Become(Type::kArray);
  items_.push_back(std::move(item));
  return *this;
}

void Json::Become(Type type) {
  if (type_ == type) return;
  *this = Json();
  type_ = type;
}

}  // namespace matchfleet
