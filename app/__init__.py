"""The HTTP front end. It never loads torch, and needs no model files."""
