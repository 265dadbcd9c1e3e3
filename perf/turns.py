"""Times several programs on the same models, in short turns, since a host's speed drifts within seconds.

Each program is started once for each model, with the model as its last argument. When it is ready, it prints the names
of its contenders, with tabs between. For each name that it then reads, it prints the median time of a short burst of
forwards in milliseconds, and their error.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

BURST_SECONDS = 0.03

Outputs = list[np.ndarray[Any, Any]]


def median_milliseconds(action: Callable[[], object]) -> float:
    action()
    times: list[float] = []
    while len(times) < 3 or sum(times) < BURST_SECONDS:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def relative_error(outputs: Outputs, expected: Outputs) -> float:
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in zip(outputs, expected, strict=True))


def parse_model(argument: str) -> tuple[Path, list[int]]:
    """FILE, FILE:BATCH or FILE:1x3x320x320."""
    file, _, sizes = argument.partition(":")
    return Path(file), [int(size) for size in sizes.split("x") if size]


def serve(contenders: Mapping[str, Callable[[], tuple[float, float]]]) -> None:
    print(*contenders, sep="\t", flush=True)
    for line in sys.stdin:
        print(*contenders[line.rstrip("\n")](), flush=True)


class Program:
    def __init__(self, command: str, model: str) -> None:
        self.command = f"{command} {model}"
        self.process = subprocess.Popen(
            self.command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.names: list[str] = []

    def read(self) -> str:
        assert self.process.stdout is not None
        return str(self.process.stdout.readline()).rstrip("\n")

    def ask(self, name: str) -> list[float]:
        """Empty if the program has failed."""
        if self.process.poll() is None:
            print(name, file=self.process.stdin, flush=True)
        return [float(word) for word in self.read().split()]


def time_model(model: str, programs: list[Program], rounds: int) -> bool:
    turns: dict[tuple[Program, str], list[list[float]]] = {(p, name): [] for p in programs for name in p.names}
    for _ in range(rounds):
        for (program, name), results in turns.items():
            results.append(program.ask(name))
    for (_, name), results in turns.items():
        if all(results):
            times, errors = zip(*results, strict=True)
            figures = f"{statistics.median(times):.4g}\tms\t{max(errors):.1e}\t{min(times):.4g} to {max(times):.4g}"
            print(f"figure\t{Path(model).name}\t{name}\t{figures}", flush=True)
    failed = [program for program in programs if program.process.communicate() and program.process.returncode != 0]
    for program in failed:
        print("failed:", program.command, file=sys.stderr)
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", action="append", required=True, help="a shell command")
    parser.add_argument("--rounds", type=int, default=21, help="how many turns each contender takes")
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    started = {model: [Program(command, model) for command in arguments.program] for model in arguments.models}
    # All get ready side by side, and none is timed before the last has.
    for programs in started.values():
        for program in programs:
            program.names = list(filter(None, program.read().split("\t")))
    sys.exit(not all([time_model(model, programs, arguments.rounds) for model, programs in started.items()]))


if __name__ == "__main__":
    main()
