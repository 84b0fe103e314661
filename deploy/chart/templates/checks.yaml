{{- /* Refuse values that would install, and then not work. Renders nothing. */ -}}
{{- if .Values.audit.enabled }}
  {{- if gt (int .Values.replicas) 1 }}
    {{- fail "audit.enabled needs replicas: 1, since replicas would each see only a part of the audit stream" }}
  {{- end }}
  {{- $verified := eq (((.Values.audit.webConfig).tls_server_config).client_auth_type | toString) "RequireAndVerifyClientCert" }}
  {{- if not (or .Values.audit.tokenSecret $verified) }}
    {{- fail "audit.enabled needs audit.tokenSecret, or RequireAndVerifyClientCert in audit.webConfig: otherwise any pod could forge events" }}
  {{- end }}
  {{- if and .Values.audit.tokenSecret (.Values.audit.webConfig).basic_auth_users }}
    {{- fail "audit.tokenSecret and basic_auth_users in audit.webConfig both need the Authorization header: choose one" }}
  {{- end }}
{{- end }}

{{- if and .Values.namespaces .Values.probeWebhookTls }}
  {{- fail "probeWebhookTls cannot be used with namespaces, since a Role cannot read webhook configurations" }}
{{- end }}

{{- if and (has "secrets" (default list .Values.rbac.resources)) (not .Values.rbac.readSecrets) }}
  {{- fail "rbac.resources must not name secrets: listing them exposes their data, so it takes rbac.readSecrets" }}
{{- end }}

{{- if and .Values.rbac.excludeGroups .Values.rbac.readEverything }}
  {{- fail "rbac.excludeGroups would leave nothing out, since rbac.readEverything grants every group" }}
{{- end }}

{{- range $name, $url := pick .Values "externalUrl" "grafanaUrl" }}
  {{- if and $url (not (regexMatch "^https?://[^\\s/?#{}@][^\\s?#{}]*$" $url)) }}
    {{- fail (printf "%s is %q, which is not an address such as https://host.example.com/path" $name $url) }}
  {{- end }}
{{- end }}

{{- range $path, $removed := .Files.Get "removed-values.yaml" | fromYaml }}
  {{- $value := $.Values }}
  {{- range splitList "." $path }}{{ $value = get (default dict $value) . }}{{ end }}
  {{- if and $value (ne (toString $value) (toString $removed.default)) }}
    {{- fail (printf "%s was removed. %s. If you reuse values, add --set %s=null. See CHANGELOG.md" $path $removed.step $path) }}
  {{- end }}
{{- end }}

{{- range .Values.ignoredNamespaces }}
  {{- /* An expression that compiles matches the empty text with this alternative added. */}}
  {{- if not (regexMatch (printf "|%s" .) "") }}
    {{- fail (printf "ignoredNamespaces has %q, which is not a regular expression such as ci-.*" .) }}
  {{- end }}
{{- end }}

{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
  {{- fail "serviceAccount.create is false, so serviceAccount.name must name an existing account" }}
{{- end }}

{{- $valueFor := dict
  "--namespaces" "namespaces"
  "--webhook.probe-tls" "probeWebhookTls"
  "--owner-labels" "ownerLabels"
  "--threshold" "alerts.NAME.SETTING"
  "--web.listen-address" "service.port"
  "--web.telemetry-path" "the default path"
  "--web.config.file" "webConfig"
  "--audit.listen-address" "audit.enabled"
  "--audit.token-file" "audit.tokenSecret"
  "--audit.web.config.file" "audit.webConfig"
}}
{{- range .Values.extraArgs }}
  {{- $flag := splitList "=" . | first }}
  {{- with get $valueFor $flag }}
    {{- fail (printf "extraArgs must not hold %s, which other parts of the chart depend on: use %s" $flag .) }}
  {{- end }}
{{- end }}

{{- range $where, $config := dict "webConfig" .Values.webConfig "audit.webConfig" .Values.audit.webConfig }}
  {{- range $key, $path := pick (default dict ($config).tls_server_config) "cert_file" "key_file" "client_ca_file" }}
    {{- $secret := dir $path | trimPrefix "/etc/kube-vitals/secrets/" }}
    {{- if not (and (isAbs $path) (has $secret (default list $.Values.secretMounts))) }}
      {{- fail (printf "%s: %s is %s, which is not in the pod; list its Secret in secretMounts and write /etc/kube-vitals/secrets/NAME/KEY" $where $key $path) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if or .Values.serviceMonitor.enabled .Values.kubePrometheusStack.release }}
  {{- if and (.Values.webConfig).tls_server_config (not .Values.serviceMonitor.tlsConfig) }}
    {{- fail "webConfig turns on TLS, so Prometheus needs serviceMonitor.tlsConfig" }}
  {{- end }}
  {{- if and (.Values.webConfig).basic_auth_users (not .Values.serviceMonitor.basicAuth) }}
    {{- fail "webConfig turns on basic auth, so Prometheus needs serviceMonitor.basicAuth" }}
  {{- end }}
{{- end }}
