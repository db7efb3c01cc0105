{{/* Gives "true" if players reach the gateways through the Ingress. */}}
{{- define "matchfleet.gatewayOnIngress" -}}
{{- if and .Values.gateway.enabled .Values.ingress.enabled (not .Values.gateway.tlsSecret) }}true{{ end -}}
{{- end -}}

{{- define "matchfleet.gatewayUrl" -}}
{{- if .Values.gateway.url -}}
{{- .Values.gateway.url -}}
{{- else if and (include "matchfleet.gatewayOnIngress" .) .Values.ingress.hostname -}}
ws{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.hostname }}/play
{{- else -}}
{{- fail "gateway.url is required, unless the Ingress has a hostname and gateway.tlsSecret is empty." -}}
{{- end -}}
{{- end -}}

{{/* A gateway's matchfleet.yaml: its own settings, and the hosts' limits on sockets. */}}
{{- define "matchfleet.gatewaySettings" -}}
{{- $own := omit .Values.gateway "enabled" "url" "tlsSecret" "service" "replicas" "env" "resources" "nodeSelector" "tolerations" -}}
{{- dict "gateway" $own "host" (pick .Values.host "sockets") | toYaml -}}
{{- end -}}
