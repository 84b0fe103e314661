# The custom types that the exporter may list and watch by default: for each API group, "*" or the types by name.
#
# A list right shows whole objects. So a type is left out if it has a field that takes a password, token or key itself,
# rather than a Secret's name, or if it carries boot scripts or copies of other objects. Free-form settings, such as
# environment variables and Helm values, count as Pods and ConfigMaps do, which the exporter lists anyway.
# Use "*" only for a group that one project owns, and read its schemas first.

# Argo. Not Workflows, Events and analyses, which take tokens and headers.
argoproj.io: applications applicationsets appprojects rollouts
# AWS Load Balancer Controller and VPC resource controller
aga.k8s.aws: "*"
elbv2.k8s.aws: "*"
gateway.k8s.aws: "*"
vpcresources.k8s.aws: "*"
# cert-manager. Not certificates, which take a keystore's password.
acme.cert-manager.io: "*"
cert-manager.io: certificaterequests clusterissuers issuers
# Cilium. Not network policies and Envoy configurations, which take header values.
cilium.io: ciliumendpoints ciliumendpointslices ciliumidentities ciliumloadbalancerippools ciliumnodes
# CloudNativePG
postgresql.cnpg.io: "*"
# Cluster API. Not the bootstrap and control plane groups, which hold join tokens and files for nodes.
addons.cluster.x-k8s.io: clusterresourcesetbindings clusterresourcesets
cluster.x-k8s.io: "*"
ipam.cluster.x-k8s.io: ipaddressclaims ipaddresses
runtime.cluster.x-k8s.io: extensionconfigs
# Crossplane. Not environmentconfigs and operations, which hold any data, nor the providers' own groups.
apiextensions.crossplane.io: compositeresourcedefinitions compositionrevisions compositions
  managedresourceactivationpolicies managedresourcedefinitions usages
pkg.crossplane.io: "*"
protection.crossplane.io: "*"
# ExternalDNS
externaldns.k8s.io: "*"
# External Secrets. Not stores and generators, which take literal keys.
external-secrets.io: clusterexternalsecrets clusterpushsecrets externalsecrets pushsecrets
# Flux. Not providers, whose address may be a chat webhook's secret URL, nor receivers, whose status holds theirs.
helm.toolkit.fluxcd.io: "*"
image.toolkit.fluxcd.io: "*"
kustomize.toolkit.fluxcd.io: "*"
notification.toolkit.fluxcd.io: alerts
source.toolkit.fluxcd.io: "*"
# Gatekeeper. Not connections, which configure any export driver.
config.gatekeeper.sh: "*"
constraints.gatekeeper.sh: "*"
expansion.gatekeeper.sh: "*"
externaldata.gatekeeper.sh: "*"
mutations.gatekeeper.sh: "*"
status.gatekeeper.sh: "*"
syncset.gatekeeper.sh: "*"
templates.gatekeeper.sh: "*"
# Gateway API. Not HTTP and gRPC routes, which take header values.
gateway.networking.k8s.io: backendtlspolicies gatewayclasses gateways referencegrants tcproutes tlsroutes udproutes
# GKE's load balancers
networking.gke.io: frontendconfigs managedcertificates serviceattachments servicenetworkendpointgroups
# Istio. Not virtualservices, envoyfilters, authorizationpolicies and extensions, which take header values.
networking.istio.io: destinationrules gateways proxyconfigs serviceentries sidecars workloadentries workloadgroups
security.istio.io: peerauthentications requestauthentications
telemetry.istio.io: "*"
# Karpenter. Not ec2nodeclasses, which hold user data.
autoscaling.x-k8s.io: capacitybuffers
karpenter.sh: nodeclaims nodeoverlays nodepools
# KEDA. Not trigger authentications, which take a Vault token.
eventing.keda.sh: "*"
keda.sh: scaledjobs scaledobjects
# Knative Serving
serving.knative.dev: "*"
# Kueue
kueue.x-k8s.io: "*"
# Kyverno. Not policies, which take headers and generate Secrets, nor updaterequests, which copy admitted objects.
kyverno.io: policyexceptions
reports.kyverno.io: "*"
wgpolicyk8s.io: "*"
# Longhorn
longhorn.io: "*"
# MetalLB. Not bgppeers, which take a password.
metallb.io: bfdprofiles bgpadvertisements communities configurationstates ipaddresspools l2advertisements
  servicebgpstatuses servicel2statuses
# Operator Lifecycle Manager. Not installplans, which copy a bundle's manifests.
operators.coreos.com: catalogsources clusterserviceversions operatorconditions operatorgroups operators subscriptions
# Prometheus Operator. Not servers and scrape or receiver settings, which take tokens, URLs and parameters.
monitoring.coreos.com: prometheusrules
# RabbitMQ. Not rabbitmqclusters, whose configuration takes the default user's password.
rabbitmq.com: bindings exchanges permissions policies queues users vhosts
# Rook. Not cephbuckettopics, whose URI takes a password, nor object stores and NFS servers, whose settings do.
ceph.rook.io: cephblockpoolradosnamespaces cephblockpools cephbucketnotifications cephclients cephclusters
  cephfilesystemmirrors cephfilesystems cephfilesystemsubvolumegroups cephobjectrealms cephobjectstoreusers
  cephobjectzonegroups cephobjectzones cephrbdmirrors
csi.ceph.io: "*"
# Rook's bucket claims. Not objectbuckets, whose connection can hold the bucket's keys.
objectbucket.io: objectbucketclaims
# Strimzi. Not brokers, bridges, mirrors and connectors, whose configuration takes passwords.
core.strimzi.io: "*"
kafka.strimzi.io: kafkanodepools kafkarebalances kafkatopics kafkausers
# Tekton. Not resolutionrequests, which copy fetched files.
tekton.dev: "*"
# Velero. Not downloadrequests, which hold signed URLs, nor storage locations, whose configuration takes keys.
velero.io: backuprepositories backups datadownloads datauploads deletebackuprequests podvolumebackups
  podvolumerestores restores schedules
# Vertical Pod Autoscaler
autoscaling.k8s.io: "*"
# Volume snapshots
groupsnapshot.storage.k8s.io: "*"
snapshot.storage.k8s.io: "*"
