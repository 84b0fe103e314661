{{- if (.Values.alertmanagerConfig).enabled }}
{{- $config := .Values.alertmanagerConfig }}
{{- $routing := .Files.Get "files/routing.yaml" | fromYaml }}

{{- $given := default dict $config.receivers }}
{{- $receivers := list }}
{{- range $severity, $name := $routing.receivers }}
  {{- $receiver := get $given $severity | default $given.default | default dict }}
  {{- if and (not $receiver) (ne $severity "info") }}
    {{- fail (printf "%s alerts would go nowhere: set alertmanagerConfig.receivers.default or .%s" $severity $severity) }}
  {{- end }}
  {{- $receivers = append $receivers (set (deepCopy $receiver) "name" $name) }}
{{- end }}

{{- $labels := include "kube-vitals.selectedBy" (dict "root" . "labels" $config.labels) | fromYaml }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
{{ include "kube-vitals.metadata" (dict "root" . "namespace" $config.namespace "labels" $labels) }}
spec:
  {{- $spec := dict "route" $routing.route "receivers" $receivers }}
  {{- /* Some YAML readers, PyYAML among them, refuse a bare equals sign. */}}
  {{- toYaml $spec | replace "matchType: =\n" "matchType: '='\n" | nindent 2 }}
{{- end }}
