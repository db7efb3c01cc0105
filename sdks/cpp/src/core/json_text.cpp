// The only file that includes nlohmann-json, so a game's own build never sees it, whatever version the game
// has.
#include <charconv>
#include <nlohmann/json.hpp>

#include "matchfleet/json.h"

namespace matchfleet {
namespace {

class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return Add({}); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(number_float_t value, const string_t&) override { return Add(value); }
  bool string(string_t& value) override { return Add(value); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return Open(Json::Object()); }
  bool start_array(std::size_t) override { return Open(Json::Array()); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

  bool key(string_t& name) override {
    open_.back().key = name;
    return true;
  }

  Json root;

 private:
  struct Container {
    Json value;
    std::string key;
  };

  bool Open(Json value) {
    open_.push_back({std::move(value), {}});
    return open_.size() <= Json::kMaxDepth;
  }

  bool Close() {
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return Add(std::move(value));
  }

  bool Add(Json value) {
    if (open_.empty()) {
      root = std::move(value);
    } else if (Container& parent = open_.back(); parent.value.IsArray()) {
      parent.value.Push(std::move(value));
    } else {
      parent.value.Append(std::move(parent.key), std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
};

enum class Surrogate { kNone, kHigh, kLow };

Surrogate SurrogateAt(std::string_view text, std::size_t at) {
  if (at + 6 > text.size() || text[at] != '\\' || text[at + 1] != 'u') return Surrogate::kNone;
  unsigned unit = 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  if (unit < 0xd800 || unit > 0xdfff) return Surrogate::kNone;
  return unit < 0xdc00 ? Surrogate::kHigh : Surrogate::kLow;
}

/// JavaScript writes half a surrogate pair as an escape, which the parser refuses. Another player's text may
/// hold one, and must not cost this player the connection.
std::string WithoutLoneSurrogates(std::string text) {
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const Surrogate unit = SurrogateAt(text, at);
    if (unit == Surrogate::kHigh && SurrogateAt(text, at + 6) == Surrogate::kLow) {
      at += 6;
    } else if (unit != Surrogate::kNone) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

std::string DumpLeaf(const nlohmann::json& leaf) {
  return leaf.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void DumpInto(const Json& json, std::string& text) {
  if (json.IsArray() || json.IsObject()) {
    text += json.IsArray() ? '[' : '{';
    for (std::size_t at = 0; at < json.Size(); ++at) {
      if (at > 0) text += ',';
      if (json.IsObject()) text += DumpLeaf(json.Keys()[at]) + ':';
      DumpInto(json.Items()[at], text);
    }
    text += json.IsArray() ? ']' : '}';
  } else if (json.IsString()) {
    text += DumpLeaf(json.AsString());
  } else if (json.IsNumber()) {
    text += json.IsInteger() ? std::to_string(json.AsInteger()) : DumpLeaf(json.AsNumber());
  } else if (json.IsBool()) {
    text += json.AsBool() ? "true" : "false";
  } else {
    text += "null";
  }
}

}  // namespace

std::optional<Json> Json::Parse(std::string_view text) {
  if (text.size() > kMaxBytes) return std::nullopt;
  JsonBuilder builder;
  if (!nlohmann::json::sax_parse(WithoutLoneSurrogates(std::string(text)), &builder)) return std::nullopt;
  return std::move(builder.root);
}

std::string Json::Dump() const {
  std::string text;
  DumpInto(*this, text);
  return text;
}

}  // namespace matchfleet
