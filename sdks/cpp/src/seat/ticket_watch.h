#pragma once

#include "context.h"

namespace matchfleet::detail {

inline constexpr double kMinTicketPollMs = 250;

inline Error SearchCancelled() { return {"ticket_cancelled", "The search for a match was cancelled"}; }

/// Gives a matched ticket. Once `wanted` is cancelled, it leaves neither a ticket nor a seat behind.
void AwaitMatch(Context& context, const Signal& wanted, const Json& ticket,
                std::shared_ptr<const SearchOptions> options, Done<Json> done);

/// If the match was made meanwhile, it gives up the seat.
void Withdraw(Api& api, const std::string& ticket_id, const Done<>& done);

}  // namespace matchfleet::detail
