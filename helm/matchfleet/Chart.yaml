apiVersion: v2
name: matchfleet
description: A game-server fleet on Agones where a match outlives its pod
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [agones, game-server, matchmaking, multiplayer]
