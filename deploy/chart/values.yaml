# With no values, the chart installs the exporter alone and needs no CRD. docs/install.md walks through the rest.

# In a clone this names no registry: build an image with `make image`, push it, and name it here.
image:
  repository: kube-vitals
  # Defaults to the chart's appVersion. A digest, if given, is used instead.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The release name of your kube-prometheus-stack. Setting it turns on serviceMonitor, prometheusRule and dashboards,
# with the labels that the stack selects them by.
kubePrometheusStack:
  release: ""

# Where people can open the exporter, such as https://vitals.example.com. Alerts link to their runbook and to their
# incident's page there. Defaults to the Service's address, which opens only inside the cluster.
externalUrl: ""
# Such as https://grafana.example.com. When set, alerts link to their dashboard.
grafanaUrl: ""

# The exporter may list and watch Kubernetes' own types, by name, except Secrets. See docs/security.md.
rbac:
  create: true
  # Also cover the custom types of widely used operators, as listed in known-operators.yaml. Most finalizers stick there.
  coverKnownOperators: true
  # Cover the whole group of every CRD that the cluster has when you install or upgrade, even types that hold credentials.
  # Helm must reach the cluster for this, so `helm template` refuses it: use apiGroups there.
  coverCustomResources: false
  # Further API groups to cover in full. `kube-vitals rbac -o values` prints those of your cluster.
  apiGroups: []
  # Groups to leave out of the three values above. *.example.com is every group that ends in .example.com.
  excludeGroups: []
  # Single types to cover, as resource.group; core types bare.
  resources: []
  # Also bind the `view` role, which holds whatever operators aggregate to it. It can read pod logs.
  inheritView: false
  # Read the last log lines of a controller that crashed, to name the cause. This right covers every pod's log.
  readLogs: false
  # The right to list Secrets exposes their data to whoever holds the exporter's token.
  readSecrets: false
  # Every group, present and future. This includes Secrets.
  readEverything: false

# Takes the exporter's requests out of the API server's workload-low queue, which any busy controller can fill.
flowSchema:
  # By default it is made whenever a ClusterRole is: with rbac.create, and without namespaces.
  create: null
  priorityLevel: workload-high

serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

# Watch only these namespaces, with a Role in each and no cluster-wide right. Webhooks, the API server's metrics and
# cluster-scoped types are then not watched.
namespaces: []

# Dial each webhook's Service to check the certificate that it serves.
probeWebhookTls: false

# Further flags of `kube-vitals serve`, such as --lease.required=cert-manager/* or --log.format=json.
extraArgs: []
env: []

# Replicas are all active, and the rules merge them. More than one also adds a PodDisruptionBudget.
replicas: 1

# TLS, client certificates and basic auth for the metrics port, in the Prometheus exporter-toolkit's format.
# The kubelet's probes and the ServiceMonitor's scheme follow from it.
webConfig: {}

# Secrets to mount, each at /etc/kube-vitals/secrets/NAME, for the certificates that a web config names.
secretMounts: []

# Receive the API server's audit stream; see docs/audit.md. It needs `replicas: 1`, and a token or client certificates.
audit:
  enabled: false
  # A Secret whose key `token` holds the bearer token that the sender presents.
  tokenSecret: ""
  # Like webConfig above, for the audit port.
  webConfig: {}
  service:
    type: ClusterIP
    port: 8443
    # The API server cannot resolve Service names, so fix an address for its kubeconfig.
    clusterIP: ""
    annotations: {}

service:
  port: 8080
  annotations: {}

serviceMonitor:
  enabled: false
  # What your Prometheus's serviceMonitorSelector asks for.
  labels: {}
  # The rules' windows assume a minute or less.
  interval: 30s
  # As in a ServiceMonitor's endpoint. Each is required if webConfig calls for it.
  tlsConfig: {}
  basicAuth: {}
  # Added after the chart's own.
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  # What your Prometheus's ruleSelector asks for.
  labels: {}
  # Labels for every alert, such as a team to route by. They win over ownerLabels.
  alertLabels: {}
  # Alerts to leave out, by full name.
  disabledAlerts: []
  # Your own copy of the runbooks, in place of the exporter's. Each runbook_url becomes this, with the alert's anchor.
  runbookUrl: ""

# For an Alertmanager that has no routes yet: a route for our alerts, and the receivers to send them to.
# Your Alertmanager needs one setting for this; see docs/install.md.
alertmanagerConfig:
  enabled: false
  # Set it to Alertmanager's own; it defaults to the release's. Secrets that the receivers name must be in this namespace.
  namespace: ""
  # What your Alertmanager's alertmanagerConfigSelector asks for.
  labels: {}
  # Each is a receiver of an AlertmanagerConfig without its name, such as {slackConfigs: [...]}.
  # `default` takes every severity that has none of its own.
  receivers:
    default: {}
    critical: {}
    warning: {}
    info: {}

dashboards:
  enabled: false
  # What Grafana's sidecar asks for. Set a key to null to drop it.
  labels:
    grafana_dashboard: "1"
  annotations: {}
  # Defaults to the release's.
  namespace: ""

networkPolicy:
  enabled: false
  # Peers that may reach the metrics port. Anyone can label a pod, so narrow this to your Prometheus's namespace.
  scrapers:
    - namespaceSelector: {}
      podSelector:
        matchExpressions:
          - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
  # Peers that may reach the audit port. Empty means any.
  auditSenders: []
  # What `kubectl get endpointslice kubernetes -n default` shows. No cidrs means any address on these ports.
  apiServer:
    cidrs: []
    ports: [443, 6443, 8443]
  extraEgress: []

# From measurement; see docs/install.md. There is no CPU limit, since throttling would show up as slow informer syncs.
resources:
  requests:
    cpu: 25m
    memory: 96Mi
  limits:
    memory: 256Mi

# These meet the restricted Pod Security level. The user is the image's, 65532, so that OpenShift may pick its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}

# Each alert takes these labels from its workload, or else from its namespace, so that it follows a team's routes.
ownerLabels: [team]

# The label in which Prometheus keeps the observed object's namespace. On OpenShift it is exported_namespace.
namespaceLabel: namespace

# Regular expressions, each for a whole name. Their controllers, leases and deletions raise no alert, except for a
# required lease.
ignoredNamespaces: []

# docs/alerts.md explains each setting. Waits and severities go into the rules, and thresholds to the exporter.
# From here on, this file is generated from mixin/config.libsonnet by `make generate`.
alerts:
  APIGroupUnavailable:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 3m
  Blind:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
  ControllerDown:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 3m
  ControllerFailing:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 5m
    failingShare: 0.5
    minObjects: 3
  ControllerForbidden:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 3m
  ControllerLooping:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 5m
    writesPerSecond: 3
  ControllerMemoryTight:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 0s
    limitShare: 0.75
  ControllerStalled:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
  ControllerThrottled:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 5m
  ControllersFighting:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 5m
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
    overdueByFinalizer:
      foregroundDeletion: 1h5m
  InformerNotSyncing:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 0s
  InformerSyncSlow:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
    longerThan: 20s
  LeaderFlapping:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
    quietFor: 1d
    restarts: 8
    step: 10m
    window: 4d
  LeaseExpired:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 1m
  LeaseRenewSlow:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
    durationShare: 0.1
  LockHeldByDeadPod:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
  NamespaceStuck:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
    overdue: 1h
  PolicyBroken:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 0s
  RequiredLeaseUnheld:
    enabled: true
    severity: critical
    for: 3m
    keepFiringFor: 1m
  ResourceLarge:
    enabled: true
    severity: info
    for: 15m
    keepFiringFor: 0s
    bytes: 268435456
    objects: 100000
  TypesNotCovered:
    enabled: true
    severity: info
    for: 15m
    keepFiringFor: 0s
  WebhookBlocking:
    enabled: true
    severity: critical
    for: 3m
    keepFiringFor: 3m
    errorShare: 0.5
    minErrors: 5
  WebhookBypassed:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 0s
    errorShare: 0.1
    minErrors: 3
  WebhookCAExpiring:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 0s
    lifetimeShare: 0.1
    within: 7d
    withinIfRotating: 12h
  WebhookErrorsIntermittent:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 0s
    errorShare: 0.01
    minWindows: 6
    period: 1h
  WebhookSlow:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 0s
    minCalls: 3
    timeoutShare: 0.5
  WebhookUnavailable:
    enabled: true
    severity: warning
    for: 10m
    keepFiringFor: 3m
    errorShare: 0.5
    minErrors: 1
