# yaml-language-server: $schema=node_modules/matchfleet/matchfleet.schema.json
playlists:
  duel:
    teams: 2
    teamSize: 1
