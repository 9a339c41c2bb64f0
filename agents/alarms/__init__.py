"""Drift alarms on a stream of scores, where larger means stranger."""

from driftsim.agents.alarms.alarm import Alarm, Detection

__all__ = ["Alarm", "Detection"]
