"""Samples and scores as the bytes of a file."""
