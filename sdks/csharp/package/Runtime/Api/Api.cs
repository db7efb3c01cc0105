using System;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>The control plane's REST routes. Every failure is a MatchfleetException.</summary>
    internal sealed class Api
    {
        public const int TimeoutMs = 5000;
        private const double RetryForMs = 15_000;
        private const double RestoringPollMs = 250;
        /// <summary>The control plane learns that a match is over a moment after its players do.</summary>
        private const double LagMs = 3000;

        private readonly Loop loop;
        private readonly INetwork network;
        private readonly string url;
        private readonly Session session;
        private readonly Hedge hedge;

        public Api(Loop loop, INetwork network, string url, Session session) =>
            (this.loop, this.network, this.url, this.session, hedge) = (loop, network, url, session, new Hedge(loop));

        public double RetryDelayMs(MatchfleetException error, int failures) => error.Code == "room_restoring"
            ? RestoringPollMs * (0.9 + loop.Random() / 5)
            : error.RetryAfterSeconds * 1000 + loop.BackoffMs(failures);

        public Promise<Json> Call(string method, string path, Json? body = null) => Call(new Request(method, path, body));

        /// <summary>Retries for a while if the failure may pass.</summary>
        public async Promise<Json> Call(Request request)
        {
            var signal = request.Signal ?? request.StopRetries;
            double? firstFailedAt = null;
            for (var failures = 0; ; failures++)
            {
                try
                {
                    return await CallOnce(request);
                }
                catch (MatchfleetException error)
                {
                    var delayMs = RetryDelayMs(error, failures);
                    var mayPass = error.Code is "network" or "rate_limited" or "unavailable" or "room_restoring" or "request_in_progress";
                    var limitMs = mayPass ? RetryForMs : error.Code == request.Lagging ? LagMs : 0;
                    firstFailedAt ??= loop.Now;
                    if (loop.Now + delayMs > firstFailedAt + limitMs) throw;
                    await loop.Pause(delayMs, signal);
                    if (signal?.IsAborted == true) throw;
                }
            }
        }

        /// <summary>Makes one request, and a second only if the token was refused and can be renewed.</summary>
        public async Promise<Json> CallOnce(Request request)
        {
            if (request.IsAnonymous) return await SendAs(null, request);
            for (var isRenewed = false; ; isRenewed = true)
            {
                var token = session.Token ?? await Signal.Unless(request.Signal, session.LoadToken(), loop);
                try
                {
                    return await SendAs(token, request);
                }
                catch (MatchfleetException error) when (error.Code == "unauthorized")
                {
                    // A refused guest cannot be renewed, so the player is signed out.
                    session.ForgetGuest(token);
                    var isRenewable = session.Renew(token);
                    if (isRenewable && !isRenewed) continue;
                    if (isRenewable || session.Token != token) throw;
                    throw new MatchfleetException("unauthorized", $"{error.Message} The SDK cannot renew a Token; give it a TokenSource.");
                }
            }
        }

        /// <summary>A POST that takes effect once, however often it has to be sent.</summary>
        public Promise<Json> Create(string path, Json body) =>
            Call(new Request("POST", path, body) { IdempotencyKey = $"{(Json)loop.Random()}-{(Json)loop.Random()}" });

        public async Promise<string> FindRoomId() => (await Call(new Request("GET", "/v1/me/room") { IsHedged = true }))["roomId"].Text;

        /// <summary>With the room's id, a request that comes late cannot cost the player a newer seat.</summary>
        public async Promise GiveUpSeat(string? roomId = null)
        {
            // A control plane from before the parameter ignores it.
            if (roomId != null && session.RoomId != null && session.RoomId != roomId) return;
            try
            {
                await Call("DELETE", roomId == null ? "/v1/me/room" : $"/v1/me/room?roomId={Uri.EscapeDataString(roomId)}");
            }
            catch (MatchfleetException error) when (!session.IsSignedIn || error.Code == "no_room")
            {
                // A guest whom the fleet has forgotten has no seat in it.
            }
        }

        /// <summary>One exchange with any server. It fails only if no answer comes.</summary>
        public Promise<WebReply> Fetch(WebCall call, int timeoutMs, Signal? signal)
        {
            var reply = new Promise<WebReply>(loop);
            void Fail(string why) => reply.Reject(new MatchfleetException("network", $"{call.Method} {call.Url} failed: {why}"));
            loop.Deadline(reply, timeoutMs, () => Fail($"no answer within {timeoutMs} ms"));
            signal?.During(reply, () => Fail("it was aborted"));
            if (reply.IsCompleted) return reply;
            var cancellation = new CancellationTokenSource();
            reply.OnCompleted(() =>
            {
                if (reply.Error != null) loop.Guard(cancellation.Cancel);
            });
            Task<WebReply> task;
            try
            {
                task = network.SendAsync(call, cancellation.Token);
            }
            catch (Exception error)
            {
                task = Task.FromException<WebReply>(error);
            }
            loop.Watch(reply, () => task.IsCompleted, () =>
            {
                if (task.IsCompletedSuccessfully) reply.Resolve(task.Result);
                else Fail(task.Exception?.GetBaseException().Message ?? "it was cancelled");
            });
            return reply;
        }

        private Promise<Json> SendAs(string? token, Request request) => request.IsHedged
            ? hedge.Run(signal => Send(token, request, signal), request.Signal)
            : Send(token, request, request.Signal);

        private async Promise<Json> Send(string? token, Request request, Signal? signal)
        {
            var call = new WebCall(request.Method, url + request.Path) { Body = request.Body?.ToString() };
            if (token != null) call.Headers["Authorization"] = $"Bearer {token}";
            if (request.IdempotencyKey != null) call.Headers["Idempotency-Key"] = request.IdempotencyKey;
            var reply = await Fetch(call, TimeoutMs + request.WaitMs, signal);
            var body = Json.ParseOrNull(reply.Body);
            if (reply.Status == 204 || (reply.Status < 300 && body.Kind == JsonKind.Map)) return body;
            var error = body["code"].TextOrNull is { } code && body["detail"].TextOrNull is { } detail
                ? new MatchfleetException(code, detail)
                : new MatchfleetException(
                    reply.Status == 429 ? "rate_limited" : reply.Status >= 500 ? "unavailable" : "network",
                    $"{call.Method} {call.Url} answered {reply.Status}, but not as Matchfleet does");
            error.RetryAfterSeconds = Math.Max(0, reply.RetryAfterSeconds);
            throw error;
        }
    }
}
