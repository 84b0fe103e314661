"""Controllers whose requests wait in the API server's flow control, and who fills their priority level."""
