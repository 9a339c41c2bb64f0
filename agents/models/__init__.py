"""Models learn from labelled examples and forecast a batch at once."""
