"""Fits the costs of ocl4dnn/ops/tile_tables.cpp to the output of `ocl4dnn_bench sweep`, and prints the rows.

Needs: pip install numpy scipy
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares


@dataclass(frozen=True)
class Trial:
    problem: str
    tile: str
    groups_per_unit: int
    steps: int
    gathers: bool
    conversion: int
    nanoseconds: float


def read_trials(files: list[Path]) -> list[Trial]:
    trials = []
    for file in files:
        for kind, *fields in (line.split("\t") for line in file.read_text().splitlines()):
            if kind == "trial" and fields[3] and float(fields[2]) > 0:
                groups, steps, gathers, conversion = map(int, fields[3].split())
                trials.append(
                    Trial(fields[0], fields[1], groups, steps, gathers == 1, conversion, 1000 * float(fields[2]))
                )
    return trials


def estimate(trials: list[Trial], resident: int, cost: np.ndarray) -> np.ndarray:
    """The formula of TileCost::timeOf() in tiles.cpp."""
    busy_step, busy_ends, idle_step, idle_ends, gather = cost
    groups = np.array([trial.groups_per_unit for trial in trials])
    steps = np.array([trial.steps * (gather if trial.gathers else 1) for trial in trials])
    busy = groups * (steps * busy_step + busy_ends)
    idle = np.ceil(groups / resident) * (steps * idle_step + idle_ends)
    times: np.ndarray = np.hypot(busy, idle) + [trial.conversion for trial in trials]
    return times


def fit(trials: list[Trial]) -> tuple[int, np.ndarray]:
    measured = np.log([trial.nanoseconds for trial in trials])

    def errors(logs: np.ndarray, resident: int) -> np.ndarray:
        difference: np.ndarray = np.log(estimate(trials, resident, np.exp(logs))) - measured
        return difference

    start = np.log([300, 2000, 500, 5000, 1.1])
    bounds = (np.log([1, 1, 1, 1, 1]), np.log([1e5, 1e5, 1e5, 1e5, 8]))
    fits = {r: least_squares(errors, start, args=(r,), bounds=bounds, loss="soft_l1", f_scale=0.1) for r in range(1, 9)}
    resident = min(fits, key=lambda r: fits[r].cost)
    return resident, np.exp(fits[resident].x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+")
    arguments = parser.parse_args()
    by_tile = defaultdict(list)
    for trial in read_trials(arguments.logs):
        by_tile[trial.tile].append(trial)
    by_problem = defaultdict(list)
    for tile, trials in sorted(by_tile.items()):
        resident, cost = fit(trials)
        print(f"{tile:28} {{{resident}, {', '.join(f'{c:.0f}' for c in cost[:4])}, {cost[4]:.2f}}}")
        for trial, time in zip(trials, estimate(trials, resident, cost), strict=True):
            by_problem[trial.problem].append((time, trial.nanoseconds))
    losses = [min(pairs)[1] / min(measured for _, measured in pairs) for pairs in by_problem.values()]
    print(f"The best estimate takes {np.exp(np.mean(np.log(losses))):.3f} times as long as the best kernel.")


if __name__ == "__main__":
    main()
