# The keys from `playlists` to `host` are those of matchfleet.yaml, so `helm install -f matchfleet.yaml`
# works. docs/configuration.md lists them all, with their defaults.

# Playlists by name. If there are none, those of the arena example: duel, squad and ranked.
playlists: {}
# Tickets and results.
matchmaking: {}
# How long PostgreSQL keeps results, and how much of recordings.
archive: {}
# Hosts, moves and drains.
fleet: {}
# A new build's trial: `steps`, in percent of all rooms or `pause`, and `stepSeconds`.
rollout: {}
# The fleet controller.
kubernetes:
  # The fewest hosts that are kept allocated.
  minHosts: 2
# Private lobbies.
lobbies: {}
# Chat.
chat: {}
# The REST API. `trustedProxies` defaults to 1 when the Ingress or HTTPRoute is the only way in, and to 2 on GKE's Ingress.
api: {}
# How a host runs its rooms. A change here replaces every host; their rooms move.
host:
  # The total load of the rooms that one host takes.
  capacity: 250
  # Stopping a host.
  shutdown:
    # The longest that a host takes to exit after SIGTERM. Its pod gets 5 s more.
    deadlineSeconds: 25

# Whether anyone can sign in as a guest.
guests: true

# Your own services. Each secret is `{ name: SECRET, key: KEY }`, a key of an existing Secret.
studio:
  # The key of your backend. It opens /v1/backend only.
  backendKey: {}
  # Your players' JWTs. Give `jwksUrl` or `secret`, with `issuer` and `audience`.
  jwt:
    # Where the public keys are published.
    jwksUrl: ""
    # A shared secret of 32 characters or more.
    secret: {}
    # The `iss` that a JWT must have.
    issuer: ""
    # The `aud` that a JWT must have.
    audience: ""
    # The claim that holds the audience, such as client_id or azp; `aud` if empty.
    audienceClaim: ""
    # If empty: RS256, ES256 and EdDSA or, with a secret, HS256.
    algorithms: []
    # The claim that holds a player's name; `name` if empty.
    nameClaim: ""
    # The claims that reach the game as `seat.claims`.
    claims: []
  # Posts each room's result.
  webhook:
    # Where to; nowhere if empty.
    url: ""
    # Signs it: whsec_ and base64. Several are separated by commas.
    secret: {}

# A Secret with the keys admin-key, signing-secrets, redis-password and, with `postgres`, postgres-password.
# If empty, a Job generates one in the cluster, once.
existingSecret: ""

# Names of the Secrets that images are pulled with.
imagePullSecrets: []

# The hosts' pods. A change here, apart from `disruptionBudget`, replaces every host; their rooms move.
game:
  # The image with your game, by tag or digest. Give each build a tag of its own.
  image: matchfleet:0.1.0
  # More environment variables, as in a container's `env`.
  env: []
  # Per host, with memory in Mi or Gi. A CPU limit would stall the steps of every room.
  # As a standby, a host keeps up to 256 MiB of other hosts' rooms, or a quarter of its limit if that is less.
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 1Gi }
  # Labels of the nodes that may run hosts.
  nodeSelector: {}
  # Taints that hosts tolerate.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []
  # Distributed spreads hosts over nodes. Packed fills one node first, so that others fall empty and can be
  # removed; a small fleet then loses its spare hosts along with its rooms when that node dies.
  scheduling: Distributed
  # The node label that Distributed spreads by. With Karpenter, use topology.kubernetes.io/zone.
  spreadBy: kubernetes.io/hostname
  # Agones' `eviction.safe`: Never, OnUpgrade or Always. With Never, `kubectl drain` waits for rooms to move.
  safeToEvict: Never
  # Whether to make the PodDisruptionBudget that Never relies on: auto, always or never. `auto` makes it
  # unless Agones has its own in the namespace, which `helm template` cannot see.
  disruptionBudget: auto

# The size of the Fleet.
autoscaler:
  # Hosts kept started beyond those that are allocated. A broken deploy costs one of them.
  spareHosts: 2
  # The most hosts, spare ones included. A deploy needs room under it.
  maxHosts: 20

# The API, matchmaking, placement and the fleet controller.
controlPlane:
  # Any Matchfleet image; the game in it is not used. Leave it alone when you deploy a game.
  image: matchfleet:0.1.0
  # How many replicas run. They are spread over nodes and zones where possible.
  replicas: 2
  # More environment variables, as in a container's `env`.
  env: []
  # Per replica, with memory in Mi or Gi.
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }
  # Labels of the nodes that may run it.
  nodeSelector: {}
  # Taints that it tolerates.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []

# One TLS name in front of all hosts; see docs/gateway.md. It runs the control plane's image, and also
# takes the keys of `gateway` in matchfleet.yaml.
gateway:
  # Whether to run gateways, and send every player through them.
  enabled: false
  # Where players reach them. If empty, /play on `ingress.hostname`, or by wss:// on the first of `httpRoute.hostnames`.
  url: ""
  # A TLS Secret. With it the gateways end TLS themselves, on port 443 of their Service, and need `url`.
  tlsSecret: ""
  # Their Service.
  service:
    # ClusterIP, NodePort or LoadBalancer.
    type: ClusterIP
    # Annotations for a cloud's load balancer.
    annotations: {}
  # How many replicas run. With one, its players have nowhere to go when it is evicted.
  replicas: 2
  # How long a stopping gateway goes on taking sockets.
  unreadySeconds: 5
  # It then hands its players to other gateways over this long.
  handoverSeconds: 10
  # More environment variables, as in a container's `env`.
  env: []
  # Per replica, with memory in Mi or Gi. A CPU limit would delay every player's messages.
  resources:
    requests: { cpu: 250m, memory: 192Mi }
    limits: { memory: 1Gi }
  # Labels of the nodes that may run it.
  nodeSelector: {}
  # Taints that it tolerates.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []

# In a further cluster, links this region to the control plane; see docs/regions.md. The chart then runs only
# the hosts, the gateways and this agent, which has the control plane's image and reads `kubernetes`.
agent:
  # Whether this cluster is such a region. Set it at the install: it begins every name with the region's.
  enabled: false
  # The region's name: up to 31 lower-case letters, digits and hyphens, from a letter.
  region: ""
  # The API's public address, such as https://play.example.com. Use http:// only on a network that you trust.
  controlPlaneUrl: ""
  # The region's key, as `{ name: SECRET, key: KEY }`. The control plane has the same in `regionKeys`.
  key: {}
  # A Secret whose ca.crt signed the API's certificate; the public authorities if empty.
  caSecret: ""
  # How many replicas run.
  replicas: 2
  # More environment variables, as in a container's `env`.
  env: []
  # Per replica, with memory in Mi or Gi.
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }
  # Labels of the nodes that may run it.
  nodeSelector: {}
  # Taints that it tolerates.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []

# In the control plane's cluster, a Secret with a key for each further region, under the region's name.
regionKeys: ""

# Whether pods listen on IPv6 as well as IPv4, and the public Services have both where the cluster does.
# An IPv6 cluster needs it. A change replaces every host.
ipv6: false

# The Service of the REST API, on port 7700.
service:
  # ClusterIP, NodePort or LoadBalancer. The last two also publish /metrics, and have no TLS.
  type: ClusterIP
  # Annotations for a cloud's load balancer.
  annotations: {}

# Publishes /v1 and /openapi.json, and the gateways at /play.
ingress:
  # Whether to make an Ingress.
  enabled: false
  # The IngressClass; the cluster's default if empty.
  className: ""
  # The API's DNS name; any name if empty.
  hostname: ""
  # The Secret with the certificate for `hostname`; no TLS if empty.
  tlsSecret: ""
  # Annotations for the Ingress controller or cert-manager.
  annotations: {}
  # Whether it is GKE's own Ingress, which then gets health checks and timeouts that suit WebSockets.
  gke: false

# Publishes the same paths through the Gateway API, 1.2 or later. The Gateway holds the certificate.
httpRoute:
  # Whether to make an HTTPRoute.
  enabled: false
  # The Gateways to attach to, such as `{ name: public, namespace: gateways, sectionName: https }`.
  parentRefs: []
  # The API's DNS names; those of the Gateway's listener if empty.
  hostnames: []

# Limits on who can connect to the pods.
networkPolicy:
  # Whether to make NetworkPolicies.
  enabled: true

# Where the control plane keeps its state.
redis:
  # An external Redis: redis://HOST:PORT, rediss://HOST:PORT or redis+sentinel://HOST:PORT,HOST:PORT/MASTER.
  # Its password is redis-password in `existingSecret`. If empty, the chart runs a Redis.
  url: ""
  # With rediss://, a Secret whose ca.crt signed the server's certificate; the public authorities if empty.
  caSecret: ""
  # Starts every key. Fleets that share a Redis each need their own.
  prefix: matchfleet
  # The image of the chart's Redis. The keys below also apply only to that one.
  image: redis:8
  # Three servers on three nodes, of which Sentinel makes one the primary. Without it there is one, to try things out.
  sentinel:
    # Whether Redis fails over when its node is lost.
    enabled: false
  # Its volume. Kubernetes does not let these change after the install.
  persistence:
    # Whether the data outlives the pod.
    enabled: true
    # The size of the claim.
    size: 2Gi
    # The claim's StorageClass; the cluster's default if empty.
    storageClass: ""
  # With memory in Mi or Gi. Data may fill half of the limit; rewriting the log needs the rest.
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  # Labels of the nodes that may run it.
  nodeSelector: {}
  # Taints that it tolerates.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []

# The archive of ratings, results and recordings; see docs/archive.md. Without it there is no history or leaderboard.
postgres:
  # Whether the fleet has an archive. Ratings and results that are in Redis move there, for good.
  enabled: false
  # An external database: postgres://USER@HOST:PORT/DATABASE, with ?sslmode=verify-full for TLS.
  # Its password is postgres-password in `existingSecret`. If empty, the chart runs a PostgreSQL.
  url: ""
  # With `url`, a Secret whose ca.crt signed the server's certificate; the public authorities if empty.
  caSecret: ""
  # The image of the chart's PostgreSQL. The keys below also apply only to that one.
  # Another major version cannot read its volume: go by a backup and a restore.
  image: postgres:17
  # Its volume. Kubernetes does not let these change after the install.
  persistence:
    # Whether the data outlives the pod.
    enabled: true
    # The size of the claim. Recordings take up to `archive.maxRecordingMiB` of it.
    size: 20Gi
    # The claim's StorageClass; the cluster's default if empty.
    storageClass: ""
  # With memory in Mi or Gi.
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  # Labels of the nodes that may run it.
  nodeSelector: {}
  # Taints that it tolerates.
  tolerations: []
  # More annotations for its pods.
  podAnnotations: {}
  # More labels for its pods.
  podLabels: {}
  # Each key, such as `nodeAffinity`, replaces the chart's.
  affinity: {}
  # Its pods' PriorityClass.
  priorityClassName: ""
  # Each key replaces the chart's, and null removes it.
  podSecurityContext: {}
  # The same for its container.
  securityContext: {}
  # More volumes, as in a pod's `volumes`.
  extraVolumes: []
  # Where its container mounts them.
  extraVolumeMounts: []

# Dashboards, scraping and alerts; see docs/monitoring.md.
monitoring:
  # The Grafana dashboards, as ConfigMaps for Grafana's sidecar. One release's serve every namespace.
  dashboards:
    # Whether to make them.
    enabled: false
    # The label that the sidecar looks for.
    labels: { grafana_dashboard: "1" }
    # Such as the one that names a Grafana folder.
    annotations: {}
  # PodMonitors for the control plane, hosts and gateways. They need the Prometheus Operator.
  podMonitors:
    # Whether to make them.
    enabled: false
    # What your Prometheus selects monitors by, such as `release: kube-prometheus-stack`.
    labels: {}
    # The time between scrapes. Give Grafana's data source the same scrape interval.
    intervalSeconds: 15
  # The alerts, for this namespace, as a PrometheusRule. It needs the Prometheus Operator.
  rules:
    # Whether to make it.
    enabled: false
    # What your Prometheus selects rules by.
    labels: {}
    # Added to every alert, for routing.
    alertLabels: {}
    # Names of alerts to leave out.
    without: []
    # Where you publish docs/runbook.md. Each alert links to its entry there.
    runbookUrl: docs/runbook.md
