"""Readers of users' files. A fault is one line that names the file, the place and the cause."""
