#include "codec/player_messages.h"

#include "codec/bits.h"

namespace matchfleet::detail {
namespace {

enum class PlayerMessage {
  kHello = 1,
  kInputs = 2,
  kAck = 3,
  kLeave = 4,
  kCommand = 6,
  kInputsWithMoments = 7
};

constexpr std::int64_t kMaxMomentSpan = 63;

BitWriter BeginMessage(PlayerMessage kind, std::optional<std::int64_t> number = std::nullopt) {
  BitWriter writer;
  writer.Write(static_cast<std::uint64_t>(kind), 8);
  if (number) writer.WriteVarint(static_cast<std::uint64_t>(*number));
  return writer;
}

}  // namespace

InputCodes NeutralInput(const Contract& contract) {
  InputCodes codes;
  for (const Field& field : contract.input.members) codes.push_back(field.scalar.NeutralCode());
  return codes;
}

Result<InputCodes> WithControls(const Contract& contract, InputCodes codes, const Json& controls) {
  if (!controls.IsObject()) return InvalidArgument("input must be an object");
  const std::vector<Field>& fields = contract.input.members;
  for (std::size_t at = 0; at < controls.Size(); ++at) {
    const std::string& name = controls.Keys()[at];
    std::size_t slot = 0;
    while (slot < fields.size() && fields[slot].name != name) ++slot;
    if (slot == fields.size()) return InvalidArgument("input has no field \"" + name + "\"");
    const std::optional<std::uint32_t> code = fields[slot].scalar.CodeOf(controls.Items()[at]);
    if (!code) return InvalidArgument(fields[slot].path + " must be " + fields[slot].scalar.Expected());
    codes[slot] = *code;
  }
  return codes;
}

Json ControlsOf(const Contract& contract, const InputCodes& codes) {
  Json controls = Json::Object();
  for (std::size_t slot = 0; slot < codes.size(); ++slot) {
    const Field& field = contract.input.members[slot];
    controls.Append(field.name, field.scalar.Decode(codes[slot]));
  }
  return controls;
}

Moment MomentOf(std::int64_t from_tick, std::int64_t to_tick, double share) {
  if (to_tick - from_tick > kMaxMomentSpan) {
    // As if the client had a snapshot of every step.
    const double steps = share * static_cast<double>(to_tick - from_tick);
    return MomentOf(from_tick + static_cast<std::int64_t>(std::floor(steps)),
                    from_tick + static_cast<std::int64_t>(std::ceil(steps)), steps - std::floor(steps));
  }
  return static_cast<Moment>(to_tick) * 65536 + static_cast<Moment>(to_tick - from_tick) * 1024 +
         static_cast<Moment>(RoundHalfUp(share * 1023));
}

std::string CommandBody(const std::string& name, const Json& args) {
  Json command = Json::Object({{"name", name}});
  if (!args.IsNull()) command.Set("args", args);
  return command.Dump();
}

std::string EncodeHello(const Json& hello) {
  return BeginMessage(PlayerMessage::kHello).Bytes() + hello.Dump();
}

std::string EncodeInputs(const Contract& contract, std::int64_t first_seq,
                         const std::vector<StepInput>& inputs, bool with_moments) {
  BitWriter writer =
      BeginMessage(with_moments ? PlayerMessage::kInputsWithMoments : PlayerMessage::kInputs, first_seq);
  writer.Write(inputs.size(), 8);
  if (with_moments) {
    for (const StepInput& input : inputs) writer.WriteVarint(input.moment);
  }
  for (const StepInput& input : inputs) {
    for (std::size_t slot = 0; slot < input.codes.size(); ++slot) {
      writer.Write(input.codes[slot], contract.input.members[slot].scalar.Bits());
    }
  }
  return writer.Bytes();
}

std::string EncodeCommand(std::int64_t seq, const std::string& body) {
  return BeginMessage(PlayerMessage::kCommand, seq).Bytes() + body;
}

std::string EncodeAck(std::int64_t event) { return BeginMessage(PlayerMessage::kAck, event).Bytes(); }

std::string EncodeLeave() { return BeginMessage(PlayerMessage::kLeave).Bytes(); }

}  // namespace matchfleet::detail
