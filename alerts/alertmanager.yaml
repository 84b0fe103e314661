# Generated from mixin/ by `make generate`. See docs/alerts.md.
# The receivers are empty: nothing is delivered until you fill them in.
route:
  receiver: kube-vitals-ticket
  routes:
    - matchers:
        - alertname=~"KubeVitals.+"
      receiver: kube-vitals-ticket
      group_by: ['...']
      group_interval: 5m
      group_wait: 30s
      repeat_interval: 12h
      routes:
        - matchers:
            - severity="critical"
          receiver: kube-vitals-page
          group_wait: 30s
        - matchers:
            - severity="info"
          receiver: kube-vitals-info
receivers:
  - name: kube-vitals-info
  - name: kube-vitals-page
  - name: kube-vitals-ticket
inhibit_rules: []
