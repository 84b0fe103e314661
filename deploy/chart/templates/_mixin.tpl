{{/* Text as it stands inside a JSON string. */}}
{{- define "kube-vitals.inJson" -}}
{{- toRawJson . | trimPrefix "\"" | trimSuffix "\"" }}
{{- end }}

{{/*
Fills in the placeholders of mixin/lib/placeholders.libsonnet. Takes `json`, a text, and `settings`.
The text never goes through `tpl`: the braces in it are Prometheus's and Grafana's.
*/}}
{{- define "kube-vitals.fill" -}}
{{- $json := .json }}
{{- $settings := .settings }}

{{- /* A JSON string that holds only a number becomes that number. */}}
{{- $json = regexReplaceAll `"(@@(number|seconds):[\w.]+@@)"` $json "${1}" }}
{{- range $placeholder := regexFindAll `@@(text|number|seconds|rank|colour|longest):[\w.:]+@@` $json -1 | uniq }}
  {{- $words := trimAll "@" $placeholder | splitList ":" }}
  {{- if eq (first $words) "longest" }}
    {{- $longest := 0 }}
    {{- range slice $words 2 }}{{ $longest = max $longest (atoi (get $settings.seconds .)) }}{{ end }}
    {{- $json = replace $placeholder (add (atoi (index $words 1)) $longest | toString) $json }}
  {{- else if ne (last $words) "item" }}
    {{- $known := get $settings (first $words) }}
    {{- if not (hasKey $known (last $words)) }}{{ fail (printf "the chart has no value for %s" $placeholder) }}{{ end }}
    {{- $json = replace $placeholder (include "kube-vitals.inJson" (get $known (last $words))) $json }}
  {{- end }}
{{- end }}

{{- /* In the order of their names, which puts ignoredNamespaces before the blocks that contain it. */}}
{{- range $list, $items := $settings.lists }}
  {{- range $block := regexFindAll (printf `@@each:%s:\w+@@.*?@@end:%s@@` $list $list) $json -1 | uniq }}
    {{- $opening := regexFind `^@@[\w:]+@@` $block }}
    {{- $body := $block | trimPrefix $opening | trimSuffix (printf "@@end:%s@@" $list) }}
    {{- $copies := list }}
    {{- range $items }}
      {{- $inPromQL := .name | replace `\` `\\` | replace `"` `\"` }}
      {{- $copies = append $copies ($body | replace "@@seconds:item@@" (default "" .seconds) | replace "@@item@@" (include "kube-vitals.inJson" $inPromQL)) }}
    {{- end }}
    {{- $json = replace $block (join (ternary ", " `\nor\n` (hasSuffix ":comma@@" $opening)) $copies | default "@@none@@") $json }}
  {{- end }}
{{- end }}
{{- /* An empty list takes its comma, its braces or its `or` along. */}}
{{- regexReplaceAll `(, |\\n *or\\n *)@@none@@|[{]@@none@@[}]` (replace "@@none@@, " "" $json) "" }}
{{- end }}
