"""Drift alarms."""
