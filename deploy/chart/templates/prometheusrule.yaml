{{- if or .Values.prometheusRule.enabled .Values.kubePrometheusStack.release }}
{{- $settings := include "kube-vitals.settings" . | fromJson }}
{{- $disabled := default list .Values.prometheusRule.disabledAlerts }}
{{- $alertLabels := include "kube-vitals.strings" .Values.prometheusRule.alertLabels | fromYaml }}
{{- $helper := "KubeVitalsPartOfIncident" }}
{{- $known := list $helper }}
{{- range keys $settings.enabled }}{{ $known = append $known (print "KubeVitals" .) }}{{ end }}
{{- range $disabled }}
  {{- if not (has . $known) }}
    {{- fail (printf "prometheusRule.disabledAlerts: there is no alert %s, only %s" . (sortAlpha $known | join ", ")) }}
  {{- end }}
{{- end }}
{{- /* Without our routes, Alertmanager would deliver the helper alert like any other. */}}
{{- $routed := and (or (.Values.alertmanagerConfig).enabled (.Values.alertmanagerConfig).routesMerged) (not (has $helper $disabled)) }}

{{- $json := .Files.Get "files/rules.yaml" | fromYaml | toRawJson }}
{{- $groups := list }}
{{- range $group := (include "kube-vitals.fill" (dict "json" $json "settings" $settings) | mustFromJson).groups }}
  {{- $kept := list }}
  {{- $recorded := dict }}
  {{- range $rule := $group.rules }}
    {{- if $rule.record }}
      {{- /* Two records are one when their windows are set alike. */}}
      {{- if not (hasKey $recorded $rule.record) }}{{ $kept = append $kept $rule }}{{ end }}
      {{- $_ := set $recorded $rule.record true }}
    {{- else if or (eq $rule.alert $helper) (get $settings.enabled (trimPrefix "KubeVitals" $rule.alert)) }}
      {{- $_ := merge $rule.labels $alertLabels }}
      {{- range $key, $wait := pick $rule "for" "keep_firing_for" }}
        {{- if not (regexMatch "[1-9]" $wait) }}{{ $_ := unset $rule $key }}{{ end }}
      {{- end }}
      {{- if not $.Values.grafanaUrl }}{{ $_ := unset $rule.annotations "dashboard_url" }}{{ end }}
      {{- $kept = append $kept $rule }}
    {{- end }}
  {{- end }}
  {{- if and $kept (or $routed (ne $group.name "kube-vitals-incidents")) }}{{ $groups = append $groups (set $group "rules" $kept) }}{{ end }}
{{- end }}
{{- $labels := include "kube-vitals.selectedBy" (dict "root" . "labels" .Values.prometheusRule.labels) | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kube-vitals.metadata" (dict "root" . "labels" $labels) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
