#pragma once

#include <functional>

#include "codec/contract.h"

namespace matchfleet::detail {

/// From one value to another, the short way round if the field has a period.
double Difference(const Field& field, double from, double to);
/// The part of a change that is shown gradually: all of it, or none of a jump.
double Glide(const Field& field, double change);

/// `from` is none for a number that has no counterpart.
using Mix = std::function<double(const Field& field, double to, std::optional<double> from)>;

/// Replaces each fixed and float of an object or entity with a mix of it and its counterpart in `from`.
/// A list's items have counterparts only in a list of the same length.
void MixMembers(const Field& parent, const Json& from, Json& to, const Mix& mix);
/// Puts each fixed and float of `to` only `share` of the way there from `from`.
void Blend(const Field& parent, const Json& from, Json& to, double share);

}  // namespace matchfleet::detail
