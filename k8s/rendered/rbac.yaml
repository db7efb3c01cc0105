# Written by `npm run generate` from helm/matchfleet.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: matchfleet-control-plane
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: matchfleet-host
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: host
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "matchfleet:matchfleet:matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
rules:
  # To see cordons and taints.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # To check the tokens that hosts present.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "matchfleet:matchfleet:matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "matchfleet:matchfleet:matchfleet"
subjects:
  - kind: ServiceAccount
    name: matchfleet-control-plane
    namespace: "matchfleet"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: matchfleet-control-plane
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
# Each living host changes its own GameServer, through its sidecar.
rules:
  - apiGroups: [agones.dev]
    resources: [fleets, gameservers, gameserversets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: matchfleet-node-loss
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: node-loss
# Agones does not replace the GameServers of a dead node until they are allocated or deleted.
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [delete]
  - apiGroups: [allocation.agones.dev]
    resources: [gameserverallocations]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: matchfleet-host
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: host
# For Agones' sidecar. The game's container cannot read this account's token for the API.
rules:
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [list, patch, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: matchfleet-control-plane
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: control-plane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: matchfleet-control-plane
subjects:
  - kind: ServiceAccount
    name: matchfleet-control-plane
    namespace: "matchfleet"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: matchfleet-node-loss
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: node-loss
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: matchfleet-node-loss
subjects:
  - kind: ServiceAccount
    name: matchfleet-control-plane
    namespace: "matchfleet"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: matchfleet-host
  namespace: "matchfleet"
  labels:
    app.kubernetes.io/name: matchfleet
    app.kubernetes.io/instance: "matchfleet"
    app.kubernetes.io/component: host
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: matchfleet-host
subjects:
  - kind: ServiceAccount
    name: matchfleet-host
    namespace: "matchfleet"
