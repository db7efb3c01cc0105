# Written by `npm run generate` from helm/matchfleet.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matchfleet-control-plane
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: matchfleet
      app.kubernetes.io/instance: "matchfleet"
      app.kubernetes.io/component: control-plane
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matchfleet-host
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: host
spec:
  maxUnavailable: 0%
  selector:
    matchLabels:
      app.kubernetes.io/name: matchfleet
      app.kubernetes.io/instance: "matchfleet"
      app.kubernetes.io/component: host
      agones.dev/safe-to-evict: "false"
