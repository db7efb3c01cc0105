namespace Matchfleet
{
    /// <summary>What a client's rooms, lobbies and chats share.</summary>
    internal sealed class ClientParts
    {
        public ClientParts(Loop loop, INetwork network, string url, Contract contract, MatchfleetOptions options)
        {
            (Loop, Network, Url, Contract, QuietSnapshots) = (loop, network, url, contract, options.QuietSnapshots);
            Session = new Session(loop, options, $"matchfleet:{contract.Name}:{url}");
            Api = new Api(loop, network, url, Session);
            Feed = new Feed(this);
            Latencies = new Latencies(loop, Api);
            Sockets = new GameSockets(loop, network, options.PrefersUdp);
        }

        public Loop Loop { get; }
        public INetwork Network { get; }
        public string Url { get; }
        public Contract Contract { get; }
        public bool QuietSnapshots { get; }
        public Session Session { get; }
        public Api Api { get; }
        public Feed Feed { get; }
        public Latencies Latencies { get; }
        public GameSockets Sockets { get; }
    }
}
