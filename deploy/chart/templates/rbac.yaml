{{- /* Takes the root and an API group. Not empty if rbac.excludeGroups names the group. */}}
{{- define "kube-vitals.excluded" -}}
{{- $group := last . }}
{{- range (first .).Values.rbac.excludeGroups }}
  {{- if or (eq . $group) (and (hasPrefix "*" .) (hasSuffix (trimPrefix "*" .) $group)) }}true{{ end }}
{{- end }}
{{- end }}

{{- /* One rule a line, so that the plain manifests stay short enough to read. */}}
{{- define "kube-vitals.operatorRules" -}}
{{- if and (dig "coverKnownOperators" true .Values.rbac) (not .Values.rbac.readEverything) }}
{{- range $group, $types := .Files.Get "known-operators.yaml" | fromYaml }}
{{- if not (include "kube-vitals.excluded" (list $ $group)) }}
- {apiGroups: [{{ $group }}], resources: [{{ replace " " ", " $types | replace "*" "'*'" }}], verbs: [list, watch]}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "kube-vitals.rules" -}}
{{- $read := list "list" "watch" }}
{{- $rules := .Files.Get (ternary "files/cluster-role-rules.yaml" "files/role-rules.yaml" (empty .Values.namespaces)) | fromYamlArray }}
{{- $found := include "kube-vitals.customResources" . | fromJson }}
{{- range concat (default list .Values.rbac.resources) $found.resources | uniq }}
  {{- $name := splitn "." 2 . }}
  {{- $rules = append $rules (dict "apiGroups" (list (default "" $name._1)) "resources" (list $name._0) "verbs" $read) }}
{{- end }}
{{- $groups := $found.groups }}
{{- range .Values.rbac.apiGroups }}
  {{- if not (include "kube-vitals.excluded" (list $ .)) }}{{ $groups = append $groups . }}{{ end }}
{{- end }}
{{- with uniq $groups }}
  {{- $rules = append $rules (dict "apiGroups" . "resources" (list "*") "verbs" $read) }}
{{- end }}
{{- if .Values.rbac.readSecrets }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" $read) }}
{{- end }}
{{- if .Values.rbac.readEverything }}
  {{- $rules = list (dict "apiGroups" (list "*") "resources" (list "*") "verbs" $read) }}
{{- end }}
{{- if .Values.rbac.readLogs }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/log") "verbs" (list "get")) }}
{{- end }}
{{- if not .Values.namespaces }}
  {{- $rules = append $rules (dict "nonResourceURLs" (list "/metrics" "/debug/api_priority_and_fairness/dump_requests") "verbs" (list "get")) }}
{{- end }}
{{- toYaml $rules }}
{{- end }}

{{- /* Takes the arguments of kube-vitals.metadata, and the `kind` and `name` of the role. */}}
{{- define "kube-vitals.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .clusterScoped }}Cluster{{ end }}RoleBinding
{{ include "kube-vitals.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kube-vitals.serviceAccount" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $rulesBySuffix := dict "" (include "kube-vitals.rules" .) "operators" (include "kube-vitals.operatorRules" . | trim) }}
{{- range $namespace := default (list "") .Values.namespaces }}
{{- $scope := dict "root" $ "namespace" $namespace "clusterScoped" (empty $namespace) }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- range $suffix, $rules := $rulesBySuffix }}
{{- if $rules }}
{{- $name := list (include "kube-vitals.fullname" $) $suffix | compact | join "-" }}
{{- $role := merge (dict "kind" $kind "name" $name "suffix" $suffix) $scope }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "kube-vitals.metadata" $role }}
rules:
  {{- $rules | nindent 2 }}
---
{{ include "kube-vitals.binding" $role }}
{{- end }}
{{- end }}
{{- if $.Values.rbac.inheritView }}
---
{{ include "kube-vitals.binding" (merge (dict "kind" "ClusterRole" "name" "view" "suffix" "view") $scope) }}
{{- end }}
{{- end }}
{{- end }}
