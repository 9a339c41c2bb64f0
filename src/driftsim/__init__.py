"""Find out which way of deciding loses least on a drifting stream, and how sure that is."""

__version__ = "0.1.0"
