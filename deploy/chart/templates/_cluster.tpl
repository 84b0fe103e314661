{{/* What Helm can learn from the cluster at install time. `helm template` learns nothing. */}}

{{/* The `groups` and single `resources` that rbac.coverCustomResources adds, as JSON. */}}
{{- define "kube-vitals.customResources" -}}
{{- $groups := list }}
{{- $resources := list }}
{{- if .Values.rbac.coverCustomResources }}
  {{- $crds := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "" }}
  {{- if not $crds }}
    {{- fail "rbac.coverCustomResources needs the cluster, which Helm does not ask here. Set it to false and list the groups in rbac.apiGroups, as `kube-vitals rbac -o values` does, or add --dry-run=server" }}
  {{- end }}
  {{- $builtIn := list }}
  {{- range .Files.Get "files/cluster-role-rules.yaml" | fromYamlArray }}{{ $builtIn = concat $builtIn .apiGroups }}{{ end }}
  {{- range $crd := $crds.items }}
    {{- $group := $crd.spec.group }}
    {{- if include "kube-vitals.excluded" (list $ $group) }}
    {{- else if has $group $builtIn }}{{ $resources = append $resources $crd.metadata.name }}
    {{- else }}{{ $groups = append $groups $group }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson (dict "groups" (uniq $groups | sortAlpha) "resources" $resources) }}
{{- end }}

{{/* Why the AlertmanagerConfig may not see our alerts; empty if an Alertmanager is known to let it. */}}
{{- define "kube-vitals.deliveryObstacle" -}}
{{- $namespace := default .Release.Namespace .Values.alertmanagerConfig.namespace }}
{{- $confining := list }}
{{- $free := false }}
{{- /* A refused lookup would end the install, and whoever installs for some namespaces may have no wider right. */}}
{{- if and (not .Values.namespaces) (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Alertmanager") }}
  {{- range (lookup "monitoring.coreos.com/v1" "Alertmanager" "" "").items }}
    {{- $strategy := dig "spec" "alertmanagerConfigMatcherStrategy" "type" "OnNamespace" . }}
    {{- if or (eq $strategy "None") (and (eq $strategy "OnNamespaceExceptForAlertmanagerNamespace") (eq .metadata.namespace $namespace)) }}
      {{- $free = true }}
    {{- else }}
      {{- $confining = append $confining (printf "%s/%s has the matcher strategy %s." .metadata.namespace .metadata.name $strategy) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if not $free }}{{ join " " $confining | default "Helm could not see Alertmanager's matcher strategy, so check it." }}{{ end }}
{{- end }}

{{/*
Why no Prometheus will pick up the ServiceMonitor or the rules, a line for each reason. Empty if one will, or if Helm
cannot ask. Only a selector's matchLabels are compared, which is all that kube-prometheus-stack sets.
*/}}
{{- define "kube-vitals.selectionObstacles" -}}
{{- if and .Values.rbac.create (not .Values.namespaces) (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus") }}
{{- $servers := (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items }}
{{- range $value, $field := dict "serviceMonitor" "serviceMonitor" "prometheusRule" "rule" }}
  {{- $own := get $.Values $value }}
  {{- $labels := include "kube-vitals.selectedBy" (dict "root" $ "labels" $own.labels) | fromYaml }}
  {{- $labels = (include "kube-vitals.metadata" (dict "root" $ "labels" $labels) | fromYaml).metadata.labels }}
  {{- $reasons := list }}
  {{- range $server := $servers }}
    {{- $name := printf "Prometheus %s/%s" .metadata.namespace .metadata.name }}
    {{- $selector := get .spec (print $field "Selector") }}
    {{- $missing := list }}
    {{- range $key, $wanted := (default dict $selector).matchLabels }}
      {{- if ne (get $labels $key) $wanted }}
        {{- $missing = append $missing (printf "%s=%s" (ternary "kubePrometheusStack.release" (print $value ".labels." $key) (eq $key "release")) $wanted) }}
      {{- end }}
    {{- end }}
    {{- if not (kindIs "map" $selector) }}
      {{- $reasons = append $reasons (printf "%s has no %sSelector." $name $field) }}
    {{- else if and (not (hasKey .spec (print $field "NamespaceSelector"))) (ne .metadata.namespace $.Release.Namespace) }}
      {{- $reasons = append $reasons (printf "%s has no %sNamespaceSelector, so it looks only in its own namespace." $name $field) }}
    {{- else if $missing }}
      {{- $reasons = append $reasons (printf "For the %sSelector of %s, set %s." $field $name (join " and " $missing)) }}
    {{- end }}
  {{- end }}
  {{- if eq (len $reasons) (len (default list $servers)) }}{{ range $reasons }}{{ println " " . }}{{ end }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
