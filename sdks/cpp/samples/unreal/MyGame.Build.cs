using System.IO;
using UnrealBuildTool;

// Copy the SDK's include and src folders into this module as Matchfleet/include and Matchfleet/src, and
// nlohmann-json's header as Matchfleet/src/nlohmann/json.hpp. Unreal then compiles the SDK with the game.
public class MyGame : ModuleRules
{
    public MyGame(ReadOnlyTargetRules Target) : base(Target)
    {
        PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
        PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "InputCore", "HTTP", "WebSockets" });
        PrivateIncludePaths.Add(Path.Combine(ModuleDirectory, "Matchfleet/include"));
        PrivateIncludePaths.Add(Path.Combine(ModuleDirectory, "Matchfleet/src"));
    }
}
