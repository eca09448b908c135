"""The built-in denoisers. Each has a configuration, stored in the checkpoint, that builds it."""
