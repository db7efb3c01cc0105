{{- $name := include "matchfleet.name" . -}}
{{- $clusterName := printf "matchfleet:%s:%s" .Release.Namespace .Release.Name -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane" "-control-plane") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane" "-control-plane") | nindent 2 }}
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
kind: RoleBinding
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane" "-control-plane") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-control-plane
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-control-plane
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "matchfleet.metadata" (list . "node-loss" "-node-loss") | nindent 2 }}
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
kind: RoleBinding
metadata:
  {{- include "matchfleet.metadata" (list . "node-loss" "-node-loss") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-node-loss
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-control-plane
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName | quote }}
  labels:
    {{- include "matchfleet.labels" (list . "control-plane") | nindent 4 }}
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
  name: {{ $clusterName | quote }}
  labels:
    {{- include "matchfleet.labels" (list . "control-plane") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $clusterName | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-control-plane
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "matchfleet.metadata" (list . "host" "-host") | nindent 2 }}
{{- /* Here rather than in the Fleet's template, where a change would replace every host. */}}
{{- with .Values.imagePullSecrets }}
{{ include "matchfleet.pullSecrets" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "matchfleet.metadata" (list . "host" "-host") | nindent 2 }}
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
  {{- include "matchfleet.metadata" (list . "host" "-host") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-host
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-host
    namespace: {{ .Release.Namespace | quote }}
