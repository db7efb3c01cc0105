{{/* Takes (list $ PART_OF_THE_VALUES NAME_SUFFIX). */}}
{{- define "matchfleet.monitoringMetadata" -}}
{{- $values := index . 1 -}}
{{- $metadata := include "matchfleet.metadata" (list (first .) "monitoring" (last .)) | fromYaml -}}
{{- $_ := set $metadata "labels" (merge (deepCopy $values.labels) $metadata.labels) -}}
{{- with $values.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end -}}
{{- toYaml $metadata -}}
{{- end -}}

{{/* Takes (list $ KEY_UNDER_MONITORING). */}}
{{- define "matchfleet.requireOperator" -}}
{{- if not ((first .).Capabilities.APIVersions.Has "monitoring.coreos.com/v1") -}}
{{- fail (printf "monitoring.%s.enabled needs the Prometheus Operator: this cluster has no monitoring.coreos.com/v1 API. With helm template, add --api-versions monitoring.coreos.com/v1." (last .)) -}}
{{- end -}}
{{- end -}}
