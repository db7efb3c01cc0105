{{- with .Values.monitoring.dashboards }}
{{- if .enabled }}
{{- range $path, $_ := $.Files.Glob "monitoring/*.json" }}
{{- $name := base $path | trimSuffix ".json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "matchfleet.monitoringMetadata" (list $ $.Values.monitoring.dashboards (printf "-dashboard-%s" $name)) | nindent 2 }}
data:
  {{- /* The sidecar writes every ConfigMap's keys into one folder. */}}
  matchfleet-{{ $name }}.json: |
    {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
