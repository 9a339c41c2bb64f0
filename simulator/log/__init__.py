"""The log: the only interface between a run and its report."""
