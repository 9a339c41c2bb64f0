"""Agents beside online-cp, crepes and scikit-learn: each side predicts, decides and learns."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from crepes import ConformalPredictiveSystem
from online_cp import CPS
from online_cp.decision import ConformalPredictiveDecisionMaker, UtilityFunction, cps_expected_utilities
from online_cp.kernels import GaussianKernel
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from timing import Row, Scenario, cost, logged

import driftsim
from driftsim.scenarios.document import Document
from driftsim.scenarios.study import Study

Case = tuple[str, Callable[[str, float], Row]]

UTILITY = {"threshold": 14, "fp": -2, "fn": -10}
FIXED = {"ridge": {"alpha": 1}, "kernel-ridge": {"alpha": 0.1, "length_scale": 3}, "knn": {"k": 10}}
GRIDS = {
    "kernel-ridge": {"alpha": [0.001, 0.01, 0.1, 1], "length_scale": [1, 10, 100]},
    "knn": {"k": [1, 3, 5, 7, 10, 15, 20]},
}
MACHINES = {
    "ridge": partial(CPS.RidgePredictionMachine, a=1, warnings=False),
    "kernel-ridge": partial(CPS.KernelRidgePredictionMachine, GaussianKernel(3), a=0.1),
    "knn": partial(CPS.NearestNeighboursPredictionMachine, k=10),
}
NAMES = {"ridge": "LSPM", "kernel-ridge": "KRRPM", "knn": "NNPM"}


def scenario(
    agent: dict[str, Any], warmup: int, batches: int, size: int, features: int = 5, actions: int = 2
) -> Scenario:
    stream = {"source": "friedman1", "dimensions": features, "warmup": warmup, "batches": batches, "batch_size": size}
    stocking = {"kind": "newsvendor", "actions": np.linspace(0, 30, actions).tolist(), "underage": 4}
    return {"seed": 11, "stream": stream, "utility": UTILITY if actions == 2 else stocking, "agents": [agent]}


def alone(table: Scenario) -> float:
    """The agent without the engine or the log. Learning the warm-up is not timed, on either side."""
    build = Study.plan(Document.read(table), {}).cells[0].players[0].build
    stream = driftsim.stream(seed=table["seed"], **table["stream"])
    warmup, steps = stream.warmup, [(batch.x, batch.y, np.arange(len(batch.y))) for batch in stream]

    def setup() -> Any:
        agent = build(np.random.default_rng(0))
        agent.learn(driftsim.Examples(warmup.x, warmup.y, np.arange(len(warmup.y))))
        agent.act(driftsim.Batch(warmup.x[:1], np.arange(1)))
        return agent

    def work(agent: Any) -> None:
        for x, y, numbers in steps:
            agent.act(driftsim.Batch(x, numbers))
            agent.learn(driftsim.Examples(x, y, numbers))

    return cost(work, sum(len(y) for _, y, _ in steps), setup)


def _data(count: int, features: int = 5) -> tuple[np.ndarray, np.ndarray]:
    batch = driftsim.stream("friedman1", seed=11, warmup=count, dimensions=features).warmup
    return (batch.x - batch.x.mean(axis=0)) / batch.x.std(axis=0), batch.y


def _their_utility(actions: int) -> UtilityFunction:
    if actions == 2:
        return UtilityFunction(lambda x, y, d: ((1, -2), (-10, 1))[int(y >= 14)][d], [0, 1])
    return UtilityFunction(lambda x, y, d: 4 * (d - y) if y > d else y - d, np.linspace(0, 30, actions).tolist())


@cache
def online_cp(model: str, held: int, steps: int, features: int = 5, actions: int = 2, v1: bool = False) -> float:
    """It has no window and no batches, so its cost per decision serves for those rows too."""
    (x, y), utility = _data(held + steps, features), _their_utility(actions)

    def setup() -> Any:
        machine = ConformalPredictiveDecisionMaker(utility, a=1) if v1 else MACHINES[model]()
        machine.learn_initial_training_set(x[:held], y[:held])
        return machine

    def work(machine: Any) -> None:
        for new, label in zip(x[held:], y[held:], strict=True):
            if v1:
                machine.predict(new)
                machine.learn_one(new, label)
                continue
            cpd, update = machine.predict_cpd(new, return_update=True)
            if model != "knn":  # Its expected utility fails on neighbours, so that side is spared the work.
                cps_expected_utilities(cpd, utility, new)
            machine.learn_one(new, label, precomputed=update)

    return cost(work, steps, setup)


def crepes(size: int) -> float:
    """Only the probability of passing the threshold."""
    x, y = _data(5000 + size)
    model = Ridge().fit(x[:4000], y[:4000])
    system = ConformalPredictiveSystem().fit(y[4000:5000] - model.predict(x[4000:5000]))
    return cost(lambda: system.predict_p(model.predict(x[5000:]), 14) < 0.8, size)


def refitted(estimator: Any, held: range, posterior: bool = False) -> float:
    x, y = _data(held.stop + 1)

    def work() -> None:
        for count in held:
            estimator.fit(x[:count], y[:count])
            if posterior:
                mean, deviation = estimator.predict(x[count : count + 1], return_std=True)
                ndtr((mean - 14) / deviation)
            else:
                estimator.predict(x[count : count + 1])

    with warnings.catch_warnings(action="ignore"):
        return cost(work, len(held))


def _row(table: Scenario, peer_name: str, peer: Callable[[], float], work: str, budget: float) -> Row:
    return Row(work, alone(table), **logged(table, budget), peer_name=peer_name, peer=peer())


def cases() -> Iterator[Case]:
    for model, name in NAMES.items():
        agent = {"kind": "cpdm-v2", "model": model, "params": FIXED[model]}
        steps = 100 if model == "ridge" else 6
        large, window = partial(online_cp, model, 1000, steps), agent | {"memory": {"window": 1000}}
        for work, table, peer in [
            ("n ≈ 1,000, batches of 50", scenario(agent, 700, 12, 50), large),
            ("window 1,000, batches of 50", scenario(window, 1000, 20, 50), large),
            ("n ≈ 1,000, batches of 1", scenario(agent, 850, 300, 1), large),
            ("window 1,000, batches of 1", scenario(window, 1000, 100, 1), large),
            ("n from 25 to 100, batches of 1", scenario(agent, 25, 75, 1), partial(online_cp, model, 25, 75)),
            ("n = 1,000, a batch of 10,000", scenario(agent | {"memory": {"window": 1000}}, 1000, 1, 10_000), large),
            (
                "n ≈ 1,000, batches of 50, 200 features",
                scenario(agent, 700, 12, 50, 200),
                partial(online_cp, model, 1000, 6, 200),
            ),
            (
                "n ≈ 1,000, batches of 1, 200 features",
                scenario(agent, 950, 100, 1, 200),
                partial(online_cp, model, 1000, 6, 200),
            ),
            (
                "n ≈ 1,000, batches of 50, 200 actions",
                scenario(agent, 700, 12, 50, 5, 200),
                partial(online_cp, model, 1000, 4, 5, 200),
            ),
        ]:
            yield f"{name}, {work}", partial(_row, table, "online-cp", peer)
    for size, batches in (50, 12), (1, 600):
        table = scenario({"kind": "cpdm-v1", "params": FIXED["ridge"]}, 700, batches, size)
        yield (
            f"LSPM v1, n ≈ 1,000, batches of {size}",
            partial(_row, table, "online-cp", partial(online_cp, "ridge", 1000, 100, v1=True)),
        )

    inductive = {"kind": "cpdm-v2", "params": FIXED["ridge"], "setting": "inductive", "refit": "never"}
    for size, batches in (10_000, 50), (1000, 500), (1, 3000):
        table = scenario(inductive, 5000, batches, size)
        yield f"Inductive, 1,000 residuals, batches of {size:,}", partial(_row, table, "crepes", partial(crepes, size))

    searches = {
        "kernel-ridge": GridSearchCV(
            KernelRidge(kernel="rbf"),
            {"alpha": GRIDS["kernel-ridge"]["alpha"], "gamma": [0.5, 5e-3, 5e-5]},
            scoring="neg_mean_squared_error",
        ),
        "knn": GridSearchCV(
            KNeighborsRegressor(), {"n_neighbors": GRIDS["knn"]["k"]}, scoring="neg_mean_squared_error"
        ),
    }
    for model, search in searches.items():
        table = scenario({"kind": "ppdm", "model": model, "params": GRIDS[model], "tuning": "step"}, 25, 75, 1)
        yield (
            f"{model}, tuned at every step, n from 25 to 100",
            partial(_row, table, "GridSearchCV", partial(refitted, search, range(32, 100, 15))),
        )
    process = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)
    for model, estimator in ("bayesian-ridge", BayesianRidge()), ("gp", process):
        table = scenario({"kind": "bdt", "model": model, "tuning": "step"}, 25, 75, 1)
        yield (
            f"{model}, refitted at every step, n from 25 to 100",
            partial(_row, table, "scikit-learn", partial(refitted, estimator, range(27, 100, 5), True)),
        )
