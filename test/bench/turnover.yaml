# For `npm run bench:fleet -- turnover`: rooms of eight, in two playlists.
playlists:
  red: { teamSize: 4 }
  blue: { teamSize: 4 }
