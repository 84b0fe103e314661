{{- if or .Values.dashboards.enabled .Values.kubePrometheusStack.release }}
{{- $settings := include "kube-vitals.settings" . | fromJson }}
{{- range $path, $content := .Files.Glob "files/dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" | trimPrefix "kube-vitals-" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "kube-vitals.metadata" (merge (dict "root" $ "suffix" (printf "dashboard-%s" $name)) $.Values.dashboards) }}
data:
  {{- /* Grafana's sidecar puts every chart's files into one folder, so the key carries our name. */}}
  kube-vitals-{{ $name }}.json: {{ include "kube-vitals.fill" (dict "json" (toString $content) "settings" $settings) | toJson }}
{{- end }}
{{- end }}
