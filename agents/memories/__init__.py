"""Memories decide which examples a model holds."""
