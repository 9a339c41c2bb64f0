"""From a run's log to tables, charts and one HTML page."""
