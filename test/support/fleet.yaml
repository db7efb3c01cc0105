# For fleets under `load`, whose guests all come from one address.
api:
  guestsPerMinute: 100000
