using System;

namespace Matchfleet
{
    /// <summary>The room, as its connection sees it.</summary>
    internal interface IOccupant
    {
        string Id { get; }
        bool IsSpectator { get; }
        /// <summary>It is entered by its id, and not as the player's one seat.</summary>
        bool IsFoundById { get; }
        double RoundTripMs { get; }

        ReadOnlySpan<byte> Hello(Route route);
        void OnWelcome(Json welcome, Link link);
        void OnRecord(Json record);
        void OnSnapshot(SnapshotHeader header, ReadOnlySpan<byte> view);
        void OnBeat();
        void OnStatus(RoomStatus status);
        void OnClosed(MatchfleetException? error);
    }
}
