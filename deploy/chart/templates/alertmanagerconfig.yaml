{{- if (.Values.alertmanagerConfig).enabled }}
{{- $config := .Values.alertmanagerConfig }}
{{- $settings := include "kube-vitals.settings" . | fromJson }}
{{- $routing := .Files.Get "files/routing.yaml" | fromYaml }}

{{- $given := default dict $config.receivers }}
{{- $receivers := list (dict "name" (first $routing.route.routes).receiver) }}
{{- range $severity, $name := $routing.receivers }}
  {{- $receiver := get $given $severity | default $given.default | default dict }}
  {{- if and (not $receiver) (ne $severity "info") }}
    {{- fail (printf "%s alerts would go nowhere: set alertmanagerConfig.receivers.default or .%s" $severity $severity) }}
  {{- end }}
  {{- $receivers = append $receivers (set (deepCopy $receiver) "name" $name) }}
{{- end }}

{{- $routes := $routing.route.routes }}
{{- range $severity, $choices := $routing.routesBySeverity }}
  {{- range $choice := $choices }}
    {{- $names := list }}
    {{- range $choice.alerts }}
      {{- if eq (get $settings.text (print . ".severity")) $severity }}{{ $names = append $names . }}{{ end }}
    {{- end }}
    {{- with $names }}
      {{- $matcher := dict "name" "alertname" "matchType" "=~" "value" (printf "KubeVitals(%s)" (join "|" .)) }}
      {{- $routes = append $routes (set $choice.route "matchers" (list $matcher)) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $labels := include "kube-vitals.selectedBy" (dict "root" . "labels" $config.labels) | fromYaml }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
{{ include "kube-vitals.metadata" (dict "root" . "namespace" $config.namespace "labels" $labels) }}
spec:
  {{- $spec := dict "route" (set $routing.route "routes" $routes) "receivers" $receivers "inhibitRules" $routing.inhibitRules }}
  {{- /* Some YAML readers, PyYAML among them, refuse a bare equals sign. */}}
  {{- toYaml $spec | replace "matchType: =\n" "matchType: '='\n" | nindent 2 }}
{{- end }}
