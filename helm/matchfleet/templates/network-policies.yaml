{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane" "-control-plane") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "matchfleet.selector" (list . "control-plane") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7700
    - ports:
        - port: 7701
      from:
        - podSelector:
            matchLabels:
              {{- include "matchfleet.selector" (list . "host") | nindent 14 }}
        {{- if .Values.gateway.enabled }}
        - podSelector:
            matchLabels:
              {{- include "matchfleet.selector" (list . "gateway") | nindent 14 }}
        {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "matchfleet.metadata" (list . "host" "-host") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "matchfleet.selector" (list . "host") | nindent 6 }}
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
              {{- include "matchfleet.selector" (list . "host") | nindent 14 }}
{{- if not .Values.redis.url }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "matchfleet.metadata" (list . "redis" "-redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "matchfleet.selector" (list . "redis") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 6379
      from:
        - podSelector:
            matchLabels:
              {{- include "matchfleet.selector" (list . "control-plane") | nindent 14 }}
{{- end }}
{{- end }}
