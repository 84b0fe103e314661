"""One folder for each subject. A subject imports only earlier ones, in the order of `assembly.PARTS`.

Each has the same few names: `objects` (the fields that it reads), `watch` (the only I/O), `state` (what it knows, with
the clock passed in), `kinds`, `findings` and `wording` (what it reports), and `metrics`.
"""
