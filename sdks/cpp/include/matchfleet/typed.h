#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "matchfleet/client.h"

// What a header from `matchfleet generate --lang cpp` builds on. It adds `FromJson` and `ToJson` for its
// types.
namespace matchfleet {

inline void FromJson(const Json& json, Json& value) { value = json; }
inline void FromJson(const Json& json, bool& value) { value = json.AsBool(); }
inline void FromJson(const Json& json, std::int32_t& value) {
  value = static_cast<std::int32_t>(json.AsInteger());
}
inline void FromJson(const Json& json, std::int64_t& value) { value = json.AsInteger(); }
inline void FromJson(const Json& json, double& value) { value = json.AsNumber(); }
inline void FromJson(const Json& json, std::string& value) { value = json.AsString(); }

template <class Value>
void FromJson(const Json& json, std::optional<Value>& value) {
  value.reset();
  if (!json.IsNull()) FromJson(json, value.emplace());
}

template <class Item>
void FromJson(const Json& json, std::vector<Item>& items) {
  items.clear();
  for (const Json& each : json.Items()) {
    Item item{};
    FromJson(each, item);
    items.push_back(std::move(item));
  }
}

template <class Entity>
void FromJson(const Json& json, std::map<int, Entity>& entities) {
  entities.clear();
  for (std::size_t at = 0; at < json.Keys().size(); ++at) {
    const auto id = static_cast<int>(std::strtol(json.Keys()[at].c_str(), nullptr, 10));
    FromJson(json.Items()[at], entities[id]);
  }
}

template <class Value, std::enable_if_t<std::is_convertible_v<Value, Json>, int> = 0>
void ToJson(const Value& value, Json& json) {
  json = value;
}

template <class Value>
void ToJson(const std::optional<Value>& value, Json& json) {
  if (value) ToJson(*value, json);
}

template <class Item>
void ToJson(const std::vector<Item>& items, Json& json) {
  json = Json::Array();
  for (const Item& item : items) ToJson(item, json.Push({}).At(json.Size() - 1));
}

template <class Value>
void PutMember(Json& object, std::string key, const Value& value) {
  Json json;
  ToJson(value, json);
  object.Append(std::move(key), std::move(json));
}

template <class Entity>
void ToJson(const std::map<int, Entity>& entities, Json& json) {
  json = Json::Object();
  for (const auto& [id, entity] : entities) PutMember(json, std::to_string(id), entity);
}

/// An option that this build does not know reads as the first.
template <class Choice>
void ChoiceFromJson(const Json& json, Choice& value, std::initializer_list<std::string_view> options) {
  value = Choice{};
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (options.begin()[at] == json.AsString()) value = static_cast<Choice>(at);
  }
}

template <class Choice>
void ChoiceToJson(Choice value, Json& json, std::initializer_list<std::string_view> options) {
  const auto at = static_cast<std::size_t>(value);
  if (at < options.size()) json = std::string(options.begin()[at]);
}

template <class Value>
Value Typed(const Json& json) {
  Value value{};
  FromJson(json, value);
  return value;
}

template <class Value>
Json Untyped(const Value& value) {
  Json json;
  ToJson(value, json);
  return json;
}

/// A pointer to a room, with the game's own types. `->` leads to all else that a room has.
template <class Input, class View, class Changes>
class TypedRoom {
 public:
  TypedRoom() = default;
  TypedRoom(std::shared_ptr<Room> room) : room_(std::move(room)) {}

  explicit operator bool() const { return room_ != nullptr; }
  Room* operator->() const { return room_.get(); }

  View GetView() const { return Typed<View>(room_->GetView()); }
  View SmoothView() const { return Typed<View>(room_->SmoothView()); }
  Result<> SetInput(const Input& input) const { return room_->SetInput(Untyped(input)); }

  /// `step` sets what one step makes of the player's own entities. See `PredictStep`.
  void Predict(std::function<void(const View&, const Input&, const PredictContext&, Changes&)> step) const {
    if (!step) return room_->Predict({});
    room_->Predict([step = std::move(step)](const Json& view, const Json& input, const PredictContext& at) {
      Changes changes{};
      step(Typed<View>(view), Typed<Input>(input), at, changes);
      return Untyped(changes);
    });
  }

 protected:
  template <class Args, class Reply>
  void Command(const std::string& name, const Args& args, Done<Reply> done) const {
    room_->Call(name, Untyped(args), [done = std::move(done)](const Result<Json>& reply) {
      if (done) done(reply.error ? Result<Reply>(*reply.error) : Result<Reply>(Typed<Reply>(reply.value)));
    });
  }

  /// Adds to the room's `on.event`.
  template <class Data>
  void Listen(std::string name, std::function<void(const Data&)> listener) const {
    room_->on.event = [earlier = std::move(room_->on.event), name = std::move(name),
                       listener = std::move(listener)](const GameEvent& event) {
      if (earlier) earlier(event);
      if (listener && event.name == name) listener(Typed<Data>(event.data));
    };
  }

 private:
  std::shared_ptr<Room> room_;
};

}  // namespace matchfleet
