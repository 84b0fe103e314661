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

{{/*
The alerts' settings, checked, as JSON:
  text, number, seconds  each setting in that form, by ALERT.SETTING
  rank, colour           for the dashboards, by alert
  enabled                by alert
  lists                  the items of each list that the mixin repeats something for
  thresholds             for the exporter's --threshold, those that differ from the default
*/}}
{{- define "kube-vitals.settings" -}}
{{- $mixin := .Files.Get "files/settings.yaml" | fromYaml }}
{{- $url := include "kube-vitals.url" . }}
{{- $text := dict
  "exporterURL" $url
  "runbooksURL" (default (printf "%s/runbooks" $url) .Values.prometheusRule.runbookUrl)
  "grafanaURL" (regexReplaceAll "/+$" (default "" .Values.grafanaUrl) "")
}}
{{- $out := dict "text" $text "number" dict "seconds" dict "rank" dict "colour" dict "enabled" dict "thresholds" list }}
{{- $disabled := default list .Values.prometheusRule.disabledAlerts }}
{{- $alerts := dict }}

{{- range $alert, $defaults := $mixin.defaults }}
  {{- /* `helm upgrade --reuse-values` brings no defaults for values that the old chart lacked. */}}
  {{- $given := default dict (get (default dict $.Values.alerts) $alert) }}
  {{- $own := dict }}
  {{- range $key, $default := $defaults }}
    {{- $name := printf "%s.%s" $alert $key }}
    {{- $value := ternary (get $given $key) $default (hasKey $given $key) }}
    {{- $_ := set $own $key $value }}
    {{- $form := ternary "number" "seconds" (kindIs "float64" $default) }}
    {{- if or (eq $form "number") (and (kindIs "string" $default) (ne $key "severity")) }}
      {{- $read := include (print "kube-vitals." $form) (dict "name" $name "value" $value) }}
      {{- if and (eq $form "seconds") (eq $read "0") (not (has $key (list "for" "keepFiringFor" "overdue"))) }}
        {{- fail (printf "alerts.%s must be longer than 0s" $name) }}
      {{- end }}
      {{- $_ := set (get $out $form) $name $read }}
      {{- if and (has $name $mixin.sharedWithFindings) (ne $read (include (print "kube-vitals." $form) (dict "name" $name "value" $default))) }}
        {{- $_ := set $out "thresholds" (append $out.thresholds (printf "%s=%s%s" $name $read (ternary "s" "" (eq $form "seconds")))) }}
      {{- end }}
    {{- end }}
    {{- if kindIs "string" $default }}{{ $_ := set $text $name $value }}{{ end }}
  {{- end }}
  {{- $_ := set $alerts $alert $own }}
  {{- $enabled := and $own.enabled (not (has (print "KubeVitals" $alert) $disabled)) }}
  {{- $_ := set $out.enabled $alert $enabled }}
  {{- $_ := set $out.rank $alert (ternary (get (dict "critical" "3" "warning" "2" "info" "1") $own.severity) "0" $enabled) }}
  {{- $_ := set $out.colour $alert (get (dict "critical" "red" "warning" "orange" "info" "blue") $own.severity) }}
{{- end }}

{{- $ignored := list }}
{{- with .Values.ignoredNamespaces }}
  {{- range . }}
    {{- /* An expression that compiles matches the empty text with this alternative added. */}}
    {{- if not (regexMatch (printf "|%s" .) "") }}
      {{- fail (printf "ignoredNamespaces has %q, which is not a regular expression such as ci-.*" .) }}
    {{- end }}
    {{- if regexMatch (printf "^(?:%s)$" .) "" }}
      {{- fail (printf "ignoredNamespaces has %q, which also matches objects that have no namespace: use .+ for .*" .) }}
    {{- end }}
  {{- end }}
  {{- $ignored = list (dict "name" (join "|" .)) }}
{{- end }}
{{- $named := list }}
{{- $limited := list }}
{{- range $finalizer, $overdue := $alerts.FinalizerStuck.overdueByFinalizer }}
  {{- $named = append $named (dict "name" $finalizer) }}
  {{- if ne $overdue "never" }}
    {{- $seconds := include "kube-vitals.seconds" (dict "name" (print "FinalizerStuck.overdueByFinalizer." $finalizer) "value" $overdue) }}
    {{- $limited = append $limited (dict "name" $finalizer "seconds" $seconds) }}
  {{- end }}
{{- end }}
{{- $clusters := list }}
{{- range $alerts.Down.expectedClusters }}{{ $clusters = append $clusters (dict "name" .) }}{{ end }}
{{- $_ := set $out "lists" (dict "ignoredNamespaces" $ignored "namedFinalizers" $named "limitedFinalizers" $limited "expectedClusters" $clusters) }}
{{- toJson $out }}
{{- end }}
