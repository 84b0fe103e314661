{{- if or .Values.prometheusRule.enabled .Values.kubePrometheusStack.release }}
{{- $settings := include "kube-vitals.settings" . | fromJson }}
{{- $alertLabels := omit (include "kube-vitals.strings" .Values.prometheusRule.alertLabels | fromYaml) "severity" }}
{{- $json := .Files.Get "files/rules.yaml" | fromYaml | toRawJson }}
{{- $groups := list }}
{{- range $group := (include "kube-vitals.fill" (dict "json" $json "settings" $settings) | mustFromJson).groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- if $rule.alert }}
      {{- $_ := mergeOverwrite $rule.labels $alertLabels }}
      {{- if eq (toString $rule.keep_firing_for) "0s" }}{{ $_ := unset $rule "keep_firing_for" }}{{ end }}
      {{- if not $.Values.grafanaUrl }}{{ $_ := unset $rule.annotations "dashboard_url" }}{{ end }}
    {{- end }}
    {{- if or $rule.record (has $rule.alert $settings.enabled) }}{{ $kept = append $kept $rule }}{{ end }}
  {{- end }}
  {{- with $kept }}{{ $groups = append $groups (set $group "rules" .) }}{{ end }}
{{- end }}
{{- $labels := include "kube-vitals.selectedBy" (dict "root" . "labels" .Values.prometheusRule.labels) | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kube-vitals.metadata" (dict "root" . "labels" $labels) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
