"""What a drain, a deletion or an uninstall would break.

`watch` reads a `Scene` and finds the `Step` in it. `removal` works out what goes, and `outage` what is then down and
whether it comes back. `finalizers`, `serving`, `running` and `draining` each foretell effects on what needed it.
"""
