"""One module for each signal: its metrics, and its state as their samples. The worst come first, in case of a cap."""
