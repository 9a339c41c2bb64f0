"""How far tuning and scaling move an online conformal agent from calibration: python benchmarks/tuning.py"""

import polars as pl
from scipy.stats import kstest

import driftsim

FIXED = {"ridge": {"alpha": 1}, "kernel-ridge": {"alpha": 0.1, "length_scale": 1}, "knn": {"k": 5}}

if __name__ == "__main__":
    ways = {"fixed, raw features": None, "geometric": "geometric", "every step": "step"}
    agents = [
        {"name": f"{model} {way}", "kind": "cpdm-v2", "model": model}
        | ({"tuning": tuning} if tuning else {"params": params, "standardise": False})
        for model, params in FIXED.items()
        for way, tuning in ways.items()
    ]
    stream = {"source": "friedman1", "warmup": 25, "batches": 75, "batch_size": 1}
    decisions = driftsim.run({"replications": 400, "stream": stream, "agents": agents}).decisions
    print("| PIT outside [0.05, 0.95]; Kolmogorov distance |", " | ".join(ways), "|\n" + "|---" * 4 + "|")
    for model in FIXED:
        values = [decisions.filter(pl.col("agent") == f"{model} {way}")["pit"] for way in ways]
        cells = [
            f"{1 - pit.is_between(0.05, 0.95).mean():.1%}; {kstest(pit, 'uniform').statistic:.3f}" for pit in values
        ]
        print(f"| `{model}` |", " | ".join(cells), "|")
