# Generated from mixin/ by `make generate`. See docs/mixin.md.
# The receivers are empty: nothing is delivered until you fill them in.
route:
  receiver: kube-vitals-ticket
  routes:
    - matchers:
        - alertname=~"KubeVitals.+"
      receiver: kube-vitals-ticket
      group_by: [alertname, cluster]
      group_interval: 5m
      group_wait: 2m
      repeat_interval: 12h
      routes:
        - matchers:
            - alertname="KubeVitalsPartOfIncident"
          receiver: kube-vitals-null
        - matchers:
            - alertname="KubeVitalsPolicyBroken"
          group_by: [alertname, cluster, binding]
        - matchers:
            - alertname="KubeVitalsFinalizerStuck"
          group_by: [alertname, cluster, finalizer]
        - matchers:
            - alertname="KubeVitalsLockHeldByDeadPod"
          group_by: [alertname, cluster, namespace, lease]
        - matchers:
            - alertname=~"KubeVitals(ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled)"
          group_by: [alertname, cluster, namespace, workload]
        - matchers:
            - alertname="KubeVitalsRequiredLeaseUnheld"
          receiver: kube-vitals-page
          group_by: [alertname, cluster, namespace]
          group_wait: 45s
        - matchers:
            - alertname=~"KubeVitals(LeaderFlapping|LeaseExpired)"
          group_by: [alertname, cluster, namespace]
        - matchers:
            - alertname="KubeVitalsWebhookBlocking"
          receiver: kube-vitals-page
          group_wait: 45s
        - matchers:
            - alertname="KubeVitalsResourceLarge"
          receiver: kube-vitals-info
receivers:
  - name: kube-vitals-info
  - name: kube-vitals-null
  - name: kube-vitals-page
  - name: kube-vitals-ticket
inhibit_rules:
  - source_matchers:
      - alertname="KubeVitalsDown"
    target_matchers:
      - alertname=~"KubeVitals.+"
      - alertname!="KubeVitalsDown"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="discovery"
    target_matchers:
      - alertname="KubeVitalsBlind"
      - input!="discovery"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="discovery"
    target_matchers:
      - alertname=~"KubeVitals(InformerNotSyncing|InformerSyncSlow|APIGroupUnavailable|ResourceLarge)"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="audit"
    target_matchers:
      - alertname=~"KubeVitals(InformerNotSyncing|InformerSyncSlow)"
      - source="audit"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="leases"
    target_matchers:
      - alertname=~"KubeVitals(LeaseExpired|LeaseRenewSlow|LeaderFlapping)"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="webhooks"
    target_matchers:
      - alertname=~"KubeVitals(WebhookUnavailable|WebhookCAExpiring)"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="apiserver_metrics"
    target_matchers:
      - alertname=~"KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow)"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsBlind"
      - input="finalizers"
    target_matchers:
      - alertname=~"KubeVitals(FinalizerStuck|NamespaceStuck)"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsControllerDown"
    target_matchers:
      - alertname="KubeVitalsControllerMemoryTight"
    equal: [cluster, namespace, workload_kind, workload]
  - source_matchers:
      - alertname="KubeVitalsWebhookBlocking"
    target_matchers:
      - alertname="KubeVitalsWebhookUnavailable"
    equal: [cluster, webhook, phase]
  - source_matchers:
      - alertname=~"KubeVitals(WebhookBlocking|WebhookUnavailable)"
    target_matchers:
      - alertname=~"KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow|WebhookCAExpiring)"
    equal: [cluster, webhook, phase]
  - source_matchers:
      - alertname="KubeVitalsWebhookBypassed"
    target_matchers:
      - alertname=~"KubeVitals(WebhookErrorsIntermittent|WebhookSlow)"
    equal: [cluster, webhook, phase]
  - source_matchers:
      - alertname=~"KubeVitals(RequiredLeaseUnheld|LeaseExpired)"
    target_matchers:
      - alertname=~"KubeVitals(LeaseRenewSlow|LeaderFlapping)"
    equal: [cluster, namespace, lease, lock]
  - source_matchers:
      - alertname="KubeVitalsInformerNotSyncing"
    target_matchers:
      - alertname="KubeVitalsInformerSyncSlow"
    equal: [cluster, source, controller, api_resource]
  - source_matchers:
      - alertname="KubeVitalsInformerSyncSlow"
    target_matchers:
      - alertname="KubeVitalsResourceLarge"
    equal: [cluster, api_resource]
  - source_matchers:
      - alertname="KubeVitalsAPIGroupUnavailable"
    target_matchers:
      - alertname="KubeVitalsNamespaceStuck"
    equal: [cluster]
  - source_matchers:
      - alertname="KubeVitalsAPIGroupUnavailable"
    target_matchers:
      - alertname="KubeVitalsInformerNotSyncing"
    equal: [cluster, group]
  - source_matchers:
      - alertname="KubeVitalsWebhookUnavailable"
      - phase="conversion"
    target_matchers:
      - alertname="KubeVitalsInformerNotSyncing"
    equal: [cluster, api_resource]
  - source_matchers:
      - alertname="KubeVitalsFinalizerStuck"
    target_matchers:
      - alertname="KubeVitalsNamespaceStuck"
    equal: [cluster, namespace]
  - source_matchers:
      - alertname="KubeVitalsFinalizerStuck"
      - finalizer!="foregroundDeletion"
    target_matchers:
      - alertname="KubeVitalsFinalizerStuck"
      - finalizer="foregroundDeletion"
    equal: [cluster, namespace]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsAPIGroupUnavailable"
    target_matchers:
      - alertname="KubeVitalsAPIGroupUnavailable"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsControllerDown"
    target_matchers:
      - alertname="KubeVitalsControllerDown"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsControllerForbidden"
    target_matchers:
      - alertname="KubeVitalsControllerForbidden"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsControllerMemoryTight"
    target_matchers:
      - alertname="KubeVitalsControllerMemoryTight"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsControllerStalled"
    target_matchers:
      - alertname="KubeVitalsControllerStalled"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsFinalizerStuck"
    target_matchers:
      - alertname="KubeVitalsFinalizerStuck"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsInformerNotSyncing"
    target_matchers:
      - alertname="KubeVitalsInformerNotSyncing"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsInformerSyncSlow"
    target_matchers:
      - alertname="KubeVitalsInformerSyncSlow"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsLeaderFlapping"
    target_matchers:
      - alertname="KubeVitalsLeaderFlapping"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsLeaseExpired"
    target_matchers:
      - alertname="KubeVitalsLeaseExpired"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsLeaseRenewSlow"
    target_matchers:
      - alertname="KubeVitalsLeaseRenewSlow"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsLockHeldByDeadPod"
    target_matchers:
      - alertname="KubeVitalsLockHeldByDeadPod"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsNamespaceStuck"
    target_matchers:
      - alertname="KubeVitalsNamespaceStuck"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsPolicyBroken"
    target_matchers:
      - alertname="KubeVitalsPolicyBroken"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsRequiredLeaseUnheld"
    target_matchers:
      - alertname="KubeVitalsRequiredLeaseUnheld"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsResourceLarge"
    target_matchers:
      - alertname="KubeVitalsResourceLarge"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookBlocking"
    target_matchers:
      - alertname="KubeVitalsWebhookBlocking"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookBypassed"
    target_matchers:
      - alertname="KubeVitalsWebhookBypassed"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookCAExpiring"
    target_matchers:
      - alertname="KubeVitalsWebhookCAExpiring"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookErrorsIntermittent"
    target_matchers:
      - alertname="KubeVitalsWebhookErrorsIntermittent"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookSlow"
    target_matchers:
      - alertname="KubeVitalsWebhookSlow"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname="KubeVitalsPartOfIncident"
      - alert="KubeVitalsWebhookUnavailable"
    target_matchers:
      - alertname="KubeVitalsWebhookUnavailable"
    equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
  - source_matchers:
      - alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"
    target_matchers:
      - alertname="KubeVitalsPartOfIncident"
    equal: [cluster]
