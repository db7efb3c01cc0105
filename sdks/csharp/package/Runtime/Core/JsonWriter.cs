using System;
using System.Globalization;
using System.Text;

namespace Matchfleet
{
    internal static class JsonWriter
    {
        public static string Write(Json value)
        {
            var written = new StringBuilder();
            Write(written, value, 1);
            return written.ToString();
        }

        private static void Write(StringBuilder to, Json value, int depth)
        {
            if (value.Kind == JsonKind.Text) WriteText(to, value.Text);
            else if (value.Kind == JsonKind.Number) to.Append(Digits(value.Number));
            else if (value.Kind == JsonKind.Bool) to.Append(value.Bool ? "true" : "false");
            else if (value.IsNull) to.Append("null");
            else if (depth > JsonReader.MaxDepth) throw new FormatException($"The JSON nests more than {JsonReader.MaxDepth} deep.");
            else WriteChildren(to, value, depth + 1);
        }

        private static void WriteChildren(StringBuilder to, Json value, int depth)
        {
            var isList = value.Kind == JsonKind.List;
            var start = to.Append(isList ? '[' : '{').Length;
            foreach (var item in value.Items) Write(to.Length > start ? to.Append(',') : to, item, depth);
            foreach (var (key, member) in value)
            {
                WriteText(to.Length > start ? to.Append(',') : to, key);
                Write(to.Append(':'), member, depth);
            }
            to.Append(isList ? ']' : '}');
        }

        private static string Digits(double number)
        {
            var culture = CultureInfo.InvariantCulture;
            if (double.IsNaN(number) || double.IsInfinity(number)) return "null";
            if (Math.Floor(number) == number && Math.Abs(number) < 1e18) return ((long)number).ToString(culture);
            // Mono's shortest form does not always read back as the same number.
            var shortest = number.ToString("R", culture);
            return double.TryParse(shortest, NumberStyles.Float, culture, out var read) && read == number
                ? shortest
                : number.ToString("G17", culture);
        }

        private static void WriteText(StringBuilder to, string text)
        {
            to.Append('"');
            foreach (var unit in text)
            {
                if (unit is '"' or '\\') to.Append('\\').Append(unit);
                else if (unit < ' ') to.Append("\\u").Append(((int)unit).ToString("x4", CultureInfo.InvariantCulture));
                else to.Append(unit);
            }
            to.Append('"');
        }
    }
}
