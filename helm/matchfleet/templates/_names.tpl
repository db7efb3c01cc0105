{{/* At most 40 characters, which leaves room for the suffixes that we, Agones and Kubernetes add. */}}
{{- define "matchfleet.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "matchfleet" $name) }}{{ $name = printf "%s-matchfleet" $name }}{{ end -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" ($name | trunc 31 | trimSuffix "-") (sha256sum .Release.Name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "matchfleet.secretName" -}}
{{- .Values.existingSecret | default (include "matchfleet.name" .) -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). Pods carry only these, so a new chart version alone restarts nothing. */}}
{{- define "matchfleet.selector" -}}
app.kubernetes.io/name: matchfleet
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "matchfleet.labels" -}}
{{- $root := first . -}}
{{ include "matchfleet.selector" . }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "matchfleet-%s" $root.Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{/* Takes (list $ COMPONENT NAME_SUFFIX). */}}
{{- define "matchfleet.metadata" -}}
{{- $root := first . -}}
name: {{ include "matchfleet.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "matchfleet.labels" (initial .) | nindent 2 }}
{{- end -}}
