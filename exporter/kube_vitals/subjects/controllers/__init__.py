"""Which workloads are controllers, what each owns, and whether it runs."""
