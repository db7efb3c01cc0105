{{- with .Values.monitoring.rules }}
{{- if .enabled }}
{{- include "matchfleet.requireOperator" (list $ "rules") }}
{{- $values := . }}
{{- $file := $.Files.Get "monitoring/alerts.yaml" | replace "RELEASE_NAMESPACE" $.Release.Namespace | fromYaml }}
{{- $unknown := .without }}
{{- range $group := $file.groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- $unknown = without $unknown $rule.alert }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $values.runbookUrl (lower $rule.alert)) }}
{{- $_ := set $rule "labels" (merge (deepCopy $values.alertLabels) $rule.labels) }}
{{- if not (has $rule.alert $values.without) }}{{ $kept = append $kept $rule }}{{ end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "monitoring.rules.without: there is no alert %s. docs/runbook.md lists them." (first .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "matchfleet.monitoringMetadata" (list $ . "") | nindent 2 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
{{- end }}
