apiVersion: v1
kind: Service
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane" "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  # Keeps players' addresses, which the limit on new guests counts by.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "matchfleet.selector" (list . "control-plane") | nindent 4 }}
  ports:
    - name: http
      port: 7700
      targetPort: http
---
# Separate, so that publishing the API never publishes the hosts' port.
apiVersion: v1
kind: Service
metadata:
  {{- include "matchfleet.metadata" (list . "control-plane-internal" "-internal") | nindent 2 }}
spec:
  selector:
    {{- include "matchfleet.selector" (list . "control-plane") | nindent 4 }}
  ports:
    - name: internal
      port: 7701
      targetPort: internal
