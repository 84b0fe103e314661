{{/* Takes `name` and `value`. '1h30m' is 5400. */}}
{{- define "kube-vitals.seconds" -}}
{{- if not (and .value (regexMatch "^([0-9]{1,3}w)?([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$" .value)) }}
  {{- fail (printf "alerts.%s is %q, which is not a duration such as 30s, 5m or 1h30m" .name .value) }}
{{- end }}
{{- $units := dict "s" 1 "m" 60 "h" 3600 "d" 86400 "w" 604800 }}
{{- $total := 0 }}
{{- range regexFindAll "[0-9]+." .value -1 }}
  {{- $total = add $total (mul (atoi (regexFind "[0-9]+" .)) (get $units (trunc -1 .))) }}
{{- end }}
{{- $total }}
{{- end }}

{{/* Takes `name` and `value`. Helm reads every number as a float, and would print a large one as 2.68435456e+08. */}}
{{- define "kube-vitals.number" -}}
{{- $share := hasSuffix "Share" .name }}
{{- if or (not (regexMatch "^[0-9]*[.]?[0-9]+(e[-+]?[0-9]{1,2})?$" (toString .value))) (and $share (gt (float64 .value) 1.0)) }}
  {{- fail (printf "alerts.%s is %v, which is not %s" .name .value (ternary "a share from 0 to 1" "a plain number of 0 or more" $share)) }}
{{- end }}
{{- regexReplaceAll "[.]?0*$" (printf "%.9f" (float64 .value)) "" }}
{{- end }}

{{- define "kube-vitals.url" -}}
{{- $scheme := ternary "http" "https" (empty (.Values.webConfig).tls_server_config) }}
{{- $service := printf "%s://%s.%s.svc:%d" $scheme (include "kube-vitals.fullname" .) .Release.Namespace (int .Values.service.port) }}
{{- regexReplaceAll "/+$" (default $service .Values.externalUrl) "" }}
{{- end }}

{{/* Each alert's settings, as JSON: the defaults, with the values on top. Refuses what is no setting. */}}
{{- define "kube-vitals.alerts" -}}
{{- $alerts := (.Files.Get "files/settings.yaml" | fromYaml).defaults }}
{{- $removed := .Files.Get "removed-values.yaml" | fromYaml }}
{{- range $alert, $given := .Values.alerts }}
  {{- $own := get $alerts $alert }}
  {{- if not $own }}
    {{- fail (printf "alerts.%s is no alert; there are %s" $alert (keys $alerts | sortAlpha | join ", ")) }}
  {{- end }}
  {{- range $key, $value := $given }}
    {{- $path := printf "alerts.%s.%s" $alert $key }}
    {{- if hasKey $own $key }}
      {{- $kind := kindOf (get $own $key) }}
      {{- /* `--set` gives a number in several forms, which kube-vitals.number checks. */}}
      {{- if and (ne $kind "float64") (not (kindIs $kind $value)) }}
        {{- fail (printf "%s is %s, but takes a value such as %s" $path (toJson $value) (toJson (get $own $key))) }}
      {{- end }}
      {{- $_ := set $own $key $value }}
    {{- else if not (hasKey $removed $path) }}
      {{- fail (printf "%s is no setting; there are %s" $path (keys $own | sortAlpha | join ", ")) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range .Values.prometheusRule.disabledAlerts }}
  {{- $own := and (hasPrefix "KubeVitals" .) (get $alerts (trimPrefix "KubeVitals" .)) }}
  {{- if eq . "KubeVitalsPartOfIncident" }}
    {{- fail "prometheusRule.disabledAlerts: KubeVitalsPartOfIncident was removed. Take it off the list" }}
  {{- else if not $own }}
    {{- fail (printf "prometheusRule.disabledAlerts: there is no alert %s, only KubeVitals%s" . (keys $alerts | sortAlpha | join ", KubeVitals")) }}
  {{- end }}
  {{- $_ := set $own "enabled" false }}
{{- end }}
{{- toJson $alerts }}
{{- end }}

{{/* As the exporter's --owner-labels takes them. `helm upgrade --reuse-values` brings no default for a new value. */}}
{{- define "kube-vitals.ownerLabels" -}}
{{- ternary .Values.ownerLabels (list "team") (kindIs "slice" .Values.ownerLabels) | join "," }}
{{- end }}

{{/* Text as it stands between the double quotes of PromQL. */}}
{{- define "kube-vitals.inPromQL" -}}
{{- replace `\` `\\` . | replace `"` `\"` }}
{{- end }}

{{/*
The checked settings, as JSON:
  text        what replaces each placeholder of mixin/chart.libsonnet
  thresholds  for the exporter's --threshold, those that differ from the default
  enabled     the alerts' full names
*/}}
{{- define "kube-vitals.settings" -}}
{{- $mixin := .Files.Get "files/settings.yaml" | fromYaml }}
{{- $url := include "kube-vitals.url" . }}
{{- $text := dict
  "exporterURL" $url
  "runbooksURL" (default (printf "%s/runbooks" $url) .Values.prometheusRule.runbookUrl)
  "grafanaURL" (regexReplaceAll "/+$" (default "" .Values.grafanaUrl) "")
  "namespaceLabel" (default "namespace" .Values.namespaceLabel)
  "ownerLabels" (regexReplaceAll `[^\w,]` (include "kube-vitals.ownerLabels" .) "_" | replace "," ", ")
  "ignoredNamespaces" (include "kube-vitals.inPromQL" (join "|" .Values.ignoredNamespaces))
}}
{{- $thresholds := list }}
{{- $enabled := list }}
{{- /* The numbers of mixin/rules/settings.libsonnet, by name. */}}
{{- $lines := dict }}

{{- range $alert, $own := include "kube-vitals.alerts" . | fromJson }}
  {{- $numbers := dict }}
  {{- range $key, $default := get $mixin.defaults $alert }}
    {{- $name := printf "%s.%s" $alert $key }}
    {{- $value := get $own $key }}
    {{- $form := ternary "kube-vitals.number" "kube-vitals.seconds" (kindIs "float64" $default) }}
    {{- if eq $key "severity" }}
      {{- range $grade, $severity := $mixin.severities }}
        {{- if eq $severity $value }}{{ $_ := set $numbers "grade" (toString $grade) }}{{ end }}
      {{- end }}
      {{- if not $numbers.grade }}{{ fail (printf "alerts.%s is %q, not one of %s" $name $value (join ", " $mixin.severities)) }}{{ end }}
      {{- $_ := set $text $name $value }}
    {{- else if eq $key "overdueByFinalizer" }}
      {{- range $finalizer, $overdue := $value }}
        {{- $seconds := "Inf" }}
        {{- if ne (toString $overdue) "never" }}
          {{- $seconds = include $form (dict "name" (print $name "." $finalizer) "value" (toString $overdue)) }}
        {{- end }}
        {{- $_ := set $numbers (print "overdue/" $finalizer) $seconds }}
      {{- end }}
    {{- else if eq $key "expectedClusters" }}
      {{- range $value }}{{ $_ := set $numbers (print "expectedClusters/" .) "1" }}{{ end }}
    {{- else if ne $key "enabled" }}
      {{- $read := include $form (dict "name" $name "value" $value) }}
      {{- $isDuration := kindIs "string" $default }}
      {{- $_ := set $text $name (ternary $value $read $isDuration) }}
      {{- if has $key (list "for" "keepFiringFor" "overdue") }}
        {{- $_ := set $numbers $key $read }}
      {{- else if and $isDuration (eq $read "0") }}
        {{- fail (printf "alerts.%s must be longer than 0s" $name) }}
      {{- else if and (has $name $mixin.exporterThresholds) (ne $read (include $form (dict "name" $name "value" $default))) }}
        {{- $thresholds = append $thresholds (printf "%s=%s%s" $name $read (ternary "s" "" $isDuration)) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if $own.enabled }}
    {{- $enabled = append $enabled (print "KubeVitals" $alert) }}
    {{- range $key, $number := $numbers }}{{ $_ := set $lines (print $alert "." $key) $number }}{{ end }}
  {{- end }}
{{- end }}

{{- $promQL := list }}
{{- range $name, $number := $lines }}
  {{- if and (contains ".overdue" $name) (lt (float64 $number) $mixin.stuckAfter) (not (contains "--stuck-after" (join " " $.Values.extraArgs))) }}
    {{- fail (printf "alerts.%s is %ss, but the exporter reports no deletion before %vs: add --stuck-after=%ss to extraArgs" $name $number $mixin.stuckAfter $number) }}
  {{- end }}
  {{- $promQL = append $promQL (printf `label_replace(vector(%s), "name", "%s", "", "")` $number (include "kube-vitals.inPromQL" $name)) }}
{{- end }}
{{- $_ := set $text "settings" (join "\nor " $promQL | default "vector(0)") }}
{{- toJson (dict "text" $text "thresholds" $thresholds "enabled" $enabled) }}
{{- end }}

{{/* Takes `json`, a text with placeholders, and `settings`. Not `tpl`: the braces in it are Prometheus's and Grafana's. */}}
{{- define "kube-vitals.fill" -}}
{{- $json := .json }}
{{- range $placeholder := regexFindAll `@@[\w.]+@@` $json -1 | uniq }}
  {{- $name := trimAll "@" $placeholder }}
  {{- if not (hasKey $.settings.text $name) }}{{ fail (printf "the chart has no value for %s" $placeholder) }}{{ end }}
  {{- $json = replace $placeholder (get $.settings.text $name | toRawJson | trimPrefix `"` | trimSuffix `"`) $json }}
{{- end }}
{{- $json }}
{{- end }}
