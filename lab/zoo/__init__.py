"""Install any operators' manifests on the lab, and score how kube-vitals attributes their failures."""
