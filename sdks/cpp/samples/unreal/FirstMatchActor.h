#pragma once

#include <memory>

#include "CoreMinimal.h"
#include "GameFramework/Actor.h"

#include "FirstMatchActor.generated.h"

class FirstMatch;

/// Put one in a level.
UCLASS()
class AFirstMatchActor : public AActor {
  GENERATED_BODY()

 public:
  AFirstMatchActor() { PrimaryActorTick.bCanEverTick = true; }

  void BeginPlay() override;
  void Tick(float DeltaSeconds) override;
  void EndPlay(const EEndPlayReason::Type Reason) override;

 private:
  std::shared_ptr<FirstMatch> Match;
};
