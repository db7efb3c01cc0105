using System;
using System.Linq;

namespace Matchfleet
{
    /// <summary>
    /// Maps one field's values to codes from 0 to MaxCode, and back. Every value is a double here: a bool is 0 or 1,
    /// and a choice its index.
    /// </summary>
    internal sealed class Scalar
    {
        /// <summary>The bits of the greatest float. Floats are numbered in order, and this is the code of 0.</summary>
        private const long FloatZero = 0x7f7fffff;
        /// <summary>2^-50.</summary>
        private const double BoundTolerance = 1.0 / (1L << 50);

        private readonly string kind;
        private readonly string[] options;
        private readonly double min, max = 1, precision = 1, decimalScale;
        /// <summary>Numbers lie on multiples of the precision, so that 0 is exact. Code 0 is this multiple.</summary>
        private readonly double firstMultiple;
        /// <summary>0 stands for none.</summary>
        private readonly double period, snapAbove;

        public Scalar(string path, Json field)
        {
            Path = path;
            kind = field["kind"].Text;
            options = field["options"].Items.Select(option => option.Text).ToArray();
            if (kind == "choice") max = options.Length - 1;
            else if (kind is "int" or "fixed") (min, max) = (field["min"].Number, field["max"].Number);
            else if (kind is not ("float" or "bool" or "press")) throw Contract.Invalid($"{path} has the unknown kind \"{kind}\"");
            if (kind == "fixed") precision = field["precision"].Number;
            (IsFloat, IsSmooth, IsPress) = (kind == "float", kind is "float" or "fixed", kind == "press");
            decimalScale = DecimalScaleOf(precision);
            firstMultiple = IsFloat ? -FloatZero : Math.Ceiling(MultiplesIn(min));
            var maxCode = IsFloat ? 2 * FloatZero : Math.Floor(MultiplesIn(max)) - firstMultiple;
            if (!(precision > 0 && maxCode is >= 0 and <= uint.MaxValue)) throw Contract.Invalid($"{path} needs from 1 to 2^32 values");
            MaxCode = (uint)maxCode;
            while (Bits < 32 && MaxCode >> Bits != 0) Bits++;
            (period, snapAbove) = (field["period"].Number, field["snapAbove"].Number);
        }

        public string Path { get; }
        public uint MaxCode { get; }
        public int Bits { get; } = 1;
        public bool IsFloat { get; }
        public bool IsPress { get; }
        /// <summary>It glides from one snapshot to the next.</summary>
        public bool IsSmooth { get; }
        /// <summary>The column that says whether the nearest optional around this field is present, or -1.</summary>
        public int Presence { get; set; } = -1;

        /// <summary>Rounds and clamps.</summary>
        public uint CodeOf(double value) => (uint)Math.Clamp(Round(value / precision) - firstMultiple, 0, MaxCode);

        public double ValueOf(uint code)
        {
            if (IsFloat)
            {
                var signed = code - FloatZero;
                return Math.Sign(signed) * (double)BitConverter.Int32BitsToSingle((int)Math.Abs(signed));
            }
            var value = (firstMultiple + code) * precision;
            if (!IsSmooth) return value;
            return Math.Min(max, Math.Max(min, decimalScale > 0 ? Round(value * decimalScale) / decimalScale : value));
        }

        public Json ToJson(double value) => kind switch
        {
            "choice" => (Json)options[CodeOf(value)],
            "bool" or "press" => (Json)(value != 0),
            _ => (Json)value,
        };

        public double FromJson(Json value) => (kind, value.Kind) switch
        {
            ("choice", JsonKind.Text) when options.Contains(value.Text) => Array.IndexOf(options, value.Text),
            ("bool" or "press", JsonKind.Bool) => value.Bool ? 1 : 0,
            ("int" or "fixed", JsonKind.Number) => value.Number,
            _ => throw new ArgumentException($"input.{Path} is of the kind {kind}, and cannot be {value}"),
        };

        /// <summary>From one value to another, the short way round if the field has a period.</summary>
        public double Difference(double from, double to) =>
            period > 0 ? to - from - period * Round((to - from) / period) : to - from;

        /// <summary>The part of a change that is shown gradually: all of it, or none of a jump.</summary>
        public double Glide(double change) => snapAbove > 0 && Math.Abs(change) > snapAbove ? 0 : change;

        /// <summary>An error up to this comes of rounding alone.</summary>
        public double ToleranceAt(double value) => IsFloat ? Math.Max(1, Math.Abs(value)) * 1e-5 : precision;

        /// <summary>Halves go up, as the protocol says. Math.Round takes them to the even number.</summary>
        public static double Round(double value)
        {
            var below = Math.Floor(value);
            return value - below >= 0.5 ? below + 1 : below;
        }

        /// <summary>Corrects floating-point error, as in 0.3 / 0.1 = 2.9999999999999996.</summary>
        private double MultiplesIn(double bound)
        {
            var exact = bound / precision;
            return Math.Abs(exact - Round(exact)) <= Math.Abs(exact) * BoundTolerance ? Round(exact) : exact;
        }

        /// <summary>The power of ten that makes the precision whole, or 0 if it is no short decimal.</summary>
        private static double DecimalScaleOf(double precision)
        {
            for (double scale = 1; scale <= 1e12; scale *= 10)
            {
                if (Round(precision * scale) / scale == precision) return scale;
            }
            return 0;
        }
    }
}
