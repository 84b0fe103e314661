# Generated from mixin/ by `make generate`. templates/_settings.tpl fills in the placeholders.
groups:
  - name: kube-vitals-history.rules
    rules:
      - record: subject:kubevitals_incident:reported
        expr: |
          min by (cluster, @@namespaceLabel@@, lease, lock, webhook, phase) (
            (subject:kubevitals_alert:position{lease!=""} or subject:kubevitals_alert:position{webhook!="", alert!="WebhookCAExpiring"}) * 0
            + on (cluster, incident) group_left () min by (cluster, incident) (subject:kubevitals_alert:speaking{alert!~"LeaderFlapping|WebhookErrorsIntermittent"})
          )
      - record: subject:kubevitals_history:count
        expr: |
          sum_over_time(max by (cluster, @@namespaceLabel@@, lease, lock) (kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} - kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset @@LeaderFlapping.step@@ >= 0)[@@LeaderFlapping.window@@:@@LeaderFlapping.step@@]) >= @@LeaderFlapping.restarts@@
          and sum_over_time(max by (cluster, @@namespaceLabel@@, lease, lock) (kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} - kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset @@LeaderFlapping.step@@ >= 0)[@@LeaderFlapping.quietFor@@:@@LeaderFlapping.step@@]) > 0
          unless on (cluster, @@namespaceLabel@@, lease, lock) (
            min_over_time(subject:kubevitals_incident:reported[@@LeaderFlapping.quietFor@@]) <= scalar(max(alert:kubevitals_setting:value{name="LeaderFlapping.grade"}))
            unless on (cluster, @@namespaceLabel@@, lease, lock) subject:kubevitals_alert:firing_until{alert="LeaderFlapping"}
          )
        labels:
          alert: LeaderFlapping
      - record: subject:kubevitals_history:count
        expr: |
          (
            count_over_time((sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[5m]))) > 0)[@@WebhookErrorsIntermittent.period@@:5m]) >= @@WebhookErrorsIntermittent.minWindows@@
            and sum_over_time(sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[5m])))[@@WebhookErrorsIntermittent.period@@:5m])
              / sum_over_time(sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_calls_total{job="kube-vitals"}[5m])))[@@WebhookErrorsIntermittent.period@@:5m]) > @@WebhookErrorsIntermittent.errorShare@@
          )
          * on (cluster, webhook, phase) group_left (@@namespaceLabel@@) topk by (cluster, webhook, phase) (1,
            label_replace(
              max by (cluster, webhook, phase, service_namespace) (last_over_time(kubevitals_webhook_info{job="kube-vitals"}[@@WebhookErrorsIntermittent.period@@])),
              "@@namespaceLabel@@", "$1", "service_namespace", "(.*)"
            )
            or on (cluster, webhook, phase) group by (cluster, webhook, phase) (last_over_time(kubevitals_webhook_calls_total{job="kube-vitals"}[@@WebhookErrorsIntermittent.period@@]))
          )
          unless on (cluster, webhook, phase) (
            min_over_time(subject:kubevitals_incident:reported[@@WebhookErrorsIntermittent.period@@]) <= scalar(max(alert:kubevitals_setting:value{name="WebhookErrorsIntermittent.grade"}))
            unless on (cluster, webhook, phase) subject:kubevitals_alert:firing_until{alert="WebhookErrorsIntermittent"}
          )
        labels:
          alert: WebhookErrorsIntermittent
  - name: kube-vitals.rules
    rules:
      - record: alert:kubevitals_setting:value
        expr: |
          label_replace(label_replace(label_replace(
          @@settings@@,
          "alert", "$1", "name", `(\w+)\..+`), "setting", "$1", "name", `\w+\.(\w+).*`), "key", "$1", "name", `[^/]+/(.+)`)
      - record: instance:kubevitals_up:steady
        expr: |
          max by (cluster, job, instance) (up{job="kube-vitals"} == 1 and min_over_time(up{job="kube-vitals"}[2m]) == 1)
          unless on (cluster, job, instance) changes(process_start_time_seconds{job="kube-vitals"}[2m]) > 0
      - record: subject:kubevitals_alert:since
        expr: |
          bottomk by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, min by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, api_resource, @@ownerLabels@@) (
            kubevitals_alert_since_timestamp_seconds{job="kube-vitals", alert!~"LeaderFlapping|WebhookErrorsIntermittent"}
            or (last_over_time(kubevitals_alert_since_timestamp_seconds{job="kube-vitals", alert!~"LeaderFlapping|WebhookErrorsIntermittent"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          ))
          or subject:kubevitals_history:count * on (cluster, @@namespaceLabel@@) group_left (@@ownerLabels@@) topk by (cluster, @@namespaceLabel@@) (1,
            kubevitals_namespace_owner_info{job="kube-vitals"}
            or (last_over_time(kubevitals_namespace_owner_info{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          )
          or on (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) subject:kubevitals_history:count
      - record: subject:kubevitals_alert:position
        expr: |
          topk by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, max by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, incident) (
            kubevitals_alert_position{job="kube-vitals"}
            or (last_over_time(kubevitals_alert_position{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          ))
      - record: subject:kubevitals_alert:text
        expr: |
          topk by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, max by (cluster, alert, @@namespaceLabel@@, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, title, details, next) (
            label_join(label_replace(label_replace(label_replace(
            kubevitals_alert_text{job="kube-vitals"}
            or (last_over_time(kubevitals_alert_text{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady),
            "cause", "\n$1", "cause", "(.+)"), "holds_up", "\nHolds up: $1.", "holds_up", "(.+)"), "fix", "\nFix: $1", "fix", "(.+)"),
            "details", "", "cause", "holds_up", "fix")
          ))
      - record: subject:kubevitals_alert:wanted
        expr: |
          subject:kubevitals_alert:since and on (alert) max by (alert) (alert:kubevitals_setting:value{setting="for", key=""})
          unless subject:kubevitals_alert:since{@@namespaceLabel@@=~"@@ignoredNamespaces@@", @@namespaceLabel@@!="", alert!~"RequiredLeaseUnheld|Webhook.+|Informer.+|APIGroupUnavailable|PolicyBroken|ResourceLarge"}
          unless (
            subject:kubevitals_alert:since + on (alert, finalizer) group_left () max by (alert, finalizer) (
              label_replace(alert:kubevitals_setting:value{setting="overdue", key!=""}, "finalizer", "$1", "key", "(.+)")
            )
            or subject:kubevitals_alert:since + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="overdue", key=""})
          ) >= time()
      - record: subject:kubevitals_alert:due
        expr: |
          (subject:kubevitals_alert:due and subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:held_back)
          or subject:kubevitals_alert:wanted * 0 + time() + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="for", key=""})
      - record: subject:kubevitals_alert:rank
        expr: |
          (subject:kubevitals_alert:position and ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:wanted) / 1e6 + 1e-6
          + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="grade", key=""})
      - record: subject:kubevitals_alert:speaking
        expr: |
          floor(subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:firing_until)
          or floor(bottomk by (cluster, incident) (1,
            floor(subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:firing_until)
            or (subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:due <= time())
          ))
      - record: subject:kubevitals_alert:held_back
        expr: |
          subject:kubevitals_alert:rank >= on (cluster, incident) group_left () min by (cluster, incident) (subject:kubevitals_alert:speaking)
          unless ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:speaking
      - record: subject:kubevitals_alert:firing_until
        expr: |
          (
            (subject:kubevitals_alert:due <= time() or subject:kubevitals_alert:due and subject:kubevitals_alert:firing_until)
            unless ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:held_back
          ) * 0 + time() + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="keepFiringFor", key=""})
          or subject:kubevitals_alert:firing_until >= time()
      - record: subject:kubevitals_alert:worded
        expr: |
          (
            (subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:held_back)
            * ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) group_left (incident, title, details, next) topk without (incident, title, details, next, api_resource, @@ownerLabels@@) (1,
              subject:kubevitals_alert:text
              * ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) group_left (incident) topk without (incident, title, details, next, api_resource, @@ownerLabels@@) (1, subject:kubevitals_alert:position) ^ 0
            )
            or ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) (subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, @@ownerLabels@@) subject:kubevitals_alert:held_back) * 1
          ) * 0 + time()
  - name: kube-vitals-controllers
    rules:
      - alert: KubeVitalsControllerDown
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerDown"} offset 5s)
        for: '@@ControllerDown.for@@'
        keep_firing_for: '@@ControllerDown.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerDown.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerdown'
      - alert: KubeVitalsControllerFailing
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerFailing"} offset 5s)
        for: '@@ControllerFailing.for@@'
        keep_firing_for: '@@ControllerFailing.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerFailing.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerfailing'
      - alert: KubeVitalsControllerForbidden
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerForbidden"} offset 5s)
        for: '@@ControllerForbidden.for@@'
        keep_firing_for: '@@ControllerForbidden.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerForbidden.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerforbidden'
      - alert: KubeVitalsControllerLooping
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerLooping"} offset 5s)
        for: '@@ControllerLooping.for@@'
        keep_firing_for: '@@ControllerLooping.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerLooping.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerlooping'
      - alert: KubeVitalsControllerMemoryTight
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerMemoryTight"} offset 5s)
        for: '@@ControllerMemoryTight.for@@'
        keep_firing_for: '@@ControllerMemoryTight.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerMemoryTight.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollermemorytight'
      - alert: KubeVitalsControllerStalled
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerStalled"} offset 5s)
        for: '@@ControllerStalled.for@@'
        keep_firing_for: '@@ControllerStalled.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerStalled.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerstalled'
      - alert: KubeVitalsControllerThrottled
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerThrottled"} offset 5s)
        for: '@@ControllerThrottled.for@@'
        keep_firing_for: '@@ControllerThrottled.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllerThrottled.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollerthrottled'
      - alert: KubeVitalsControllersFighting
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllersFighting"} offset 5s)
        for: '@@ControllersFighting.for@@'
        keep_firing_for: '@@ControllersFighting.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ControllersFighting.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalscontrollersfighting'
      - alert: KubeVitalsLockHeldByDeadPod
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LockHeldByDeadPod"} offset 5s)
        for: '@@LockHeldByDeadPod.for@@'
        keep_firing_for: '@@LockHeldByDeadPod.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@LockHeldByDeadPod.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalslockheldbydeadpod'
  - name: kube-vitals-finalizers
    rules:
      - alert: KubeVitalsFinalizerStuck
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="FinalizerStuck"} offset 5s)
        for: '@@FinalizerStuck.for@@'
        keep_firing_for: '@@FinalizerStuck.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@FinalizerStuck.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-finalizers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsfinalizerstuck'
      - alert: KubeVitalsNamespaceStuck
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="NamespaceStuck"} offset 5s)
        for: '@@NamespaceStuck.for@@'
        keep_firing_for: '@@NamespaceStuck.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@NamespaceStuck.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-finalizers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsnamespacestuck'
  - name: kube-vitals-informers
    rules:
      - alert: KubeVitalsAPIGroupUnavailable
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="APIGroupUnavailable"} offset 5s)
        for: '@@APIGroupUnavailable.for@@'
        keep_firing_for: '@@APIGroupUnavailable.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@APIGroupUnavailable.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsapigroupunavailable'
      - alert: KubeVitalsInformerNotSyncing
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="InformerNotSyncing"} offset 5s)
        for: '@@InformerNotSyncing.for@@'
        keep_firing_for: '@@InformerNotSyncing.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@InformerNotSyncing.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsinformernotsyncing'
      - alert: KubeVitalsInformerSyncSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="InformerSyncSlow"} offset 5s)
        for: '@@InformerSyncSlow.for@@'
        keep_firing_for: '@@InformerSyncSlow.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@InformerSyncSlow.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsinformersyncslow'
      - alert: KubeVitalsResourceLarge
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ResourceLarge"} offset 5s)
        for: '@@ResourceLarge.for@@'
        keep_firing_for: '@@ResourceLarge.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@ResourceLarge.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsresourcelarge'
  - name: kube-vitals-leases
    rules:
      - alert: KubeVitalsLeaderFlapping
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaderFlapping"} offset 5s)
        for: '@@LeaderFlapping.for@@'
        keep_firing_for: '@@LeaderFlapping.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@LeaderFlapping.severity@@'
          title: ''
        annotations:
          summary: '{{ with $labels.title }}{{ . }}{{ else }}The leader of the {{ $labels.lock }} {{ $labels.@@namespaceLabel@@ }}/{{ $labels.lease }} keeps restarting{{ end }}'
          description: |-
            {{ with $labels.title }}{{ . }}{{ else }}The leader of the {{ $labels.lock }} {{ $labels.@@namespaceLabel@@ }}/{{ $labels.lease }} keeps restarting{{ end }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ with $labels.next }}{{ . }}{{ else }}kubectl get pods -n {{ $labels.@@namespaceLabel@@ }} -o wide{{ end }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsleaderflapping'
      - alert: KubeVitalsLeaseExpired
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaseExpired"} offset 5s)
        for: '@@LeaseExpired.for@@'
        keep_firing_for: '@@LeaseExpired.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@LeaseExpired.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsleaseexpired'
      - alert: KubeVitalsLeaseRenewSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaseRenewSlow"} offset 5s)
        for: '@@LeaseRenewSlow.for@@'
        keep_firing_for: '@@LeaseRenewSlow.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@LeaseRenewSlow.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsleaserenewslow'
      - alert: KubeVitalsRequiredLeaseUnheld
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="RequiredLeaseUnheld"} offset 5s)
        for: '@@RequiredLeaseUnheld.for@@'
        keep_firing_for: '@@RequiredLeaseUnheld.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@RequiredLeaseUnheld.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsrequiredleaseunheld'
  - name: kube-vitals-overview
    rules:
      - alert: KubeVitalsBlind
        expr: |
          (
            max by (cluster, input) (kubevitals_input_up{job="kube-vitals"}) == 0
            unless on (cluster) max by (cluster) (kubevitals_input_up{job="kube-vitals", input="discovery"}) == 0
          )
          or max by (cluster, input) (kubevitals_input_up{job="kube-vitals", input="discovery"}) == 0
          or (
            max by (cluster, input) (max_over_time(kubevitals_input_up{job="kube-vitals"}[@@Down.forgetAfter@@]) and on (cluster, job, instance) up{job="kube-vitals"} == 0)
            unless on (cluster, input) kubevitals_input_up{job="kube-vitals"}
            and on (cluster) max by (cluster) (up{job="kube-vitals"}) == 1
          )
          or label_replace(max by (cluster) (up{job="kube-vitals"}) == 1 unless on (cluster) kubevitals_input_up{job="kube-vitals"}, "input", "all", "", "")
          or label_replace(
            scalar(count(max by (alert) (alert:kubevitals_setting:value{setting="for", alert!~"Blind|Down|LeaderFlapping|WebhookErrorsIntermittent"}))) - (
              count by (cluster) (max by (cluster, alert) (kubevitals_alert_judged{job="kube-vitals"}) and on (alert) max by (alert) (alert:kubevitals_setting:value{setting="for", alert!~"Blind|Down|LeaderFlapping|WebhookErrorsIntermittent"}))
              or 0 * max by (cluster) (kubevitals_input_up{job="kube-vitals"})
            ) > 0,
            "input", "version", "", ""
          )
          or label_replace(
            max by (cluster, name) (kubevitals_threshold{job="kube-vitals"} != on (name) group_left () max by (name) (alert:kubevitals_setting:value)),
            "input", "threshold", "", ""
          )
          or label_replace(
            max by (cluster) (kubevitals_threshold{job="kube-vitals", name="stuckAfter"}) > scalar(min(alert:kubevitals_setting:value{setting="overdue"})),
            "input", "overdue", "", ""
          )
        for: '@@Blind.for@@'
        keep_firing_for: '@@Blind.keepFiringFor@@'
        labels:
          severity: '@@Blind.severity@@'
        annotations:
          summary: '{{ if eq $labels.input "all" }}kube-vitals is blind to everything{{ else if eq $labels.input "overdue" }}An overdue setting in the rules of kube-vitals is shorter than the exporter''s
            --stuck-after{{ else if eq $labels.input "threshold" }}The threshold {{ $labels.name }} is set in the rules of kube-vitals, where it has no effect{{ else if eq $labels.input "version" }}kube-vitals
            is older than its alerting rules{{ else }}kube-vitals is blind to {{ $labels.input }}{{ end }}'
          description: |-
            {{ if eq $labels.input "all" }}kube-vitals is blind to everything{{ else if eq $labels.input "overdue" }}An overdue setting in the rules of kube-vitals is shorter than the exporter's --stuck-after{{ else if eq $labels.input "threshold" }}The threshold {{ $labels.name }} is set in the rules of kube-vitals, where it has no effect{{ else if eq $labels.input "version" }}kube-vitals is older than its alerting rules{{ else }}kube-vitals is blind to {{ $labels.input }}{{ end }}. {{ if eq $labels.input "all" }}Its target is up, but none of its metrics reach Prometheus.{{ else if eq $labels.input "apiserver_metrics" }}Webhook calls could fail unnoticed.{{ else if eq $labels.input "audit" }}A controller's informers could fail unnoticed.{{ else if eq $labels.input "controllers" }}A controller could be down unnoticed.{{ else if eq $labels.input "diagnosis" }}A fault in kube-vitals, or more alerts than it can publish, loses some findings. Its log has the details.{{ else if eq $labels.input "discovery" }}The API server is probably out of its reach, and then all four signals are unseen.{{ else if eq $labels.input "finalizers" }}A deletion could hang unnoticed.{{ else if eq $labels.input "leases" }}A controller could lose its leader unnoticed.{{ else if eq $labels.input "overdue" }}The exporter reports no deletion before {{ humanizeDuration $value }}. Lower its --stuck-after.{{ else if eq $labels.input "threshold" }}The exporter judges by {{ $value }}. Give it the same value with --threshold.{{ else if eq $labels.input "version" }}It does not judge {{ $value }} of the enabled alerts, which therefore never fire. Upgrade it.{{ else if eq $labels.input "webhooks" }}A webhook could lose its Service or CA unnoticed.{{ else }}{{ end }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-overview{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsblind'
      - alert: KubeVitalsDown
        expr: |
          (
            max by (cluster) (
              max_over_time(up{job="kube-vitals"}[@@Down.forgetAfter@@])
              or label_replace(alert:kubevitals_setting:value{setting="expectedClusters"}, "cluster", "$1", "key", "(.+)")
            )
            or on () vector(1)
          )
          unless max by (cluster) (up{job="kube-vitals"}) == 1
        for: '@@Down.for@@'
        keep_firing_for: '@@Down.keepFiringFor@@'
        labels:
          severity: '@@Down.severity@@'
        annotations:
          summary: Prometheus cannot scrape kube-vitals
          description: |-
            Prometheus cannot scrape kube-vitals. Controllers, informers, leases, webhooks and finalizers are unseen, so their silence means nothing.{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-overview{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalsdown'
      - alert: KubeVitalsTypesNotCovered
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="TypesNotCovered"} offset 5s)
        for: '@@TypesNotCovered.for@@'
        keep_firing_for: '@@TypesNotCovered.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@TypesNotCovered.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-overview{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalstypesnotcovered'
  - name: kube-vitals-webhooks
    rules:
      - alert: KubeVitalsPolicyBroken
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="PolicyBroken"} offset 5s)
        for: '@@PolicyBroken.for@@'
        keep_firing_for: '@@PolicyBroken.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@PolicyBroken.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalspolicybroken'
      - alert: KubeVitalsWebhookBlocking
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookBlocking"} offset 5s)
        for: '@@WebhookBlocking.for@@'
        keep_firing_for: '@@WebhookBlocking.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookBlocking.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookblocking'
      - alert: KubeVitalsWebhookBypassed
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookBypassed"} offset 5s)
        for: '@@WebhookBypassed.for@@'
        keep_firing_for: '@@WebhookBypassed.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookBypassed.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookbypassed'
      - alert: KubeVitalsWebhookCAExpiring
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookCAExpiring"} offset 5s)
        for: '@@WebhookCAExpiring.for@@'
        keep_firing_for: '@@WebhookCAExpiring.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookCAExpiring.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookcaexpiring'
      - alert: KubeVitalsWebhookErrorsIntermittent
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookErrorsIntermittent"} offset 5s)
        for: '@@WebhookErrorsIntermittent.for@@'
        keep_firing_for: '@@WebhookErrorsIntermittent.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookErrorsIntermittent.severity@@'
          title: ''
        annotations:
          summary: '{{ with $labels.title }}{{ . }}{{ else }}Calls to the {{ $labels.phase }} webhook {{ $labels.webhook }} keep failing now and then{{ end }}'
          description: |-
            {{ with $labels.title }}{{ . }}{{ else }}Calls to the {{ $labels.phase }} webhook {{ $labels.webhook }} keep failing now and then{{ end }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ with $labels.next }}{{ . }}{{ else }}kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations{{ end }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookerrorsintermittent'
      - alert: KubeVitalsWebhookSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookSlow"} offset 5s)
        for: '@@WebhookSlow.for@@'
        keep_firing_for: '@@WebhookSlow.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookSlow.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookslow'
      - alert: KubeVitalsWebhookUnavailable
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookUnavailable"} offset 5s)
        for: '@@WebhookUnavailable.for@@'
        keep_firing_for: '@@WebhookUnavailable.keepFiringFor@@'
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: '@@WebhookUnavailable.severity@@'
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          dashboard_url: '@@grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '@@exporterURL@@/{{ with $labels.incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@runbooksURL@@#kubevitalswebhookunavailable'
