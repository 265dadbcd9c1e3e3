"""Fits the costs of ocl4dnn/ops/tile_tables.cpp to the output of `ocl4dnn_bench sweep`, and prints the rows.

Needs: pip install numpy scipy
"""

from __future__ import annotations

import argparse
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

CHUNK_LENGTHS = {"half": 8, "int8": 16}


@dataclass(frozen=True)
class Trial:
    problem: str
    tile: str
    groups_per_unit: int
    steps: int
    gathers: bool
    extra_launches: int
    extra_elements: float
    nanoseconds: float


def read_trial(units: int, problem: str, candidate: str, microseconds: str) -> Trial:
    facts = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)\b", problem)}
    lists = {key: [int(n) for n in values.split(",")] for key, values in re.findall(r"(\w+)=\[([\d,]+)\]", problem)}
    tile, splits_text = candidate.rsplit("/", 1)
    family, shape, _ = tile.split("/")
    m, n, k = map(int, shape.split("x"))
    splits = int(splits_text)
    taps = math.prod(lists["window"])
    chunk = CHUNK_LENGTHS.get(family.split("-")[0], 1)
    folds = facts["channels"] <= chunk // 2 and facts["channels"] * lists["window"][2] <= 2 * chunk * lists["stride"][2]
    folded = lists["window"][2] if folds else 1
    depth = math.ceil(facts["channels"] * folded / chunk) * taps // folded
    tiles = math.ceil(facts["rows"] / m) * math.ceil(facts["columns"] / n) * facts["batches"]
    launches, elements = (1, splits * facts["batches"] * facts["rows"] * facts["columns"]) if splits > 1 else (0, 0)
    if family == "half":
        sizes = [facts["rows"] * taps, facts["columns"] * (math.prod(lists["stride"]) if taps > 1 else 1)]
        packed = [size for size, variable in zip(sizes, f"{facts['variable']:02}", strict=True) if variable == "1"]
        launches += len(packed)
        elements += sum(packed) * facts["channels"] * facts["batches"]
    return Trial(
        problem=problem,
        tile=tile,
        groups_per_unit=math.ceil(tiles * splits / units),
        steps=math.ceil(depth / splits / k),
        gathers=facts["gathers"] == 1,
        extra_launches=launches,
        extra_elements=elements,
        nanoseconds=1000 * float(microseconds),
    )


def read_trials(files: list[Path]) -> list[Trial]:
    trials = []
    for file in files:
        for kind, *fields in (line.split("\t") for line in file.read_text().splitlines()):
            if kind == "units":
                units = int(fields[0])
            # The time of a Winograd convolution's 36 products includes its transforms.
            elif kind == "trial" and re.match(r"product(?!.* batches=36 )", fields[0]) and float(fields[2]) > 0:
                trials.append(read_trial(units, *fields))
    return trials


def estimate(trials: list[Trial], resident: int, cost: np.ndarray, split: tuple[float, float]) -> np.ndarray:
    """The formula of estimateTime() in product_choice.cpp."""
    busy_step, busy_ends, idle_step, idle_ends, gather = cost
    groups = np.array([trial.groups_per_unit for trial in trials])
    steps = np.array([trial.steps * (gather if trial.gathers else 1) for trial in trials])
    extra = np.array([trial.extra_launches * split[0] + trial.extra_elements * split[1] for trial in trials])
    busy = groups * (steps * busy_step + busy_ends)
    idle = np.ceil(groups / resident) * (steps * idle_step + idle_ends)
    times: np.ndarray = np.hypot(busy, idle) + extra
    return times


def fit(trials: list[Trial], split: tuple[float, float]) -> tuple[int, np.ndarray]:
    measured = np.log([trial.nanoseconds for trial in trials])

    def errors(logs: np.ndarray, resident: int) -> np.ndarray:
        difference: np.ndarray = np.log(estimate(trials, resident, np.exp(logs), split)) - measured
        return difference

    start = np.log([300, 2000, 500, 5000, 1.1])
    bounds = (np.log([1, 1, 1, 1, 1]), np.log([1e5, 1e5, 1e5, 1e5, 2]))
    fits = {r: least_squares(errors, start, args=(r,), bounds=bounds, loss="soft_l1", f_scale=0.1) for r in range(1, 9)}
    resident = min(fits, key=lambda r: fits[r].cost)
    return resident, np.exp(fits[resident].x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+")
    parser.add_argument("--split", type=float, nargs=2, default=(4500, 0.002), help="the table's SplitCost")
    arguments = parser.parse_args()
    by_tile = defaultdict(list)
    for trial in read_trials(arguments.logs):
        by_tile[trial.tile].append(trial)
    by_problem = defaultdict(list)
    for tile, trials in sorted(by_tile.items()):
        resident, cost = fit(trials, arguments.split)
        print(f"{tile:28} {{{resident}, {', '.join(f'{c:.0f}' for c in cost[:4])}, {cost[4]:.2f}}}")
        for trial, time in zip(trials, estimate(trials, resident, cost, arguments.split), strict=True):
            by_problem[trial.problem].append((time, trial.nanoseconds))
    losses = [min(pairs)[1] / min(measured for _, measured in pairs) for pairs in by_problem.values()]
    print(f"The best estimate takes {np.exp(np.mean(np.log(losses))):.3f} times as long as the best kernel.")


if __name__ == "__main__":
    main()
