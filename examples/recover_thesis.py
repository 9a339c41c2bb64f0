"""Recover the figures of Lanngren and Toremark's thesis, by doing what their code does and their text does not.

    python examples/recover_thesis.py [--runs N] [--only DATASET] [--save FILE]

thesis_published.csv holds their results and settings, read from the plots and configuration files of
github.com/simonlanngren/Conformal-Predictive-Decision-Making at commit 94b528e. The differences are numbered as
in docs/thesis.md.
"""

import argparse
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import StandardScaler

import driftsim

PUBLISHED = Path(__file__).with_name("thesis_published.csv")
CELL = ["experiment", "dataset", "configuration"]

# Difference 8: wider penalties, and no intercept for the kernel.
PENALTIES = [1e-3, 1e-2, 0.1, 1, 10, 100, 1000]
MODELS = {
    "RR": {"model": "ridge", "params": {"alpha": PENALTIES}},
    "KNN": {"model": "knn", "params": {"k": [1, 3, 5, 7, 10, 15, 20]}},
    "KRR": {"model": "kernel-ridge", "params": {"alpha": PENALTIES, "length_scale": [1, 10, 100], "intercept": False}},
    # Difference 5: no noise term and no amplitude.
    "GPR": {"model": GaussianProcessRegressor(RBF(length_scale_bounds=(1e-10, 1e10)), normalize_y=True)},
}
# Difference 2: no intercept and no penalty.
BARE_LSPM = {"model": "ridge", "params": {"alpha": 0, "intercept": False}}


@cache
def pool(dataset: str, noise: float) -> tuple[np.ndarray, np.ndarray]:
    make = datasets.make_regression if dataset == "linear" else getattr(datasets, f"make_{dataset}")
    width = {"n_features": 5} if dataset in ("linear", "friedman1") else {}
    x, y = make(10_000, noise=noise, random_state=2025, **width)
    return x, (y - y.min()) / np.ptp(y)


def one_sample(rng: np.random.Generator, n: int, dataset: str, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Difference 7: every run shuffles the same bootstrap sample."""
    rows = rng.permutation(np.random.RandomState(2025).randint(0, 10_000, n))
    x, y = pool(dataset, noise)
    return x[rows], y[rows]


class TheirCPDM:
    """Difference 10: expected utility leaves out the last atom. Online, the atoms run from −∞ to +∞."""

    def __init__(self, utility, rng, method):
        self.utility, self.online, self.v1 = utility, method.startswith("LSPM"), method == "LSPM v1"
        keys = BARE_LSPM if self.online else {"setting": "inductive", "refit": "never", **MODELS[method.split()[0]]}
        self.predictors = [driftsim.Predictor(**keys, seed=int(rng.integers(2**31))) for _ in range(1 + self.v1)]

    def learn(self, examples):
        targets = self.utility(examples.y).T if self.v1 else [examples.y]
        for predictor, target in zip(self.predictors, targets, strict=True):
            predictor.learn(examples.x, target)

    def values(self, predictor, x):
        atoms, _ = predictor.forecast(x).nodes()
        return self.utility(np.insert(atoms, 0, -np.inf, axis=1) if self.online else atoms[:, :-1]).mean(axis=1)

    def act(self, batch):
        values = [self.values(predictor, batch.x) for predictor in self.predictors]
        # Difference 1: v1's atoms are utilities already, yet the utility is applied to them again.
        return self.utility.choose(np.transpose([values[0][:, 0], values[-1][:, 1]]))


class MismatchedScales:
    """Difference 3: tuned on standardised features, trained on raw ones, and asked about standardised ones."""

    def __init__(self, utility, rng, method):
        self.utility, self.keys = utility, MODELS[method] | {"seed": int(rng.integers(2**31))}
        self.predictor = None

    def learn(self, examples):
        if self.predictor is None:
            proper = slice(len(examples) * 4 // 5)
            self.scaler, params = StandardScaler().fit(examples.x[proper]), self.keys.get("params", {})
            if params:
                params = params | driftsim.Predictor(**self.keys).learn(examples.x[proper], examples.y[proper]).tuned
            with warnings.catch_warnings(action="ignore"):
                self.predictor = driftsim.Predictor(**self.keys | {"params": params}, standardise=False)
                self.predictor.learn(examples.x, examples.y)

    def act(self, batch):
        # Difference 4: a Bayesian model, too, acts on its mean.
        return self.utility.choose(self.utility(self.predictor.predict(self.scaler.transform(batch.x))))


def agent(experiment: str, method: str) -> dict | None:
    """The authors' version of a method, if it is one that this script covers."""
    if method.startswith("LSPM") or method.endswith("CPDM"):
        return {"kind": TheirCPDM, "params": {"method": method}}
    if experiment == "inductive":
        return {"kind": MismatchedScales, "params": {"method": method}}
    if method in ("RR", "KNN", "KRR"):
        return {"kind": "ppdm", "tuning": "step", **MODELS[method]}
    return {"kind": "ppdm", "model": "bayesian-ridge"} if method == "BRR" else None


def variant(rows: pl.DataFrame) -> dict:
    """One cell, with the noise and utility of the authors' configuration file (difference 9)."""
    cell = rows.row(0, named=True)
    limited, inductive = cell["configuration"] > 6, cell["experiment"] == "inductive"
    sizes = [(25, 75, 1), (7, 43, 1), (200, 1, 50), (80, 1, 20)][2 * inductive + limited]
    return {
        "name": " ".join(str(cell[key]) for key in CELL),
        "replications": cell["runs"],
        "stream": dict(zip(("warmup", "batches", "batch_size"), sizes, strict=True))
        | {"params": {"dataset": cell["dataset"], "noise": cell["noise"]}},
        "utility": {key: cell[key] for key in ("tp", "tn", "fp", "fn")},
        "agents": [{"name": method, **agent(cell["experiment"], method)} for method in rows["method"]],
    }


def recover(runs: int | None = None, only: str | None = None) -> pl.DataFrame:
    """Published and recovered values, and their difference in standard errors."""
    published = pl.read_csv(PUBLISHED, infer_schema_length=None)
    published = published.filter(
        pl.Series([agent(*row) is not None for row in published.select("experiment", "method").rows()]),
        pl.col("dataset") == (only or pl.col("dataset")),
    )
    cells = published.partition_by(CELL)
    scenario = {
        "stream": {"source": one_sample},
        "utility": {"threshold": 0.5},
        "sweep": {"case": [*map(variant, cells)]},
    }
    result = driftsim.run(scenario, overrides={"replications": runs} if runs else {})
    theirs = pl.concat(rows.with_columns(cell=pl.lit(number)) for number, rows in enumerate(cells))
    by_run = result.decisions.group_by("cell", "replication", method="agent").agg(pl.sum("regret"), pl.mean("utility"))
    value = pl.when(pl.col("experiment") == "inductive").then("utility").otherwise("regret")
    ours = (
        by_run.join(theirs, on=["cell", "method"])
        .group_by("cell", "method")
        .agg(recovered=value.mean(), spread=value.std(), our_runs=pl.len())
    )
    # The inductive figures have no band, so our spread stands in for theirs. They are read to three decimals.
    their_error = ((pl.col("ci_high") - pl.col("ci_low")) / 3.92).fill_null(pl.col("spread") / pl.col("runs").sqrt())
    error = (their_error**2 + pl.col("spread") ** 2 / pl.col("our_runs") + 0.0005**2).sqrt()
    return theirs.join(ours, on=["cell", "method"], maintain_order="left").select(
        *CELL, "method", published="value", recovered="recovered", z=(pl.col("recovered") - pl.col("value")) / error
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, help="runs per cell; by default, as many as the authors'")
    parser.add_argument("--only", choices=["linear", "friedman1", "friedman2", "friedman3"])
    parser.add_argument("--save", type=Path, help="a CSV file for every value")
    options = parser.parse_args()
    table = recover(options.runs, options.only)
    if options.save:
        table.write_csv(options.save, float_precision=3)
    outside = table.filter(pl.col("z").abs() > 3)
    with pl.Config(tbl_rows=-1, float_precision=2):
        print(outside)
    print(f"{len(table) - len(outside)} of {len(table)} values are within three standard errors; the rest are above.")
