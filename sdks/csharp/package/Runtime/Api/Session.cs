using System;
using System.Threading.Tasks;

namespace Matchfleet
{
    /// <summary>Who is signed in and where they play. Storage that fails or is garbled counts as empty.</summary>
    internal sealed class Session
    {
        private const int FormatVersion = 1;
        private const int TokenTimeoutMs = 10_000;

        private readonly Loop loop;
        private readonly ISessionStorage? storage;
        private readonly string key;
        private Func<Task<string>>? source;
        private string? studioToken;
        private Promise<string>? asking;
        /// <summary>The player whose room is saved.</summary>
        private string? owner;
        private string signedOutReason = "Call SignInAsGuestAsync first, or give a token";

        public Session(Loop loop, MatchfleetOptions options, string key)
        {
            (this.loop, storage, this.key) = (loop, options.Storage, key);
            (source, studioToken) = (options.TokenSource, options.Token);
            var saved = Load();
            if (saved["version"].Number == FormatVersion)
            {
                if (!IsSignedIn && HasTexts(saved["guest"], "playerId", "token")) Guest = new Guest(saved["guest"]);
                owner = saved["owner"].TextOrNull;
                if (HasTexts(saved["room"], "roomId", "url", "resume")) Room = saved["room"];
            }
            if (!NeedsToken) CheckOwner();
        }

        public Guest? Guest { get; private set; }
        /// <summary>What a restarted game needs to take its seat again without the control plane.</summary>
        public Json Room { get; private set; } = Json.Null;
        public string? RoomId => Room["roomId"].TextOrNull;
        public string? Token => Guest?.Token ?? studioToken;
        public bool IsSignedIn => Token != null || source != null;
        public bool NeedsToken => IsSignedIn && Token == null;

        /// <summary>Callers who ask at the same time share one call of the token source.</summary>
        public async Promise<string> LoadToken()
        {
            if (!IsSignedIn) throw new MatchfleetException("not_signed_in", signedOutReason);
            if (Token == null)
            {
                if (asking is not { IsCompleted: false }) asking = Ask(source!);
                await asking;
            }
            CheckOwner();
            return Token ?? await LoadToken();
        }

        /// <summary>
        /// For a token that the fleet has refused. Gives whether another can be had. A late refusal of an earlier token
        /// spares the present one.
        /// </summary>
        public bool Renew(string? token)
        {
            if (source != null && studioToken == token) studioToken = null;
            return source != null;
        }

        public void SaveGuest(Guest guest)
        {
            (Guest, source, studioToken) = (guest, null, null);
            CheckOwner();
            Write();
        }

        public void ForgetGuest(string token)
        {
            if (Guest?.Token != token) return;
            Guest = null;
            signedOutReason = "The fleet no longer accepts this guest, so call SignInAsGuestAsync again";
            CheckOwner();
            Write();
        }

        public void SaveRoom(Json room)
        {
            Room = room;
            Write();
        }

        public void ForgetRoom(string? roomId)
        {
            if (roomId != null && RoomId == roomId) SaveRoom(Json.Null);
        }

        private static bool HasTexts(Json value, params string[] keys) => Array.TrueForAll(keys, name => value[name].Kind == JsonKind.Text);

        private Promise<string> Ask(Func<Task<string>> from)
        {
            var answer = new Promise<string>(loop);
            // The code "network" makes callers retry: the studio's backend may be away for a moment.
            void Attempt(Action step)
            {
                try
                {
                    step();
                }
                catch (Exception error)
                {
                    answer.Reject(error as MatchfleetException ?? new("network", $"The token source failed: {error.Message}"));
                }
            }
            void Take(string token)
            {
                if (string.IsNullOrEmpty(token) || !Jwt.FitsHeader(token))
                {
                    throw new MatchfleetException("not_signed_in", "The token source must give a JWT, with no spaces or line ends");
                }
                answer.Resolve(studioToken = token);
            }
            loop.Deadline(answer, TokenTimeoutMs, () => answer.Reject(
                new MatchfleetException("network", $"The token source failed: no answer within {TokenTimeoutMs} ms")));
            loop.Post(() => Attempt(() =>
            {
                var task = from() ?? Task.FromResult("");
                loop.Watch(answer, () => task.IsCompleted, () => Attempt(() => Take(task.GetAwaiter().GetResult())));
            }));
            return answer;
        }

        private void CheckOwner()
        {
            var player = Guest?.PlayerId ?? Jwt.Claim(Token, "sub");
            if (player != owner) Room = Json.Null;
            owner = player;
        }

        private Json Load()
        {
            try
            {
                return Json.ParseOrNull(storage?.Load(key));
            }
            catch (Exception)
            {
                return Json.Null;
            }
        }

        private void Write()
        {
            try
            {
                storage?.Save(key, Guest == null && Room.IsNull
                    ? null
                    : new Json { ["version"] = FormatVersion, ["owner"] = owner, ["guest"] = Guest?.Json, ["room"] = Room }.ToString());
            }
            catch (Exception)
            {
                // Play goes on; after a restart the game will have to ask the control plane.
            }
        }
    }
}
