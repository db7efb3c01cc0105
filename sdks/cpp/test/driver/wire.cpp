#include "wire.h"

#include <charconv>

#include "codec/host_messages.h"
#include "codec/player_messages.h"
#include "core/errors.h"

namespace driver {

using matchfleet::Json;
using matchfleet::Result;
namespace sdk = matchfleet::detail;

Result<> Wire::SetContract(const std::string& text) {
  const auto contract = sdk::Contract::Parse(text);
  contract_ = contract.value;
  frame_.clear();
  return sdk::WithoutValue(contract);
}

Result<std::string> Wire::EncodeBytes(const Json& messages) const {
  if (!contract_ || messages.Size() == 0) return sdk::InvalidArgument("encode needs a contract and messages");
  const Json& first = messages.Items()[0];
  const std::string& type = first["type"].AsString();
  if (type == "hello") return sdk::EncodeHello(first);
  if (type == "ack") return sdk::EncodeAck(first["event"].AsInteger());
  if (type == "leave") return sdk::EncodeLeave();
  if (type == "command") {
    return sdk::EncodeCommand(first["seq"].AsInteger(),
                              sdk::CommandBody(first["name"].AsString(), first["args"]));
  }
  std::vector<sdk::StepInput> inputs;
  for (const Json& message : messages.Items()) {
    const auto codes = sdk::WithControls(*contract_, sdk::NeutralInput(*contract_), message["input"]);
    if (codes.error) return *codes.error;
    const Json& moment = message["moment"];
    inputs.push_back({codes.value, sdk::MomentOf(moment["from"].AsInteger(), moment["to"].AsInteger(),
                                                 moment["share"].AsNumber())});
  }
  return sdk::EncodeInputs(*contract_, first["seq"].AsInteger(), inputs, first["moment"].IsObject());
}

Result<Json> Wire::Encode(const Json& messages) const {
  const Result<std::string> bytes = EncodeBytes(messages);
  if (bytes.error) return *bytes.error;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const char each : bytes.value) {
    const unsigned byte = static_cast<unsigned char>(each);
    hex += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return Json(hex);
}

Result<Json> Wire::Decode(const std::string& hex) {
  if (!contract_) return sdk::InvalidArgument("decode needs a contract");
  std::string bytes;
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&hex[at], &hex[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  const auto records = sdk::ReadHostMessage(bytes);
  if (records.error) return *records.error;
  Json messages = Json::Array();
  for (const sdk::HostRecord& record : records.value) {
    if (!record.snapshot) {
      messages.Push(record.message);
      continue;
    }
    const sdk::Snapshot& snapshot = *record.snapshot;
    auto frame = sdk::DecodeSnapshot(*contract_, snapshot, frame_);
    if (frame.error) return *frame.error;
    frame_ = std::move(frame.value);
    Json message = Json::Object({{"type", "snapshot"},
                                 {"tick", snapshot.tick},
                                 {"ack", snapshot.ack},
                                 {"depth", snapshot.depth},
                                 {"lost", snapshot.lost},
                                 {"state", sdk::ViewOf(*contract_, frame_)}});
    if (snapshot.received) message.Set("received", *snapshot.received);
    messages.Push(std::move(message));
  }
  return messages;
}

}  // namespace driver
