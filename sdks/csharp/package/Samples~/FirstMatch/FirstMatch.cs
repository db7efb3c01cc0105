using System;
using System.Threading.Tasks;
using Coins;
using Matchfleet;

/// <summary>Connects, pings, chats, and enters a match of the starter game. It needs no engine.</summary>
public static class FirstMatch
{
    public static async Task<GameRoom> EnterAsync(MatchfleetClient client, string name, Action<string> show)
    {
        await client.SignInAsGuestAsync(name);

        var chat = client.OpenChat(name);
        chat.LineReceived += line => show($"{line.Name}: {line.Text}");
        var sentAt = await chat.PingAsync(DateTimeOffset.UtcNow.ToUnixTimeMilliseconds());
        show($"Ping: {DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() - sentAt} ms");
        show($"Joined as {await chat.WhenJoinedAsync()}");
        chat.Send("Hello!");

        var game = new GameRoom(await client.QueueAsync("duel"));
        show($"Entered {game.Room.Id}");
        game.Room.Ended += result => show(result.Winner == game.Room.Team ? "Won" : "Did not win");
        game.Predict((view, input, seat, dt) =>
        {
            if (!view.Runners.TryGet(seat, out var own)) return;
            own.X = Math.Clamp(own.X + input.X * 40 * dt, 0, 100);
            own.Y = Math.Clamp(own.Y + input.Y * 40 * dt, 0, 100);
        });
        return game;
    }
}
