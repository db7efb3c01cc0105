#pragma once

#include "codec/contract.h"

namespace matchfleet::detail {

inline constexpr std::int64_t kMaxInputsPerMessage = 16;

/// A code for each of the input's fields.
using InputCodes = std::vector<std::uint32_t>;

/// What a client had drawn: some share of the way from one snapshot to a later one.
using Moment = std::uint64_t;

struct StepInput {
  InputCodes codes;
  Moment moment = 0;
};

InputCodes NeutralInput(const Contract& contract);
/// `codes` with some of its fields changed.
Result<InputCodes> WithControls(const Contract& contract, InputCodes codes, const Json& controls);
Json ControlsOf(const Contract& contract, const InputCodes& codes);

Moment MomentOf(std::int64_t from_tick, std::int64_t to_tick, double share);

std::string CommandBody(const std::string& name, const Json& args);

// Each gives one WebSocket message.
std::string EncodeHello(const Json& hello);
std::string EncodeInputs(const Contract& contract, std::int64_t first_seq,
                         const std::vector<StepInput>& inputs, bool with_moments);
std::string EncodeCommand(std::int64_t seq, const std::string& body);
std::string EncodeAck(std::int64_t event);
std::string EncodeLeave();

}  // namespace matchfleet::detail
