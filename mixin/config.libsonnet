{
  _config+:: {
    // Mixins that are added together share one _config, so all of ours is under one key.
    kubeVitals: {
      // Picks the exporter's targets. Use target labels only: `namespace` is the observed object's.
      selector: 'job="kube-vitals"',
      // Follows kubernetes-mixin's setting, if there is one. The label need not exist.
      clusterLabel: std.get($._config, 'clusterLabel', 'cluster'),
      // Holds the observed object's namespace. OpenShift and Google's Prometheus move it to exported_namespace.
      namespaceLabel: 'namespace',
      // As the exporter's --owner-labels. Alerts carry these labels of their workload or namespace.
      ownerLabels: ['team'],
      // Added to every alert, for routing. They win over ownerLabels.
      extraLabels: {},
      // Regular expressions. Their controllers, leases and deletions raise no alert, except for a required lease.
      ignoredNamespaces: [],
      // Gravest first. An alert with any other severity is always sent, and holds no other alert back.
      severities: ['critical', 'warning', 'info'],
      // Set it when pods split the resources or namespaces between them, so that none can stand in for another.
      sharded: false,
      // How long a stopped exporter's last values stand. Keep it above a restart and below every `for`.
      restartGrace: '2m',

      // Where people can open the exporter, such as https://vitals.example.com. When set, alerts link to their
      // incident's page, and to the runbooks that it serves unless runbookURLPattern is changed.
      exporterURL: '',
      // %s is the alert's name in lower case. Point it at your copy of the file.
      runbookURLPattern: 'docs/runbooks.md#%s',
      // Such as https://grafana.example.com. When set, alerts carry a dashboard_url.
      grafanaURL: '',
      dashboardTags: ['kube-vitals'],
      dashboardRefresh: '1m',
      // The name or uid of the data source that dashboards open with.
      datasource: 'default',

      // WebhookErrorsIntermittent counts errors in windows this long. One must span a few scrapes and --apiserver-metrics.interval.
      webhookWindow: '5m',

      // keepFiringFor keeps trouble that comes and goes from being sent again each time. The exporter judges by the
      // thresholds here, except those of LeaderFlapping and WebhookErrorsIntermittent: set them with its --threshold.
      alerts: {
        local warning = { enabled: true, severity: 'warning', keepFiringFor: '0s' },
        local critical = warning { severity: 'critical' },

        ControllerDown: warning { 'for': '5m', keepFiringFor: '3m' },
        ControllerForbidden: warning { 'for': '5m', keepFiringFor: '3m' },
        // The exporter has waited for --stuck-after already.
        ControllerStalled: warning { 'for': '5m' },
        ControllerFailing: warning { 'for': '10m', keepFiringFor: '5m', failingShare: 0.5, minObjects: 3 },
        ControllersFighting: warning { 'for': '15m', keepFiringFor: '5m' },
        ControllerLooping: warning { 'for': '15m', keepFiringFor: '5m', writesPerSecond: 3 },
        ControllerThrottled: warning { 'for': '10m', keepFiringFor: '5m' },
        // The middle of the estimate of what it needs, against its limit.
        ControllerMemoryTight: warning { 'for': '15m', limitShare: 0.75 },
        LockHeldByDeadPod: warning { 'for': '5m' },

        // With polls, scrapes, evaluations and a group_wait of 30s each, this pages within 6 minutes.
        WebhookBlocking: critical { 'for': '3m', keepFiringFor: '3m', errorShare: 0.5, minErrors: 5 },
        // The share and the count are of conversions.
        WebhookUnavailable: warning { 'for': '10m', keepFiringFor: '3m', errorShare: 0.5, minErrors: 1 },
        WebhookBypassed: warning { 'for': '10m', errorShare: 0.1, minErrors: 3 },
        // Needs errors in minWindows of the webhookWindows that make up the period.
        WebhookErrorsIntermittent: warning { 'for': '15m', period: '1h', errorShare: 0.01, minWindows: 6 },
        WebhookSlow: warning { 'for': '15m', timeoutShare: 0.5, minCalls: 3 },
        // The notice is lifetimeShare of the CA's life, and at most `within`. A CA whose whole life is no more than
        // twice that is short-lived by design, and gets at most withinIfRotating.
        WebhookCAExpiring: warning { 'for': '15m', lifetimeShare: 0.1, within: '7d', withinIfRotating: '12h' },
        // An install creates the binding, the policy and its parameter in any order.
        PolicyBroken: warning { 'for': '5m' },

        RequiredLeaseUnheld: critical { 'for': '3m', keepFiringFor: '1m' },
        LeaseExpired: warning { 'for': '10m', keepFiringFor: '1m' },
        LeaseRenewSlow: warning { 'for': '5m', durationShare: 0.1 },
        // Restarts are added up step by step over the window. The alert ends after quietFor without one.
        LeaderFlapping: warning { 'for': '5m', restarts: 8, window: '4d', step: '10m', quietFor: '1d' },

        InformerNotSyncing: warning { 'for': '10m' },
        APIGroupUnavailable: warning { 'for': '10m', keepFiringFor: '3m' },
        // A default liveness probe kills after 30s.
        InformerSyncSlow: warning { 'for': '5m', longerThan: '20s' },
        ResourceLarge: warning { severity: 'info', 'for': '15m', bytes: 256 * 1024 * 1024, objects: 100000 },
        TypesNotCovered: warning { severity: 'info', 'for': '15m' },

        FinalizerStuck: warning {
          'for': '3m',
          keepFiringFor: '3m',
          overdue: '1h',
          // A duration or 'never', by exact name. An owner waits for its dependents, so they get to fire first.
          overdueByFinalizer: { foregroundDeletion: '1h5m' },
        },
        // A Namespace is deleted before its content. The longer `for` lets the content fire first.
        NamespaceStuck: warning { 'for': '5m', overdue: '1h' },

        Blind: warning { 'for': '5m' },
        // A cluster whose targets vanish is missed until forgetAfter, or for ever if it is an expected one.
        Down: warning { 'for': '5m', forgetAfter: '1d', expectedClusters: [] },
      },

      // Only for the routes of routes.libsonnet, which are optional.
      alertmanager: {
        // By severity. Any other severity goes to the warning receiver.
        receivers: { critical: 'kube-vitals-page', warning: 'kube-vitals-ticket', info: 'kube-vitals-info' },
        criticalGroupWait: '30s',
        groupWait: '30s',
        groupInterval: '5m',
        repeatInterval: '12h',
      },
    },
  },
}
