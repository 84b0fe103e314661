"""One module for each signal: the causes of its findings. They run after all detection."""
