"""The world: sources, drift, utilities, the SimPy engine and the log."""
