# Values that an earlier chart took. Each is refused with its upgrade step, unless it still has its old default,
# which `helm upgrade --reuse-values` carries over without anyone having set it.
alertmanagerConfig.routesMerged:
  default: false
  step: Remove it, and remove the routes and inhibitions of kube-vitals from your Alertmanager, which no longer needs them
alerts.InformerSyncSlow.failureWindow:
  default: 10m
  step: Remove it. The exporter now judges slow syncs, by alerts.InformerSyncSlow.longerThan
alerts.LeaseRenewSlow.window:
  default: 5m
  step: Remove it. The exporter now judges slow renewals, by alerts.LeaseRenewSlow.durationShare
