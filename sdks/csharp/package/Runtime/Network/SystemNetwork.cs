using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Net.Http;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>The HTTP and WebSocket of .NET, which every platform has but WebGL.</summary>
    public sealed class SystemNetwork : INetwork, IDisposable
    {
        private const int MaxReplyBytes = 16 << 20;

        private readonly Lazy<HttpClient> http = new(() => new HttpClient { MaxResponseContentBufferSize = MaxReplyBytes });

        // On the thread pool, since the start of a request may look up a proxy or a name.
        public Task<WebReply> SendAsync(WebCall request, CancellationToken cancellation) =>
            Task.Run(() => Exchange(request, cancellation), cancellation);

        public IWebSocket OpenWebSocket(string url, IReadOnlyList<string> subprotocols, bool isText) =>
            new SystemWebSocket(new Uri(url), subprotocols, isText);

        public void Dispose()
        {
            if (http.IsValueCreated) http.Value.Dispose();
        }

        private async Task<WebReply> Exchange(WebCall call, CancellationToken cancellation)
        {
            using var request = new HttpRequestMessage(new HttpMethod(call.Method), call.Url);
#if !NET
            // Mono allows two connections to a server, which a long poll and one unanswered request would use up.
            var server = System.Net.ServicePointManager.FindServicePoint(request.RequestUri);
            server.ConnectionLimit = Math.Max(server.ConnectionLimit, 32);
#endif
            request.Headers.ExpectContinue = false;
            foreach (var (name, value) in call.Headers) request.Headers.Add(name, value);
            if (call.Body != null) request.Content = new StringContent(call.Body, Encoding.UTF8, "application/json");
            // Cancelled on a timer's thread, so that the caller does not wait while a connection is torn down.
            using var giveUp = new CancellationTokenSource();
            using var forwarding = cancellation.Register(() => giveUp.CancelAfter(0));
            var watch = Stopwatch.StartNew();
            using var response = await http.Value.SendAsync(request, giveUp.Token).ConfigureAwait(false);
            return new WebReply
            {
                Status = (int)response.StatusCode,
                ElapsedMs = watch.Elapsed.TotalMilliseconds,
                RetryAfterSeconds = response.Headers.RetryAfter?.Delta?.TotalSeconds ?? 0,
#pragma warning disable CA2016 // The body has been read by now, and .NET Standard takes no token here.
                Body = await response.Content.ReadAsStringAsync().ConfigureAwait(false),
#pragma warning restore CA2016
            };
        }
    }
}
