{{- /* Whoever may not make cluster-wide roles may not make a FlowSchema either. */}}
{{- $create := (.Values.flowSchema).create }}
{{- if ternary $create (and .Values.rbac.create (not .Values.namespaces)) (kindIs "bool" $create) }}
{{- $version := "v1beta2" }}
{{- if semverCompare ">=1.26.0-0" .Capabilities.KubeVersion.Version }}{{ $version = "v1beta3" }}{{ end }}
{{- if semverCompare ">=1.29.0-0" .Capabilities.KubeVersion.Version }}{{ $version = "v1" }}{{ end }}
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
{{ include "kube-vitals.metadata" (dict "root" . "clusterScoped" true) }}
spec:
  # Ahead of `service-accounts`, at 9000, which sends every ordinary account to workload-low.
  matchingPrecedence: 8000
  priorityLevelConfiguration:
    name: {{ default "workload-high" (.Values.flowSchema).priorityLevel | quote }}
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "kube-vitals.serviceAccount" . }}
            namespace: {{ .Release.Namespace | quote }}
      resourceRules:
        - {verbs: [get, list, watch], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: [get], nonResourceURLs: ["*"]}
{{- end }}
