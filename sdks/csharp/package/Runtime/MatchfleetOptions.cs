using System;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>Where the guest and the seat outlive the process. What it throws is ignored.</summary>
    public interface ISessionStorage
    {
        string? Load(string key);
        /// <summary>A null value removes the key. It is called for each of a room's events, so it must be quick.</summary>
        void Save(string key, string? value);
    }

    public sealed class MatchfleetOptions
    {
        /// <summary>The studio's own JWT for this player, instead of a guest's. It cannot be renewed.</summary>
        public string? Token { get; set; }
        /// <summary>Gives the studio's own JWT. It is asked at first, and whenever the fleet refuses the token.</summary>
        public Func<Task<string>>? TokenSource { get; set; }
        public ISessionStorage? Storage { get; set; }
        /// <summary>Plays on UDP where the platform has the cipher and the host offers it, and otherwise on WebSocket.</summary>
        public bool PrefersUdp { get; set; }
        /// <summary>While nothing changes, get only a few snapshots a second.</summary>
        public bool QuietSnapshots { get; set; }
        /// <summary>Takes what the game's callbacks throw.</summary>
        public Action<Exception> OnError { get; set; } = error => Console.Error.WriteLine($"A Matchfleet callback threw {error}");
        /// <summary>By default a SystemNetwork.</summary>
        public INetwork? Network { get; set; }
        /// <summary>Milliseconds that never go back. By default a Stopwatch's.</summary>
        public Func<double>? Clock { get; set; }
        /// <summary>From 0 to below 1. It must differ from one run to the next, since requests are named by it.</summary>
        public Func<double>? Random { get; set; }
    }
}
