# helm upgrade --install matchfleet helm/matchfleet -n matchfleet -f matchfleet.yaml -f production-values.yaml
existingSecret: matchfleet

game:
  image: my-game:1
  # A node pool that is kept for hosts.
  nodeSelector: { pool: game }
  tolerations: [{ key: pool, value: game, effect: NoSchedule }]
  resources:
    requests: { cpu: 1, memory: 512Mi }

autoscaler:
  spareHosts: 4
  maxHosts: 200

controlPlane:
  # Change it to upgrade Matchfleet, and leave it when you deploy a game.
  image: my-game:1
  replicas: 3

ingress:
  enabled: true
  hostname: play.example.com
  tlsSecret: play-example-com

gateway:
  enabled: true

# Three servers on three nodes. For a managed Redis, set `url` instead.
redis:
  sentinel:
    enabled: true

postgres:
  enabled: true
  url: postgres://matchfleet@postgres.example.com:5432/matchfleet?sslmode=verify-full
