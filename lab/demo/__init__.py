"""Stage incidents on a real control plane, and print each notification as Alertmanager delivers it."""
