"""The exact reverse chain, drawn jumps first, and the ways of steering it."""
