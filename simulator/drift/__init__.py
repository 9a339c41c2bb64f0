"""Drift: what changes (kinds) and when (shapes)."""
