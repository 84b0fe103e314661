# Generated from mixin/ by `make generate`. templates/_settings.tpl fills in the placeholders.
defaults:
  APIGroupUnavailable: {enabled: true, severity: warning, for: 10m, keepFiringFor: 3m}
  Blind: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s}
  ControllerDown: {enabled: true, severity: warning, for: 5m, keepFiringFor: 3m}
  ControllerFailing: {enabled: true, severity: warning, for: 10m, keepFiringFor: 5m, failingShare: 0.5, minObjects: 3}
  ControllerForbidden: {enabled: true, severity: warning, for: 5m, keepFiringFor: 3m}
  ControllerLooping: {enabled: true, severity: warning, for: 15m, keepFiringFor: 5m, writesPerSecond: 3}
  ControllerMemoryTight: {enabled: true, severity: warning, for: 15m, keepFiringFor: 0s, limitShare: 0.75}
  ControllerStalled: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s}
  ControllerThrottled: {enabled: true, severity: warning, for: 10m, keepFiringFor: 5m}
  ControllersFighting: {enabled: true, severity: warning, for: 15m, keepFiringFor: 5m}
  Down:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
    expectedClusters: []
    forgetAfter: 1d
  FinalizerStuck:
    enabled: true
    severity: warning
    for: 3m
    keepFiringFor: 3m
    overdue: 1h
    overdueByFinalizer: {foregroundDeletion: 1h5m}
  InformerNotSyncing: {enabled: true, severity: warning, for: 10m, keepFiringFor: 0s}
  InformerSyncSlow: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s, longerThan: 20s}
  LeaderFlapping: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s, quietFor: 1d, restarts: 8, step: 10m, window: 4d}
  LeaseExpired: {enabled: true, severity: warning, for: 10m, keepFiringFor: 1m}
  LeaseRenewSlow: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s, durationShare: 0.1}
  LockHeldByDeadPod: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s}
  NamespaceStuck: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s, overdue: 1h}
  PolicyBroken: {enabled: true, severity: warning, for: 5m, keepFiringFor: 0s}
  RequiredLeaseUnheld: {enabled: true, severity: critical, for: 3m, keepFiringFor: 1m}
  ResourceLarge: {enabled: true, severity: info, for: 15m, keepFiringFor: 0s, bytes: 268435456, objects: 100000}
  TypesNotCovered: {enabled: true, severity: info, for: 15m, keepFiringFor: 0s}
  WebhookBlocking: {enabled: true, severity: critical, for: 3m, keepFiringFor: 3m, errorShare: 0.5, minErrors: 5}
  WebhookBypassed: {enabled: true, severity: warning, for: 10m, keepFiringFor: 0s, errorShare: 0.1, minErrors: 3}
  WebhookCAExpiring: {enabled: true, severity: warning, for: 15m, keepFiringFor: 0s, lifetimeShare: 0.1, within: 7d, withinIfRotating: 12h}
  WebhookErrorsIntermittent: {enabled: true, severity: warning, for: 15m, keepFiringFor: 0s, errorShare: 0.01, minWindows: 6, period: 1h}
  WebhookSlow: {enabled: true, severity: warning, for: 15m, keepFiringFor: 0s, minCalls: 3, timeoutShare: 0.5}
  WebhookUnavailable: {enabled: true, severity: warning, for: 10m, keepFiringFor: 3m, errorShare: 0.5, minErrors: 1}
severities: [critical, warning, info]
exporterThresholds: [LeaseRenewSlow.durationShare, LeaderFlapping.restarts, LeaderFlapping.window, LeaderFlapping.quietFor, WebhookBlocking.errorShare, WebhookBlocking.minErrors, WebhookUnavailable.errorShare,
  WebhookUnavailable.minErrors, WebhookBypassed.errorShare, WebhookBypassed.minErrors, WebhookErrorsIntermittent.errorShare, WebhookErrorsIntermittent.minWindows, WebhookErrorsIntermittent.period, WebhookSlow.timeoutShare,
  WebhookSlow.minCalls, WebhookCAExpiring.lifetimeShare, WebhookCAExpiring.within, WebhookCAExpiring.withinIfRotating, ResourceLarge.bytes, ResourceLarge.objects, ControllerMemoryTight.limitShare, InformerSyncSlow.longerThan,
  ControllerFailing.failingShare, ControllerFailing.minObjects, ControllerLooping.writesPerSecond]
stuckAfter: 300.0
