// Which alerts mute which. The matchers are valid in Alertmanager and in PromQL.
local named(names) =
  if std.length(names) == 1 then 'alertname="KubeVitals' + names[0] + '"'
  else 'alertname=~"KubeVitals(' + std.join('|', names) + ')"';

function(config)
  local keys = (import 'series.libsonnet')(config).keys;
  local everyAlert = 'alertname=~"KubeVitals.+"';
  local mutes(source, target, equal=[]) = { source: source, target: target, equal: equal };
  local blindTo(input) = [named(['Blind']), 'input="' + input + '"'];
  local webhook = ['webhook', 'phase'];
  local mutable = [name for name in std.objectFields(config.alerts) if name != 'Blind' && name != 'Down'];

  {
    named: named,
    everyAlert: everyAlert,
    // The alerts that can belong to an incident.
    ofIncidents: named(mutable),

    // These rest on the alerts' own labels, and so hold with no finding series too.
    fixed: [
      // With shards, the pods that are left still speak for their part.
      mutes([named(['Down'])], if config.sharded then [named(['Blind'])] else [everyAlert, 'alertname!="KubeVitalsDown"']),

      // Partial blindness never mutes the two pages: each rests on evidence that did get through.
      mutes(blindTo('discovery'), [named(['Blind']), 'input!="discovery"']),
      mutes(blindTo('discovery'), [named(['InformerNotSyncing', 'InformerSyncSlow', 'APIGroupUnavailable', 'ResourceLarge'])]),
      mutes(blindTo('audit'), [named(['InformerNotSyncing', 'InformerSyncSlow']), 'source="audit"']),
      mutes(blindTo('leases'), [named(['LeaseExpired', 'LeaseRenewSlow', 'LeaderFlapping'])]),
      mutes(blindTo('webhooks'), [named(['WebhookUnavailable', 'WebhookCAExpiring'])]),
      mutes(blindTo('apiserver_metrics'), [named(['WebhookBypassed', 'WebhookErrorsIntermittent', 'WebhookSlow'])]),
      mutes(blindTo('finalizers'), [named(['FinalizerStuck', 'NamespaceStuck'])]),

      // The worst news of an object mutes the rest.
      mutes([named(['ControllerDown'])], [named(['ControllerMemoryTight'])], ['namespace', 'workload_kind', 'workload']),
      mutes([named(['WebhookBlocking'])], [named(['WebhookUnavailable'])], webhook),
      mutes([named(['WebhookBlocking', 'WebhookUnavailable'])], [named(['WebhookBypassed', 'WebhookErrorsIntermittent', 'WebhookSlow', 'WebhookCAExpiring'])], webhook),
      mutes([named(['WebhookBypassed'])], [named(['WebhookErrorsIntermittent', 'WebhookSlow'])], webhook),
      mutes([named(['RequiredLeaseUnheld', 'LeaseExpired'])], [named(['LeaseRenewSlow', 'LeaderFlapping'])], ['namespace', 'lease', 'lock']),
      mutes([named(['InformerNotSyncing'])], [named(['InformerSyncSlow'])], ['source', 'controller', 'api_resource']),
      mutes([named(['InformerSyncSlow'])], [named(['ResourceLarge'])], ['api_resource']),

      // A cause mutes its effects. One unavailable group holds every terminating namespace.
      mutes([named(['APIGroupUnavailable'])], [named(['NamespaceStuck'])]),
      mutes([named(['APIGroupUnavailable'])], [named(['InformerNotSyncing'])], ['group']),
      mutes([named(['WebhookUnavailable']), 'phase="conversion"'], [named(['InformerNotSyncing'])], ['api_resource']),
      mutes([named(['FinalizerStuck'])], [named(['NamespaceStuck'])], ['namespace']),
      mutes(
        [named(['FinalizerStuck']), 'finalizer!="foregroundDeletion"'],
        [named(['FinalizerStuck']), 'finalizer="foregroundDeletion"'],
        ['namespace'],
      ),
    ],

    byIncident: [
      mutes([named(['PartOfIncident']), 'alert="KubeVitals' + name + '"'], [named([name])], keys.subject[1:])
      for name in mutable
    ] + [
      // This keeps it out of Alertmanager's list of alerts.
      mutes([self.ofIncidents], [named(['PartOfIncident'])]),
    ],
  }
