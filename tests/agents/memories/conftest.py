import polars as pl
import pytest

import driftsim


class Outcome:
    def __init__(self, result):
        assert result.failures.is_empty()
        self.decisions, self._events = result.decisions, result.events

    def mean(self, agent, column="expected_regret", batches=(0, 10**9)):
        return self.decisions.filter(pl.col("batch").is_between(*batches), agent=agent)[column].mean()

    def events(self, agent, kind):
        """Batches and values."""
        return self._events.filter(agent=agent, kind=kind).select("batch", "value").rows()


@pytest.fixture(scope="session")
def play():
    """Run named agents, cpdm-v2 unless they say otherwise, on a stream with these keys."""

    def run(agents, *, utility=None, replications=1, **stream):
        table = [{"name": name, "kind": "cpdm-v2", **keys} for name, keys in agents.items()]
        utility = utility or {"fp": -2, "fn": -10}
        scenario = {"replications": replications, "stream": stream, "utility": utility, "agents": table}
        return Outcome(driftsim.run(scenario, jobs=1))

    return run
