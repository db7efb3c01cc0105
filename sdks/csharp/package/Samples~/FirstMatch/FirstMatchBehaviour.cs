using Coins;
using Matchfleet;
using UnityEngine;

/// <summary>Put it on an object in an empty scene, and steer with the arrow keys.</summary>
public sealed class FirstMatchBehaviour : MonoBehaviour
{
    public string url = "http://127.0.0.1:7700";
    public string playerName = "Ada";

    private MatchfleetClient client;
    private GameRoom game;
    private string log = "";

    private async void Start()
    {
        Application.runInBackground = true;
        client = new MatchfleetClient(url, Game.CreateContract(), new MatchfleetOptions { OnError = Debug.LogException });
        game = await FirstMatch.EnterAsync(client, playerName, line => log += line + "\n");
    }

    private void Update()
    {
        game?.SetInput(new GameInput { X = (int)Input.GetAxisRaw("Horizontal"), Y = -(int)Input.GetAxisRaw("Vertical") });
        client?.Poll();
    }

    private void OnGUI()
    {
        // Other players write these lines.
        GUI.skin.label.richText = false;
        GUI.Label(new Rect(440, 10, 400, 400), log);
        if (game == null) return;
        var view = game.SmoothView();
        Draw(view.CoinX, view.CoinY, "$");
        foreach (var (_, runner) in view.Runners) Draw(runner.X, runner.Y, runner.Coins.ToString());
    }

    private void OnDestroy() => client?.Dispose();

    private static void Draw(double x, double y, string text) => GUI.Box(new Rect(4 * (float)x, 4 * (float)y, 24, 24), text);
}
