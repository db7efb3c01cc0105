using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Matchfleet
{
    internal sealed class JsonReader
    {
        /// <summary>A game's data may nest 500 deep, within a message or a page of results.</summary>
        public const int MaxDepth = 512;

        private readonly string text;
        private int at;

        public JsonReader(string text) => this.text = text;

        public Json ReadAll()
        {
            var value = ReadValue(0);
            SkipSpace();
            return at == text.Length ? value : throw Expected("the end");
        }

        private Json ReadValue(int depth)
        {
            if (Take("{")) return ReadMap(depth + 1);
            if (Take("[")) return ReadList(depth + 1);
            if (Take("\"")) return ReadText();
            if (Take("true")) return true;
            if (Take("false")) return false;
            return Take("null") ? Json.Null : ReadNumber();
        }

        private Json ReadMap(int depth)
        {
            CheckDepth(depth);
            var map = new Json();
            if (Take("}")) return map;
            do
            {
                Expect("\"");
                var key = ReadText();
                Expect(":");
                map[key] = ReadValue(depth);
            } while (Take(","));
            Expect("}");
            return map;
        }

        private Json ReadList(int depth)
        {
            CheckDepth(depth);
            var items = new List<Json>();
            if (Take("]")) return Json.List(items);
            do items.Add(ReadValue(depth));
            while (Take(","));
            Expect("]");
            return Json.List(items);
        }

        private string ReadText()
        {
            var read = new StringBuilder();
            while (at < text.Length && text[at] >= ' ')
            {
                var next = text[at++];
                if (next == '"') return read.ToString();
                read.Append(next == '\\' ? ReadEscape() : next);
            }
            throw Expected("a closing quote");
        }

        private char ReadEscape()
        {
            var simple = at < text.Length ? "\"\\/bfnrt".IndexOf(text[at++]) : -1;
            if (simple >= 0) return "\"\\/\b\f\n\r\t"[simple];
            if (text[at - 1] != 'u' || at + 4 > text.Length ||
                !ushort.TryParse(text.AsSpan(at, 4), NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture, out var unit))
            {
                throw Expected("an escape");
            }
            at += 4;
            return (char)unit;
        }

        private Json ReadNumber()
        {
            var start = at;
            TakeOneOf("-");
            if (!TakeOneOf("0")) SkipDigits();
            if (TakeOneOf(".")) SkipDigits();
            if (TakeOneOf("eE"))
            {
                TakeOneOf("+-");
                SkipDigits();
            }
            var isNumber = double.TryParse(text.AsSpan(start, at - start), NumberStyles.Float, CultureInfo.InvariantCulture, out var number);
            return isNumber && !double.IsInfinity(number) ? number : throw Expected("a finite number");
        }

        private void SkipDigits()
        {
            var start = at;
            while (at < text.Length && text[at] is >= '0' and <= '9') at++;
            if (at == start) throw Expected("a value");
        }

        private void SkipSpace()
        {
            while (at < text.Length && text[at] is ' ' or '\t' or '\r' or '\n') at++;
        }

        private bool TakeOneOf(string characters)
        {
            if (at == text.Length || !characters.Contains(text[at])) return false;
            at++;
            return true;
        }

        private bool Take(string token)
        {
            SkipSpace();
            if (string.CompareOrdinal(text, at, token, 0, token.Length) != 0) return false;
            at += token.Length;
            return true;
        }

        private void Expect(string token)
        {
            if (!Take(token)) throw Expected(token);
        }

        private static void CheckDepth(int depth)
        {
            if (depth > MaxDepth) throw new FormatException($"The JSON nests more than {MaxDepth} deep.");
        }

        private FormatException Expected(string what) => new($"The JSON needs {what} at character {at}.");
    }
}
