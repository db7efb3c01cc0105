using System;
using System.Collections.Concurrent;
using System.IO;
using System.Text;
using System.Threading;

namespace Matchfleet.Driver
{
    /// <summary>Takes the lines of docs/contributing/engines.md, and polls between them.</summary>
    internal static class Program
    {
        private const int PollMs = 2;

        private static void Main()
        {
            var utf8 = new UTF8Encoding(false);
            using var output = new StreamWriter(Console.OpenStandardOutput(), utf8) { AutoFlush = true };
            var lines = new ConcurrentQueue<string?>();
            new Thread(() =>
            {
                using var input = new StreamReader(Console.OpenStandardInput(), utf8);
                while (input.ReadLine() is { } line) lines.Enqueue(line);
                lines.Enqueue(null);
            }).Start();
            using var orders = new Orders(message => output.Write($"{message}\n"));
            for (; ; Thread.Sleep(PollMs))
            {
                orders.Poll();
                while (lines.TryDequeue(out var line))
                {
                    if (line == null) return;
                    _ = orders.Take(Json.Parse(line));
                }
            }
        }
    }
}
