# Written by `npm run generate` from helm/matchfleet.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: matchfleet-control-plane
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: matchfleet
      app.kubernetes.io/instance: "matchfleet"
      app.kubernetes.io/component: control-plane
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7700
    - ports:
        - port: 7701
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: matchfleet
              app.kubernetes.io/instance: "matchfleet"
              app.kubernetes.io/component: host
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: matchfleet-host
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: host
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: matchfleet
      app.kubernetes.io/instance: "matchfleet"
      app.kubernetes.io/component: host
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7777
        - port: 7777
          protocol: UDP
    - ports:
        - port: 9464
      from:
        - namespaceSelector: {}
    - ports:
        - port: 7702
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: matchfleet
              app.kubernetes.io/instance: "matchfleet"
              app.kubernetes.io/component: host
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: matchfleet-redis
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: matchfleet
      app.kubernetes.io/instance: "matchfleet"
      app.kubernetes.io/component: redis
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 6379
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: matchfleet
              app.kubernetes.io/instance: "matchfleet"
              app.kubernetes.io/component: control-plane
