#include "FirstMatchActor.h"

#include "DrawDebugHelpers.h"
#include "Engine/Engine.h"
#include "Engine/World.h"
#include "GameFramework/PlayerController.h"
#include "UnrealTransport.h"
#include "first_match.h"

void AFirstMatchActor::BeginPlay() {
  Super::BeginPlay();
  const auto Show = [](const std::string& Line) {
    GEngine->AddOnScreenDebugMessage(-1, 10, FColor::White, FUnrealTransport::ToText(Line));
  };
  Match = std::make_shared<FirstMatch>("http://127.0.0.1:7700", "Ada", std::make_shared<FUnrealTransport>(),
                                       Show);
}

void AFirstMatchActor::Tick(float DeltaSeconds) {
  Super::Tick(DeltaSeconds);
  const APlayerController* Player = GetWorld()->GetFirstPlayerController();
  if (!Match || !Player) return;
  const auto Held = [Player](const FKey& Key) { return Player->IsInputKeyDown(Key) ? 1 : 0; };
  const coins_game::View View =
      Match->Update({Held(EKeys::W) - Held(EKeys::S), Held(EKeys::D) - Held(EKeys::A)});
  const auto Draw = [this](double X, double Y, FColor Color) {
    DrawDebugSphere(GetWorld(), GetActorLocation() + FVector(X, Y, 0) * 10, 20, 8, Color);
  };
  Draw(View.coin_x, View.coin_y, FColor::Yellow);
  for (const auto& Runner : View.runners) Draw(Runner.second.x, Runner.second.y, FColor::White);
}

void AFirstMatchActor::EndPlay(const EEndPlayReason::Type Reason) {
  Match.reset();
  Super::EndPlay(Reason);
}
