namespace Matchfleet
{
    // How a connection gives up its seat.
    internal sealed partial class Connection
    {
        private const double LeaveTimeoutMs = 3000;

        private Promise? leaving;
        /// <summary>A connection that failed for any other reason may have left the seat held.</summary>
        private bool isSeatGone;
        /// <summary>The leave has succeeded on the host's word alone, which a crash of that host takes back.</summary>
        private bool isLeaveUnconfirmed;

        /// <summary>Resolves once the seat is given up. The connection is closed by then, even if it fails.</summary>
        public Promise Leave() => leaving is { Error: null } ? leaving : leaving = GiveUpSeat();

        /// <summary>Tells the control plane of a leave that only the host has confirmed.</summary>
        public async Promise ConfirmLeave()
        {
            if (!isLeaveUnconfirmed) return;
            await Release();
            isLeaveUnconfirmed = false;
        }

        private Promise Release() =>
            occupant.IsFoundById ? parts.Api.Call("DELETE", Request.OwnRoomPath(occupant.Id)) : parts.Api.GiveUpSeat(occupant.Id);

        /// <summary>
        /// The host is told first, so that the last inputs count. Its closing of the socket proves nothing: the room may
        /// have been saved for a move, or be restored, from before the leave. Only the control plane's record outlasts both.
        /// </summary>
        private async Promise GiveUpSeat()
        {
            var last = link;
            EndSearches();
            Detach();
            var ending = new Promise<Lead>(loop);
            if (last != null) last.Listener = new LinkListener { OnEnd = ending.Resolve };
            last?.Send(PlayerMessages.Leave());
            if (last != null && Status == RoomStatus.Connected) loop.Deadline(ending, LeaveTimeoutMs, ending.Resolve);
            else ending.Resolve();
            var end = (await ending).Error;
            last?.Close();
            Close(null);
            if (occupant.IsSpectator || isSeatGone) return;
            try
            {
                // Also after the end of the match, since a result frees the seat only once it is recorded.
                await Release();
            }
            catch (MatchfleetException error)
            {
                // If the control plane is down or refuses the token, the host's confirmation is enough.
                var isTaken = end != null && (end.IsFinal() || (end.Code == "network" && error.IsSignedOut));
                if (!isTaken && !HasMatchEnded) throw;
                isLeaveUnconfirmed = true;
            }
        }
    }
}
