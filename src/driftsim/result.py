"""A finished run."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from driftsim.reports.summary import summarise
from driftsim.simulator.log.reader import Log

if TYPE_CHECKING:
    from driftsim.reports.views import Views


class Result:
    """Opens a run's folder. Tables are read on first use; `log.scan("decisions")` is the lazy form."""

    def __init__(self, folder: str | Path) -> None:
        self.log = Log.open(Path(folder).resolve())

    @cached_property
    def decisions(self) -> pl.DataFrame:
        """A row per decision."""
        return self.log.scan("decisions").collect()

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per event."""
        return self.log.scan("events").collect()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row per cell and agent, with means per decision and their 95% intervals."""
        return summarise(self.log)

    @cached_property
    def failures(self) -> pl.DataFrame:
        """A row, with the traceback as `error`, for each replication in which an agent failed."""
        failed = self.log.scan("totals").filter(pl.col("error").is_not_null())
        return failed.select("cell", "replication", "agent", "error").collect()

    @cached_property
    def views(self) -> "Views":
        """The report's tables and charts, as Polars and Altair objects."""
        from driftsim.reports.views import Views

        return Views(self.log)

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report as one offline page, and return its path."""
        from driftsim.reports.page import write_report

        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_report(self.log, Path(path))
        return Path(path)

    def failure_lines(self) -> list[str]:
        """A sentence for each agent that failed."""
        if not self.summary["failed"].sum():
            return []
        agents = self.failures.group_by("agent", maintain_order=True).agg(pl.len(), pl.col("error").first())
        return [
            f"The agent {agent!r} failed in {count} replication{'s' * (count > 1)}: {error.strip().splitlines()[-1]}"
            for agent, count, error in agents.rows()
        ]

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()
