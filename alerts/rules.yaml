# Generated from mixin/ by `make generate`. See docs/alerts.md.
groups:
  - name: kube-vitals-history.rules
    rules:
      - record: subject:kubevitals_incident:reported
        expr: |
          min by (cluster, namespace, lease, lock, webhook, phase) (
            (subject:kubevitals_alert:position{lease!=""} or subject:kubevitals_alert:position{webhook!="", alert!="WebhookCAExpiring"}) * 0
            + on (cluster, incident) group_left () min by (cluster, incident) (subject:kubevitals_alert:speaking{alert!~"LeaderFlapping|WebhookErrorsIntermittent"})
          )
      - record: subject:kubevitals_history:count
        expr: |
          sum_over_time(max by (cluster, namespace, lease, lock) (kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} - kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset 10m >= 0)[4d:10m]) >= 8
          and sum_over_time(max by (cluster, namespace, lease, lock) (kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} - kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset 10m >= 0)[1d:10m]) > 0
          unless on (cluster, namespace, lease, lock) (
            min_over_time(subject:kubevitals_incident:reported[1d]) <= scalar(max(alert:kubevitals_setting:value{name="LeaderFlapping.grade"}))
            unless on (cluster, namespace, lease, lock) subject:kubevitals_alert:firing_until{alert="LeaderFlapping"}
          )
        labels:
          alert: LeaderFlapping
      - record: subject:kubevitals_history:count
        expr: |
          (
            count_over_time((sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[5m]))) > 0)[1h:5m]) >= 6
            and sum_over_time(sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[5m])))[1h:5m])
              / sum_over_time(sum by (cluster, webhook, phase) (max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_calls_total{job="kube-vitals"}[5m])))[1h:5m]) > 0.01
          )
          * on (cluster, webhook, phase) group_left (namespace) topk by (cluster, webhook, phase) (1,
            label_replace(
              max by (cluster, webhook, phase, service_namespace) (last_over_time(kubevitals_webhook_info{job="kube-vitals"}[1h])),
              "namespace", "$1", "service_namespace", "(.*)"
            )
            or on (cluster, webhook, phase) group by (cluster, webhook, phase) (last_over_time(kubevitals_webhook_calls_total{job="kube-vitals"}[1h]))
          )
          unless on (cluster, webhook, phase) (
            min_over_time(subject:kubevitals_incident:reported[1h]) <= scalar(max(alert:kubevitals_setting:value{name="WebhookErrorsIntermittent.grade"}))
            unless on (cluster, webhook, phase) subject:kubevitals_alert:firing_until{alert="WebhookErrorsIntermittent"}
          )
        labels:
          alert: WebhookErrorsIntermittent
  - name: kube-vitals.rules
    rules:
      - record: alert:kubevitals_setting:value
        expr: |
          label_replace(label_replace(label_replace(
          label_replace(vector(1), "name", "APIGroupUnavailable.grade", "", "")
          or label_replace(vector(600), "name", "APIGroupUnavailable.for", "", "")
          or label_replace(vector(180), "name", "APIGroupUnavailable.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "Blind.grade", "", "")
          or label_replace(vector(300), "name", "Blind.for", "", "")
          or label_replace(vector(0), "name", "Blind.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerDown.grade", "", "")
          or label_replace(vector(300), "name", "ControllerDown.for", "", "")
          or label_replace(vector(180), "name", "ControllerDown.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerFailing.grade", "", "")
          or label_replace(vector(600), "name", "ControllerFailing.for", "", "")
          or label_replace(vector(300), "name", "ControllerFailing.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerForbidden.grade", "", "")
          or label_replace(vector(300), "name", "ControllerForbidden.for", "", "")
          or label_replace(vector(180), "name", "ControllerForbidden.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerLooping.grade", "", "")
          or label_replace(vector(900), "name", "ControllerLooping.for", "", "")
          or label_replace(vector(300), "name", "ControllerLooping.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerMemoryTight.grade", "", "")
          or label_replace(vector(900), "name", "ControllerMemoryTight.for", "", "")
          or label_replace(vector(0), "name", "ControllerMemoryTight.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerStalled.grade", "", "")
          or label_replace(vector(300), "name", "ControllerStalled.for", "", "")
          or label_replace(vector(0), "name", "ControllerStalled.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllerThrottled.grade", "", "")
          or label_replace(vector(600), "name", "ControllerThrottled.for", "", "")
          or label_replace(vector(300), "name", "ControllerThrottled.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "ControllersFighting.grade", "", "")
          or label_replace(vector(900), "name", "ControllersFighting.for", "", "")
          or label_replace(vector(300), "name", "ControllersFighting.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "Down.grade", "", "")
          or label_replace(vector(300), "name", "Down.for", "", "")
          or label_replace(vector(0), "name", "Down.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "FinalizerStuck.grade", "", "")
          or label_replace(vector(180), "name", "FinalizerStuck.for", "", "")
          or label_replace(vector(180), "name", "FinalizerStuck.keepFiringFor", "", "")
          or label_replace(vector(3600), "name", "FinalizerStuck.overdue", "", "")
          or label_replace(vector(3900), "name", "FinalizerStuck.overdue/foregroundDeletion", "", "")
          or label_replace(vector(1), "name", "InformerNotSyncing.grade", "", "")
          or label_replace(vector(600), "name", "InformerNotSyncing.for", "", "")
          or label_replace(vector(0), "name", "InformerNotSyncing.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "InformerSyncSlow.grade", "", "")
          or label_replace(vector(300), "name", "InformerSyncSlow.for", "", "")
          or label_replace(vector(0), "name", "InformerSyncSlow.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "LeaderFlapping.grade", "", "")
          or label_replace(vector(300), "name", "LeaderFlapping.for", "", "")
          or label_replace(vector(0), "name", "LeaderFlapping.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "LeaseExpired.grade", "", "")
          or label_replace(vector(600), "name", "LeaseExpired.for", "", "")
          or label_replace(vector(60), "name", "LeaseExpired.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "LeaseRenewSlow.grade", "", "")
          or label_replace(vector(300), "name", "LeaseRenewSlow.for", "", "")
          or label_replace(vector(0), "name", "LeaseRenewSlow.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "LockHeldByDeadPod.grade", "", "")
          or label_replace(vector(300), "name", "LockHeldByDeadPod.for", "", "")
          or label_replace(vector(0), "name", "LockHeldByDeadPod.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "NamespaceStuck.grade", "", "")
          or label_replace(vector(300), "name", "NamespaceStuck.for", "", "")
          or label_replace(vector(0), "name", "NamespaceStuck.keepFiringFor", "", "")
          or label_replace(vector(3600), "name", "NamespaceStuck.overdue", "", "")
          or label_replace(vector(1), "name", "PolicyBroken.grade", "", "")
          or label_replace(vector(300), "name", "PolicyBroken.for", "", "")
          or label_replace(vector(0), "name", "PolicyBroken.keepFiringFor", "", "")
          or label_replace(vector(0), "name", "RequiredLeaseUnheld.grade", "", "")
          or label_replace(vector(180), "name", "RequiredLeaseUnheld.for", "", "")
          or label_replace(vector(60), "name", "RequiredLeaseUnheld.keepFiringFor", "", "")
          or label_replace(vector(2), "name", "ResourceLarge.grade", "", "")
          or label_replace(vector(900), "name", "ResourceLarge.for", "", "")
          or label_replace(vector(0), "name", "ResourceLarge.keepFiringFor", "", "")
          or label_replace(vector(2), "name", "TypesNotCovered.grade", "", "")
          or label_replace(vector(900), "name", "TypesNotCovered.for", "", "")
          or label_replace(vector(0), "name", "TypesNotCovered.keepFiringFor", "", "")
          or label_replace(vector(0), "name", "WebhookBlocking.grade", "", "")
          or label_replace(vector(180), "name", "WebhookBlocking.for", "", "")
          or label_replace(vector(180), "name", "WebhookBlocking.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "WebhookBypassed.grade", "", "")
          or label_replace(vector(600), "name", "WebhookBypassed.for", "", "")
          or label_replace(vector(0), "name", "WebhookBypassed.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "WebhookCAExpiring.grade", "", "")
          or label_replace(vector(900), "name", "WebhookCAExpiring.for", "", "")
          or label_replace(vector(0), "name", "WebhookCAExpiring.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "WebhookErrorsIntermittent.grade", "", "")
          or label_replace(vector(900), "name", "WebhookErrorsIntermittent.for", "", "")
          or label_replace(vector(0), "name", "WebhookErrorsIntermittent.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "WebhookSlow.grade", "", "")
          or label_replace(vector(900), "name", "WebhookSlow.for", "", "")
          or label_replace(vector(0), "name", "WebhookSlow.keepFiringFor", "", "")
          or label_replace(vector(1), "name", "WebhookUnavailable.grade", "", "")
          or label_replace(vector(600), "name", "WebhookUnavailable.for", "", "")
          or label_replace(vector(180), "name", "WebhookUnavailable.keepFiringFor", "", ""),
          "alert", "$1", "name", `(\w+)\..+`), "setting", "$1", "name", `\w+\.(\w+).*`), "key", "$1", "name", `[^/]+/(.+)`)
      - record: instance:kubevitals_up:steady
        expr: |
          max by (cluster, job, instance) (up{job="kube-vitals"} == 1 and min_over_time(up{job="kube-vitals"}[2m]) == 1)
          unless on (cluster, job, instance) changes(process_start_time_seconds{job="kube-vitals"}[2m]) > 0
      - record: subject:kubevitals_alert:since
        expr: |
          bottomk by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, min by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, api_resource, team) (
            kubevitals_alert_since_timestamp_seconds{job="kube-vitals", alert!~"LeaderFlapping|WebhookErrorsIntermittent"}
            or (last_over_time(kubevitals_alert_since_timestamp_seconds{job="kube-vitals", alert!~"LeaderFlapping|WebhookErrorsIntermittent"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          ))
          or subject:kubevitals_history:count * on (cluster, namespace) group_left (team) topk by (cluster, namespace) (1,
            kubevitals_namespace_owner_info{job="kube-vitals"}
            or (last_over_time(kubevitals_namespace_owner_info{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          )
          or on (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) subject:kubevitals_history:count
      - record: subject:kubevitals_alert:position
        expr: |
          topk by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, max by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, incident) (
            kubevitals_alert_position{job="kube-vitals"}
            or (last_over_time(kubevitals_alert_position{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady)
          ))
      - record: subject:kubevitals_alert:text
        expr: |
          topk by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name) (1, max by (cluster, alert, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name, title, details, next) (
            label_join(label_replace(label_replace(label_replace(
            kubevitals_alert_text{job="kube-vitals"}
            or (last_over_time(kubevitals_alert_text{job="kube-vitals"}[2m]) unless on (cluster, job, instance) instance:kubevitals_up:steady),
            "cause", "\n$1", "cause", "(.+)"), "holds_up", "\nHolds up: $1.", "holds_up", "(.+)"), "fix", "\nFix: $1", "fix", "(.+)"),
            "details", "", "cause", "holds_up", "fix")
          ))
      - record: subject:kubevitals_alert:wanted
        expr: |
          subject:kubevitals_alert:since and on (alert) max by (alert) (alert:kubevitals_setting:value{setting="for", key=""})
          unless subject:kubevitals_alert:since{namespace=~"", namespace!="", alert!~"RequiredLeaseUnheld|Webhook.+|Informer.+|APIGroupUnavailable|PolicyBroken|ResourceLarge"}
          unless (
            subject:kubevitals_alert:since + on (alert, finalizer) group_left () max by (alert, finalizer) (
              label_replace(alert:kubevitals_setting:value{setting="overdue", key!=""}, "finalizer", "$1", "key", "(.+)")
            )
            or subject:kubevitals_alert:since + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="overdue", key=""})
          ) >= time()
      - record: subject:kubevitals_alert:due
        expr: |
          (subject:kubevitals_alert:due and subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:held_back)
          or subject:kubevitals_alert:wanted * 0 + time() + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="for", key=""})
      - record: subject:kubevitals_alert:rank
        expr: |
          (subject:kubevitals_alert:position and ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:wanted) / 1e6 + 1e-6
          + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="grade", key=""})
      - record: subject:kubevitals_alert:speaking
        expr: |
          floor(subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:firing_until)
          or floor(bottomk by (cluster, incident) (1,
            floor(subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:firing_until)
            or (subject:kubevitals_alert:rank and ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:due <= time())
          ))
      - record: subject:kubevitals_alert:held_back
        expr: |
          subject:kubevitals_alert:rank >= on (cluster, incident) group_left () min by (cluster, incident) (subject:kubevitals_alert:speaking)
          unless ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:speaking
      - record: subject:kubevitals_alert:firing_until
        expr: |
          (
            (subject:kubevitals_alert:due <= time() or subject:kubevitals_alert:due and subject:kubevitals_alert:firing_until)
            unless ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:held_back
          ) * 0 + time() + on (alert) group_left () max by (alert) (alert:kubevitals_setting:value{setting="keepFiringFor", key=""})
          or subject:kubevitals_alert:firing_until >= time()
      - record: subject:kubevitals_alert:worded
        expr: |
          (
            (subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:held_back)
            * ignoring (incident, title, details, next, api_resource, team) group_left (incident, title, details, next) topk without (incident, title, details, next, api_resource, team) (1,
              subject:kubevitals_alert:text
              * ignoring (incident, title, details, next, api_resource, team) group_left (incident) topk without (incident, title, details, next, api_resource, team) (1, subject:kubevitals_alert:position) ^ 0
            )
            or ignoring (incident, title, details, next, api_resource, team) (subject:kubevitals_alert:wanted unless ignoring (incident, title, details, next, api_resource, team) subject:kubevitals_alert:held_back) * 1
          ) * 0 + time()
  - name: kube-vitals-controllers
    rules:
      - alert: KubeVitalsControllerDown
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerDown"} offset 5s)
        for: 5m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerdown
      - alert: KubeVitalsControllerFailing
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerFailing"} offset 5s)
        for: 10m
        keep_firing_for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerfailing
      - alert: KubeVitalsControllerForbidden
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerForbidden"} offset 5s)
        for: 5m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerforbidden
      - alert: KubeVitalsControllerLooping
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerLooping"} offset 5s)
        for: 15m
        keep_firing_for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerlooping
      - alert: KubeVitalsControllerMemoryTight
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerMemoryTight"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollermemorytight
      - alert: KubeVitalsControllerStalled
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerStalled"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerstalled
      - alert: KubeVitalsControllerThrottled
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllerThrottled"} offset 5s)
        for: 10m
        keep_firing_for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollerthrottled
      - alert: KubeVitalsControllersFighting
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ControllersFighting"} offset 5s)
        for: 15m
        keep_firing_for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalscontrollersfighting
      - alert: KubeVitalsLockHeldByDeadPod
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LockHeldByDeadPod"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalslockheldbydeadpod
  - name: kube-vitals-finalizers
    rules:
      - alert: KubeVitalsFinalizerStuck
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="FinalizerStuck"} offset 5s)
        for: 3m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsfinalizerstuck
      - alert: KubeVitalsNamespaceStuck
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="NamespaceStuck"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsnamespacestuck
  - name: kube-vitals-informers
    rules:
      - alert: KubeVitalsAPIGroupUnavailable
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="APIGroupUnavailable"} offset 5s)
        for: 10m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsapigroupunavailable
      - alert: KubeVitalsInformerNotSyncing
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="InformerNotSyncing"} offset 5s)
        for: 10m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsinformernotsyncing
      - alert: KubeVitalsInformerSyncSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="InformerSyncSlow"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsinformersyncslow
      - alert: KubeVitalsResourceLarge
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="ResourceLarge"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: info
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsresourcelarge
  - name: kube-vitals-leases
    rules:
      - alert: KubeVitalsLeaderFlapping
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaderFlapping"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ with $labels.title }}{{ . }}{{ else }}The leader of the {{ $labels.lock }} {{ $labels.namespace }}/{{ $labels.lease }} keeps restarting{{ end }}'
          description: |-
            {{ with $labels.title }}{{ . }}{{ else }}The leader of the {{ $labels.lock }} {{ $labels.namespace }}/{{ $labels.lease }} keeps restarting{{ end }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ with $labels.next }}{{ . }}{{ else }}kubectl get pods -n {{ $labels.namespace }} -o wide{{ end }}
          runbook_url: docs/runbooks.md#kubevitalsleaderflapping
      - alert: KubeVitalsLeaseExpired
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaseExpired"} offset 5s)
        for: 10m
        keep_firing_for: 1m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsleaseexpired
      - alert: KubeVitalsLeaseRenewSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="LeaseRenewSlow"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsleaserenewslow
      - alert: KubeVitalsRequiredLeaseUnheld
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="RequiredLeaseUnheld"} offset 5s)
        for: 3m
        keep_firing_for: 1m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: critical
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalsrequiredleaseunheld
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
            max by (cluster, input) (max_over_time(kubevitals_input_up{job="kube-vitals"}[1d]) and on (cluster, job, instance) up{job="kube-vitals"} == 0)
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
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ if eq $labels.input "all" }}kube-vitals is blind to everything{{ else if eq $labels.input "overdue" }}An overdue setting in the rules of kube-vitals is shorter than the exporter''s
            --stuck-after{{ else if eq $labels.input "threshold" }}The threshold {{ $labels.name }} is set in the rules of kube-vitals, where it has no effect{{ else if eq $labels.input "version" }}kube-vitals
            is older than its alerting rules{{ else }}kube-vitals is blind to {{ $labels.input }}{{ end }}'
          description: |-
            {{ if eq $labels.input "all" }}kube-vitals is blind to everything{{ else if eq $labels.input "overdue" }}An overdue setting in the rules of kube-vitals is shorter than the exporter's --stuck-after{{ else if eq $labels.input "threshold" }}The threshold {{ $labels.name }} is set in the rules of kube-vitals, where it has no effect{{ else if eq $labels.input "version" }}kube-vitals is older than its alerting rules{{ else }}kube-vitals is blind to {{ $labels.input }}{{ end }}. {{ if eq $labels.input "all" }}Its target is up, but none of its metrics reach Prometheus.{{ else if eq $labels.input "apiserver_metrics" }}Webhook calls could fail unnoticed.{{ else if eq $labels.input "audit" }}A controller's informers could fail unnoticed.{{ else if eq $labels.input "controllers" }}A controller could be down unnoticed.{{ else if eq $labels.input "diagnosis" }}A fault in kube-vitals, or more alerts than it can publish, loses some findings. Its log has the details.{{ else if eq $labels.input "discovery" }}The API server is probably out of its reach, and then all four signals are unseen.{{ else if eq $labels.input "finalizers" }}A deletion could hang unnoticed.{{ else if eq $labels.input "leases" }}A controller could lose its leader unnoticed.{{ else if eq $labels.input "overdue" }}The exporter reports no deletion before {{ humanizeDuration $value }}. Lower its --stuck-after.{{ else if eq $labels.input "threshold" }}The exporter judges by {{ $value }}. Give it the same value with --threshold.{{ else if eq $labels.input "version" }}It does not judge {{ $value }} of the enabled alerts, which therefore never fire. Upgrade it.{{ else if eq $labels.input "webhooks" }}A webhook could lose its Service or CA unnoticed.{{ else }}{{ end }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          runbook_url: docs/runbooks.md#kubevitalsblind
      - alert: KubeVitalsDown
        expr: |
          (
            max by (cluster) (
              max_over_time(up{job="kube-vitals"}[1d])
              or label_replace(alert:kubevitals_setting:value{setting="expectedClusters"}, "cluster", "$1", "key", "(.+)")
            )
            or on () vector(1)
          )
          unless max by (cluster) (up{job="kube-vitals"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Prometheus cannot scrape kube-vitals
          description: |-
            Prometheus cannot scrape kube-vitals. Controllers, informers, leases, webhooks and finalizers are unseen, so their silence means nothing.{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          runbook_url: docs/runbooks.md#kubevitalsdown
      - alert: KubeVitalsTypesNotCovered
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="TypesNotCovered"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: info
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalstypesnotcovered
  - name: kube-vitals-webhooks
    rules:
      - alert: KubeVitalsPolicyBroken
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="PolicyBroken"} offset 5s)
        for: 5m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalspolicybroken
      - alert: KubeVitalsWebhookBlocking
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookBlocking"} offset 5s)
        for: 3m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: critical
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalswebhookblocking
      - alert: KubeVitalsWebhookBypassed
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookBypassed"} offset 5s)
        for: 10m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalswebhookbypassed
      - alert: KubeVitalsWebhookCAExpiring
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookCAExpiring"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalswebhookcaexpiring
      - alert: KubeVitalsWebhookErrorsIntermittent
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookErrorsIntermittent"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ with $labels.title }}{{ . }}{{ else }}Calls to the {{ $labels.phase }} webhook {{ $labels.webhook }} keep failing now and then{{ end }}'
          description: |-
            {{ with $labels.title }}{{ . }}{{ else }}Calls to the {{ $labels.phase }} webhook {{ $labels.webhook }} keep failing now and then{{ end }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ with $labels.next }}{{ . }}{{ else }}kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations{{ end }}
          runbook_url: docs/runbooks.md#kubevitalswebhookerrorsintermittent
      - alert: KubeVitalsWebhookSlow
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookSlow"} offset 5s)
        for: 15m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalswebhookslow
      - alert: KubeVitalsWebhookUnavailable
        expr: |-
          topk without (incident, title, details, next) (1, subject:kubevitals_alert:worded{alert="WebhookUnavailable"} offset 5s)
        for: 10m
        keep_firing_for: 3m
        labels:
          alert: ''
          details: ''
          incident: ''
          next: ''
          severity: warning
          title: ''
        annotations:
          summary: '{{ $labels.title }}'
          description: |-
            {{ $labels.title }}.{{ $labels.details }}{{ with $labels.cluster }}
            Cluster: {{ . }}{{ end }}
            Next: {{ $labels.next }}
          runbook_url: docs/runbooks.md#kubevitalswebhookunavailable
