using System;
using System.Collections.Generic;
using System.Linq;

namespace Matchfleet.Driver
{
    /// <summary>The orders that need no fleet. They alone reach into the SDK.</summary>
    internal sealed class CodecOrders
    {
        private readonly PlayerMessages writer;
        private readonly ViewDecoder views;

        public CodecOrders(Contract contract) => (Contract, writer, views) = (contract, new PlayerMessages(contract), new ViewDecoder(contract));

        public Contract Contract { get; }

        public string Encode(IReadOnlyList<Json> messages) => BitConverter.ToString(Write(messages).ToArray()).Replace("-", "").ToLowerInvariant();

        public Json Decode(string hex)
        {
            hex = hex.Replace(" ", "");
            var bytes = Enumerable.Range(0, hex.Length / 2).Select(at => Convert.ToByte(hex.Substring(2 * at, 2), 16)).ToArray();
            var decoded = new List<Json>();
            for (var records = new HostMessage(bytes); records.MoveNext();)
            {
                decoded.Add(records.Control ?? Snapshot(records.Header, records.View));
            }
            return Json.List(decoded);
        }

        private Json Snapshot(SnapshotHeader header, ReadOnlySpan<byte> view)
        {
            views.Decode(view, header.IsWhole);
            return new Json
            {
                ["type"] = "snapshot",
                ["tick"] = header.Tick,
                ["ack"] = header.Ack,
                ["depth"] = header.Depth,
                ["lost"] = header.Lost,
                ["received"] = header.Received is { } received ? (Json)received : null,
                ["state"] = views.Latest.ToJson(),
            };
        }

        private ReadOnlySpan<byte> Write(IReadOnlyList<Json> messages)
        {
            var first = messages[0];
            var seq = (long)first["seq"].Number;
            switch (first["type"].Text)
            {
                case "hello": return writer.Hello(first);
                case "ack": return writer.Ack((long)first["event"].Number);
                case "leave": return PlayerMessages.Leave();
                case "command": return writer.Command(seq, new Json { ["name"] = first["name"], ["args"] = first.Has("args") ? first["args"] : null }.ToUtf8());
            }
            var codes = messages.SelectMany(message => Contract.Input.Select(field =>
                field.CodeOf(message["input"].Has(field.Path) ? field.FromJson(message["input"][field.Path]) : 0)));
            var moments = messages.Select(message => message["moment"]).Where(moment => !moment.IsNull)
                .Select(moment => Moment.Between((long)moment["from"].Number, (long)moment["to"].Number, moment["share"].Number));
            return writer.Inputs(seq, messages.Count, codes.ToArray(), moments.ToArray());
        }
    }
}
