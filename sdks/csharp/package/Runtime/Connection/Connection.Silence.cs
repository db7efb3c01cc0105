using System;

namespace Matchfleet
{
    // What a connection does when its host says nothing: it greets the standby, and tells the control plane.
    internal sealed partial class Connection
    {
        private const double BeatMs = 250;
        private const double SilenceMs = 1500;
        private const double SilentPollMs = 500;
        // After this much silence a hello goes to the standby, to be there when it takes over. On UDP often nothing
        // else shows that a host has died. Each false alarm doubles it, until there has been none for a while.
        private const double LossyStandbyAfterMs = 200, StandbyAfterMs = 500, FalseAlarmMemoryMs = 20_000;
        /// <summary>After this many false alarms, the network's word that a host is gone is ignored.</summary>
        private const int MaxDoubts = 3;
        /// <summary>How long to wait for a silent host once the match has a result.</summary>
        private const double EndedSilenceMs = 5000;

        private readonly Alarm beat;
        private double heardAt, beatDueAt, falseAlarmAt;
        private int falseAlarms;
        private Route? standby;
        /// <summary>Set while a hello waits at the standby, or did.</summary>
        private (Signal Signal, Promise Done)? standbySearch;
        /// <summary>The control plane says that the silent host is at a breakpoint.</summary>
        private bool isHostPaused;

        /// <summary>Silence is allowed for longer in a room whose snapshots are rare.</summary>
        public double SnapshotGapMs { get; set; }

        private bool IsLossy => link?.Lossy != null;

        private void ScheduleBeat() => beat.SetAt(beatDueAt = loop.Now + (standby != null && IsLossy ? LossyStandbyAfterMs / 4 : BeatMs));

        private void OnBytes(int count)
        {
            BytesReceived += count;
            heardAt = loop.Now;
            if (standbySearch != null) (falseAlarms, falseAlarmAt) = (falseAlarms + 1, loop.Now);
            var wasSearching = search != null;
            EndSearches();
            if (!wasSearching) return;
            dialer.DiscardSpare();
            SetStatus(RoomStatus.Connected);
        }

        /// <summary>If it was forged, the host's next datagram ends the search.</summary>
        private void OnDoubt()
        {
            if (falseAlarms < MaxDoubts) SeekStandby();
        }

        private void SeekStandby()
        {
            if (standby == null || standbySearch != null) return;
            var signal = new Signal();
            standbySearch = (signal, finder.Knock(standby, signal));
        }

        private void OnBeat()
        {
            // While the game did not poll it could not have heard anything, so lateness is not silence.
            heardAt = isHostPaused ? loop.Now : Math.Min(loop.Now, heardAt + loop.Now - beatDueAt);
            ScheduleBeat();
            // No acks either: the host would read them all at once on waking, and take them for a flood.
            if (isHostPaused) return;
            occupant.OnBeat();
            var silentMs = loop.Now - heardAt;
            if (loop.Now - falseAlarmAt > FalseAlarmMemoryMs) falseAlarms = 0;
            var standbyAfterMs = (IsLossy ? LossyStandbyAfterMs : StandbyAfterMs) * Math.Pow(2, falseAlarms);
            var limitMs = Math.Max(SilenceMs, 1.5 * SnapshotGapMs);
            // A move is slow when hosts are busy, and one more socket from each player would make it slower.
            var patienceMs = ExpectsMove ? limitMs : Math.Max(standbyAfterMs, 3 * SnapshotGapMs);
            if (silentMs >= Math.Min(limitMs, patienceMs)) SeekStandby();
            if (HasMatchEnded)
            {
                if (silentMs >= EndedSilenceMs) Close(null);
            }
            else if (silentMs >= Refusals.GiveUpMs)
            {
                Disconnects++;
                Close(new MatchfleetException("network", $"The host was silent for {Refusals.GiveUpMs / 1000} s"));
            }
            else if (silentMs >= limitMs && search == null)
            {
                var signal = BeginSearch();
                SetStatus(RoomStatus.Reconnecting);
                // Only through a gateway has the standby the same address. It may be the gateway that has died.
                if (resume != null && standby?.Url == resume.Url) loop.Detach(finder.Knock(resume, signal));
                loop.Detach(ReportSilence(signal));
            }
        }

        /// <summary>
        /// The silent link is given up only when another socket has opened. The control plane may name the same paused
        /// host again, and then the old link is the first to work when that host wakes.
        /// </summary>
        private async Promise ReportSilence(Signal signal)
        {
            var startedAt = loop.Now;
            while (!signal.IsAborted)
            {
                var answer = await finder.Ask(true, signal);
                if (signal.IsAborted) return;
                isHostPaused = answer.Error?.Code == "room_paused";
                var delayMs = SilentPollMs * (0.9 + loop.Random() / 5);
                if (answer.Error is { } error)
                {
                    var askedMs = loop.Now - startedAt;
                    // Without a token nobody will name another host, so all that is left is to resume on a new socket.
                    if (error.IsFinalAfter(askedMs) || (error.IsSignedOut && askedMs >= Refusals.SignedOutMs))
                    {
                        link?.End(error);
                        return;
                    }
                    delayMs = error.Code == "room_restoring" ? delayMs / 2 : delayMs + error.RetryAfterSeconds * 1000;
                }
                else
                {
                    var spare = dialer.OpenSpare(answer.Route!.Url);
                    spare.Listener = new LinkListener { OnOpen = () => SwitchOver(answer.Route, signal) };
                    if (spare.State == SocketState.Open) SwitchOver(answer.Route, signal);
                }
                await loop.Pause(delayMs, signal);
            }
        }

        private void SwitchOver(Route route, Signal signal)
        {
            if (signal.IsAborted) return;
            // The control plane's answer may overtake the redirect of a slow move.
            if (!ExpectsMove || route.Url == link?.Url) Disconnects++;
            link?.Close();
            Detach();
            Connect(route);
        }
    }
}
