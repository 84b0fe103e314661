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
{{- if not $free }}{{ join " " $confining | default "Helm could not see whether it has." }}{{ end }}
{{- end }}
