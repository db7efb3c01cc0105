playlists:
  duel:
    rated: true
    rules:
      countdownSeconds: 0
      onLeave: abandon
      onEmptyTeam: forfeit
