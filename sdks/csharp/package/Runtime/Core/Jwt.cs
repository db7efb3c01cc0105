using System;
using System.Linq;
using System.Text;

namespace Matchfleet
{
    internal static class Jwt
    {
        /// <summary>Whether it can stand in a header. The platform's refusal of one that cannot may quote it.</summary>
        public static bool FitsHeader(string token) => token.All(unit => unit is > ' ' and <= '~');

        /// <summary>A claim, unverified. Null if the token has no such text.</summary>
        public static string? Claim(string? token, string name)
        {
            var parts = token?.Split('.');
            if (parts == null || parts.Length < 2) return null;
            return Json.ParseOrNull(Encoding.UTF8.GetString(FromBase64Url(parts[1])))[name].TextOrNull;
        }

        /// <summary>Empty for anything that is not base64url.</summary>
        public static byte[] FromBase64Url(string text)
        {
            try
            {
                return Convert.FromBase64String(text.Replace('-', '+').Replace('_', '/').PadRight((text.Length + 3) / 4 * 4, '='));
            }
            catch (FormatException)
            {
                return Array.Empty<byte>();
            }
        }
    }
}
