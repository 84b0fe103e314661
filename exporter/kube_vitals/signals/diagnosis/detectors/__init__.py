"""One module for each signal: state in, detections out. They know nothing of causes, and change no state."""
