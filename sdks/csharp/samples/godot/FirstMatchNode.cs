using Coins;
using Godot;
using Matchfleet;

/// <summary>Steer with the arrow keys.</summary>
public partial class FirstMatchNode : Node2D
{
    private readonly Label log = new() { Position = new Vector2(440, 10) };
    private MatchfleetClient client;
    private GameRoom game;

    [Export] public string Url { get; set; } = "http://127.0.0.1:7700";
    [Export] public string PlayerName { get; set; } = "Ada";

    public override async void _Ready()
    {
        AddChild(log);
        var options = new MatchfleetOptions { PrefersUdp = true, OnError = error => GD.PushError(error.ToString()) };
        client = new MatchfleetClient(Url, Game.CreateContract(), options);
        game = await FirstMatch.EnterAsync(client, PlayerName, line => log.Text += line + "\n");
    }

    public override void _Process(double delta)
    {
        game?.SetInput(new GameInput { X = (int)Input.GetAxis("ui_left", "ui_right"), Y = (int)Input.GetAxis("ui_up", "ui_down") });
        client.Poll();
        QueueRedraw();
    }

    public override void _Draw()
    {
        if (game == null) return;
        var view = game.SmoothView();
        DrawCircle(4 * new Vector2((float)view.CoinX, (float)view.CoinY), 6, Colors.Gold);
        foreach (var (_, runner) in view.Runners) DrawCircle(4 * new Vector2((float)runner.X, (float)runner.Y), 12, Colors.White);
    }

    public override void _ExitTree() => client.Dispose();
}
