"""Time the whole product, and print Markdown tables. It needs the `test` extra and a POSIX system.

python benchmarks/run.py [PATTERN] [--cli-seconds S]
"""

import argparse
import os
import re
from pathlib import Path

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[variable] = "1"
os.environ["PYTHONPATH"] = str(Path(__file__).parent)


def main() -> None:
    import against_peers
    import pairings
    import scale
    import world
    from timing import Row

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks tables or rows")
    parser.add_argument("--cli-seconds", type=float, default=6, help="work per command; 0 leaves the CLI out")
    options = parser.parse_args()
    tables = {"Agents against peers": against_peers, "The world": world, "Every agent": pairings, "Scale": scale}
    for title, module in tables.items():
        chosen = [case for case in module.cases() if re.search(options.pattern, f"{title}: {case[0]}")]
        if chosen:
            print(f"\n## {title}\n\n{getattr(module, 'HEADER', Row.HEADER)}")
        for work, measure in chosen:
            print(measure(work, options.cli_seconds), flush=True)


if __name__ == "__main__":
    main()
