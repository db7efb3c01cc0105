using System;

namespace Matchfleet
{
    /// <summary>A call of one of the control plane's routes.</summary>
    internal sealed class Request
    {
        public Request(string method, string path, Json? body = null) => (Method, Path, Body) = (method, path, body);

        public string Method { get; }
        public string Path { get; }
        public Json? Body { get; }
        public bool IsAnonymous { get; set; }
        /// <summary>Makes a retry harmless where the route itself does not.</summary>
        public string? IdempotencyKey { get; set; }
        /// <summary>A refusal that is retried briefly, since it may only mean that the control plane is behind.</summary>
        public string? Lagging { get; set; }
        /// <summary>Copies are sent while no answer has come. The route must be safe to call several times, and late.</summary>
        public bool IsHedged { get; set; }
        /// <summary>How long the server may hold the request, on top of the usual timeout.</summary>
        public int WaitMs { get; set; }
        public Signal? Signal { get; set; }
        /// <summary>Unlike Signal, it lets a request that is under way finish.</summary>
        public Signal? StopRetries { get; set; }

        public static string RoomPath(string roomId, string action) => $"/v1/rooms/{Uri.EscapeDataString(roomId)}/{action}";
        public static string OwnRoomPath(string roomId) => $"/v1/me/rooms/{Uri.EscapeDataString(roomId)}";
        public static string TicketPath(string ticketId) => $"/v1/tickets/{Uri.EscapeDataString(ticketId)}";
    }
}
