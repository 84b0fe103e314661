// The state columns that a signal's own dashboard shares with the one for controllers.
local q = import 'promql.libsonnet';

{
  ofLocks(view, otherwise=[]):
    local is(state) = view.all('lease_state', ['state="' + state + '"']) + ' == 1';
    view.ranked(view.keys.lease, [
      [view.judged('RequiredLeaseUnheld'), 'Required, no leader', 'red'],
      [view.all('lock_held_by_dead_pod'), 'Held by a dead pod', 'orange'],
      [is('expired'), 'Expired', 'orange'],
      [view.judged('LeaderFlapping'), 'Keeps restarting', 'orange'],
      [view.judged('LeaseRenewSlow'), 'Slow to renew', 'orange'],
      [is('unknown'), 'Unknown', 'purple'],
      [is('held'), 'Held', 'green'],
      [is('released'), 'Released', 'text'],
      [is('abandoned'), 'Abandoned', 'text'],
      [is('missing'), 'Missing', 'text'],
    ] + otherwise),

  ofWebhooks(view, webhooks): view.ranked(view.keys.webhook, [
    [view.judged('WebhookBlocking'), 'Blocking requests', 'red'],
    [view.judged('WebhookUnavailable'), 'Unavailable', 'orange'],
    [view.judged('WebhookBypassed'), 'Failing open', 'orange'],
    [view.judged('WebhookErrorsIntermittent'), 'Failing now and then', 'orange'],
    [view.judged('WebhookSlow'), 'Slow', 'orange'],
    [view.judged('WebhookCAExpiring'), 'CA expiring', 'orange'],
    [webhooks, 'No finding', 'text'],
  ]),

  ofInformers(view, matchers):
    local synced = view.all('informer_synced', matchers);
    view.ranked(view.keys.informer, [
      [view.all('informer_failing', matchers), 'Failing', 'orange'],
      [q.and(synced, view.keys.informer, view.judged('InformerNotSyncing')), 'Not syncing', 'orange'],
      [q.and(synced, view.keys.informer, view.judged('InformerSyncSlow')), 'Slow to sync', 'orange'],
      [synced + ' == 0', 'Loading or dying', 'blue'],
      [synced, 'Synced', 'green'],
    ]),
}
