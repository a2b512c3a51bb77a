"""For those who work on the repository. Nothing here is installed."""
