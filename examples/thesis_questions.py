"""Answer the thesis's two research questions from a run of it, as the Markdown tables of docs/thesis.md.

driftsim run thesis --out thesis
python examples/recover_thesis.py --save recovered.csv
python examples/thesis_questions.py thesis recovered.csv docs/thesis_results.csv
"""

import sys
from pathlib import Path

import polars as pl
from scipy.stats import t

import driftsim

KEY = ["experiment", "dataset", "configuration", "method"]
COSTS = {"standard": 1, "skewed": 2, "extreme": 3}
V1_V2 = [("LSPM v2", "LSPM v1"), ("KRRPM v2", "KRRPM v1"), ("NNPM v2", "NNPM v1")]
ONLINE = [("LSPM v2", "BRR"), ("KRRPM v2", "GPR"), ("LSPM v2", "RR"), ("KRRPM v2", "KRR"), ("NNPM v2", "KNN")]
INDUCTIVE = [
    ("RR - CPDM", "BRR"),
    ("KRR - CPDM", "GPR"),
    ("RR - CPDM", "RR"),
    ("KRR - CPDM", "KRR"),
    ("KNN - CPDM", "KNN"),
]


def runs(folder: str) -> pl.DataFrame:
    """A row per cell, replication and method."""
    log = driftsim.Result(folder).log
    cells = pl.DataFrame([{"cell": cell["cell"], **cell["values"]} for cell in log.manifest["cells"]])
    number = (
        pl.col("costs").replace_strict(COSTS) + 3 * (pl.col("noise") == "noisy") + 6 * (pl.col("data") == "limited")
    )
    totals = log.scan("totals").filter(role="agent").collect()
    return totals.join(cells, on="cell").with_columns(method="agent", configuration=number.cast(pl.Int64))


def interval(differences: pl.Series) -> tuple[float, float]:
    """The mean, and the half-width of its 95% interval."""
    return differences.mean(), t.ppf(0.975, len(differences) - 1) * differences.std() / len(differences) ** 0.5


def comparison(rows: pl.DataFrame, first: str, second: str) -> str:
    """Cells share random numbers, so they are averaged within a replication before the interval is taken."""
    wide = rows.with_columns(loss=100 * pl.col("expected_regret") / pl.col("decisions"))
    wide = wide.pivot("method", index=["cell", "replication"], values="loss")
    gaps = wide.select("cell", "replication", gap=pl.col(first) - pl.col(second)).drop_nulls()
    mean, reach = interval(gaps.group_by("replication").mean()["gap"])
    cells = [interval(cell["gap"]) for cell in gaps.partition_by("cell")]
    wins, losses = sum(gap + half < 0 for gap, half in cells), sum(gap - half > 0 for gap, half in cells)
    return f"{mean:+.1f} ± {reach:.1f} ({wins}/{len(cells) - wins - losses}/{losses})".replace("-", "−")


def question(table: pl.DataFrame, experiment: str, pairs: list[tuple[str, str]]) -> None:
    table = table.filter(experiment=experiment)
    groups = [
        {"costs": costs, "noise": noise}
        for costs in COSTS
        if costs in table["costs"]
        for noise in ("standard", "noisy")
    ]
    headings = [f"{group['costs'].capitalize()} costs{', noisy' * (group['noise'] == 'noisy')}" for group in groups]
    print(f"\n| {experiment} | {' | '.join(headings)} |\n" + "|---" * (len(groups) + 1) + "|")
    for first, second in pairs:
        print(
            f"| {first} less {second} |", " | ".join(comparison(table.filter(**g), first, second) for g in groups), "|"
        )


def side_by_side(table: pl.DataFrame, recovered: str) -> pl.DataFrame:
    value = (
        pl.when(pl.col("experiment") == "inductive").then(pl.col("utility") / pl.col("decisions")).otherwise("regret")
    )
    corrected = table.group_by(KEY).agg(corrected=value.mean(), corrected_error=value.std() / pl.len().sqrt())
    published = pl.read_csv(Path(__file__).with_name("thesis_published.csv"), infer_schema_length=None)
    both = published.select(*KEY, "metric", published="value").join(
        pl.read_csv(recovered).drop("published"), KEY, "left"
    )
    return both.join(corrected, KEY).sort(KEY)


if __name__ == "__main__":
    folder, recovered, output = sys.argv[1:]
    table = runs(folder)
    side_by_side(table, recovered).write_csv(output, float_precision=3)
    for experiment, pairs in ("v1-v2", V1_V2), ("online", ONLINE), ("inductive", INDUCTIVE):
        question(table, experiment, pairs)
