playlists:
  # Everyone is a team of one. Bots fill the floor at once, and newcomers take their seats.
  free-for-all:
    teams: 16
    teamSize: 1
    load: 4
    botFillSeconds: 1
    matchSeconds: 180
    backfillSecondsLeft: 20
    rules:
      countdownSeconds: 1
      botNoticeSeconds: 0.5
      onLeave: remove
      onGraceExpiry: remove
      botRefill: true
