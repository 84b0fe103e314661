# Generated from mixin/ by `make generate`. templates/_settings.tpl fills in the placeholders.
receivers: {critical: kube-vitals-page, info: kube-vitals-info, warning: kube-vitals-ticket}
route:
  groupBy: ['...']
  groupInterval: 5m
  groupWait: 30s
  matchers:
  - {name: alertname, matchType: =~, value: KubeVitals.+}
  receiver: kube-vitals-ticket
  repeatInterval: 12h
  routes:
  - groupWait: 30s
    matchers:
    - {name: severity, matchType: '=', value: critical}
    receiver: kube-vitals-page
  - matchers:
    - {name: severity, matchType: '=', value: info}
    receiver: kube-vitals-info
