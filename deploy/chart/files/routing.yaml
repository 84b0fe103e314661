# Generated from mixin/ by `make generate`. templates/_mixin.tpl fills in the placeholders.
receivers: {critical: kube-vitals-page, info: kube-vitals-info, warning: kube-vitals-ticket}
route:
  matchers:
  - {name: alertname, matchType: =~, value: KubeVitals.+}
  groupBy: [alertname, cluster]
  groupInterval: 5m
  groupWait: 30s
  receiver: kube-vitals-ticket
  repeatInterval: 12h
  routes:
  - matchers:
    - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
    receiver: kube-vitals-null
routesBySeverity:
  critical:
  - alerts: [PolicyBroken]
    route:
      groupBy: [alertname, cluster, binding]
      groupWait: 30s
      receiver: kube-vitals-page
  - alerts: [FinalizerStuck]
    route:
      groupBy: [alertname, cluster, finalizer]
      groupWait: 30s
      receiver: kube-vitals-page
  - alerts: [LockHeldByDeadPod]
    route:
      groupBy: [alertname, cluster, namespace, lease]
      groupWait: 30s
      receiver: kube-vitals-page
  - alerts: [ControllerDown, ControllerForbidden, ControllerMemoryTight, ControllerStalled]
    route:
      groupBy: [alertname, cluster, namespace, workload]
      groupWait: 30s
      receiver: kube-vitals-page
  - alerts: [LeaderFlapping, LeaseExpired, RequiredLeaseUnheld]
    route:
      groupBy: [alertname, cluster, namespace]
      groupWait: 30s
      receiver: kube-vitals-page
  - alerts: [APIGroupUnavailable, Blind, Down, InformerNotSyncing, InformerSyncSlow, LeaseRenewSlow, NamespaceStuck, ResourceLarge, TypesNotCovered, WebhookBlocking, WebhookBypassed, WebhookCAExpiring,
      WebhookErrorsIntermittent, WebhookSlow, WebhookUnavailable]
    route: {groupWait: 30s, receiver: kube-vitals-page}
  info:
  - alerts: [PolicyBroken]
    route:
      groupBy: [alertname, cluster, binding]
      receiver: kube-vitals-info
  - alerts: [FinalizerStuck]
    route:
      groupBy: [alertname, cluster, finalizer]
      receiver: kube-vitals-info
  - alerts: [LockHeldByDeadPod]
    route:
      groupBy: [alertname, cluster, namespace, lease]
      receiver: kube-vitals-info
  - alerts: [ControllerDown, ControllerForbidden, ControllerMemoryTight, ControllerStalled]
    route:
      groupBy: [alertname, cluster, namespace, workload]
      receiver: kube-vitals-info
  - alerts: [LeaderFlapping, LeaseExpired, RequiredLeaseUnheld]
    route:
      groupBy: [alertname, cluster, namespace]
      receiver: kube-vitals-info
  - alerts: [APIGroupUnavailable, Blind, Down, InformerNotSyncing, InformerSyncSlow, LeaseRenewSlow, NamespaceStuck, ResourceLarge, TypesNotCovered, WebhookBlocking, WebhookBypassed, WebhookCAExpiring,
      WebhookErrorsIntermittent, WebhookSlow, WebhookUnavailable]
    route: {receiver: kube-vitals-info}
  warning:
  - alerts: [PolicyBroken]
    route:
      groupBy: [alertname, cluster, binding]
  - alerts: [FinalizerStuck]
    route:
      groupBy: [alertname, cluster, finalizer]
  - alerts: [LockHeldByDeadPod]
    route:
      groupBy: [alertname, cluster, namespace, lease]
  - alerts: [ControllerDown, ControllerForbidden, ControllerMemoryTight, ControllerStalled]
    route:
      groupBy: [alertname, cluster, namespace, workload]
  - alerts: [LeaderFlapping, LeaseExpired, RequiredLeaseUnheld]
    route:
      groupBy: [alertname, cluster, namespace]
inhibitRules:
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsDown}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals.+}
  - {name: alertname, matchType: '!=', value: KubeVitalsDown}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: discovery}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '!=', value: discovery}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: discovery}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(InformerNotSyncing|InformerSyncSlow|APIGroupUnavailable|ResourceLarge)}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: audit}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(InformerNotSyncing|InformerSyncSlow)}
  - {name: source, matchType: '=', value: audit}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: leases}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(LeaseExpired|LeaseRenewSlow|LeaderFlapping)}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: webhooks}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(WebhookUnavailable|WebhookCAExpiring)}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: apiserver_metrics}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow)}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsBlind}
  - {name: input, matchType: '=', value: finalizers}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(FinalizerStuck|NamespaceStuck)}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerDown}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerMemoryTight}
  equal: [cluster, namespace, workload_kind, workload]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookBlocking}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookUnavailable}
  equal: [cluster, webhook, phase]
- sourceMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(WebhookBlocking|WebhookUnavailable)}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow|WebhookCAExpiring)}
  equal: [cluster, webhook, phase]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookBypassed}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(WebhookErrorsIntermittent|WebhookSlow)}
  equal: [cluster, webhook, phase]
- sourceMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(RequiredLeaseUnheld|LeaseExpired)}
  targetMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(LeaseRenewSlow|LeaderFlapping)}
  equal: [cluster, namespace, lease, lock]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerNotSyncing}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerSyncSlow}
  equal: [cluster, source, controller, api_resource]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerSyncSlow}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsResourceLarge}
  equal: [cluster, api_resource]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsAPIGroupUnavailable}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsNamespaceStuck}
  equal: [cluster]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsAPIGroupUnavailable}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerNotSyncing}
  equal: [cluster, group]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookUnavailable}
  - {name: phase, matchType: '=', value: conversion}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerNotSyncing}
  equal: [cluster, api_resource]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsFinalizerStuck}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsNamespaceStuck}
  equal: [cluster, namespace]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsFinalizerStuck}
  - {name: finalizer, matchType: '!=', value: foregroundDeletion}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsFinalizerStuck}
  - {name: finalizer, matchType: '=', value: foregroundDeletion}
  equal: [cluster, namespace]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsAPIGroupUnavailable}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsAPIGroupUnavailable}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsControllerDown}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerDown}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsControllerForbidden}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerForbidden}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsControllerMemoryTight}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerMemoryTight}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsControllerStalled}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsControllerStalled}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsFinalizerStuck}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsFinalizerStuck}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsInformerNotSyncing}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerNotSyncing}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsInformerSyncSlow}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsInformerSyncSlow}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsLeaderFlapping}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsLeaderFlapping}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsLeaseExpired}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsLeaseExpired}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsLeaseRenewSlow}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsLeaseRenewSlow}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsLockHeldByDeadPod}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsLockHeldByDeadPod}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsNamespaceStuck}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsNamespaceStuck}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsPolicyBroken}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPolicyBroken}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsRequiredLeaseUnheld}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsRequiredLeaseUnheld}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsResourceLarge}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsResourceLarge}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsTypesNotCovered}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsTypesNotCovered}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookBlocking}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookBlocking}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookBypassed}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookBypassed}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookCAExpiring}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookCAExpiring}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookErrorsIntermittent}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookErrorsIntermittent}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookSlow}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookSlow}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  - {name: alert, matchType: '=', value: KubeVitalsWebhookUnavailable}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsWebhookUnavailable}
  equal: [cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer]
- sourceMatch:
  - {name: alertname, matchType: =~, value: KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)}
  targetMatch:
  - {name: alertname, matchType: '=', value: KubeVitalsPartOfIncident}
  equal: [cluster]
