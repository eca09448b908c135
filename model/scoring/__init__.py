"""Likelihoods. Each method is a generator that yields probes for the denoiser and returns its replicates."""
