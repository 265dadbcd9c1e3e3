"""Draws the whole-model figures of `perf/run models peers` as an SVG file."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = {
    "ocl4dnn": "#0b6bcb",
    "cuDNN in a CUDA graph": "#5a9e1b",
    "OpenCV CPU": "#9aa0a6",
    "OpenCV OpenCL": "#d9822b",
}


def read_times(log: Path) -> dict[str, dict[str, float]]:
    """Milliseconds by model and runner, for the models that all runners have."""
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for kind, *fields in (line.split("\t") for line in log.read_text().splitlines()):
        if kind == "figure" and fields[1] in COLOURS:
            times[fields[0]].setdefault(fields[1], float(fields[2]))
    return {work: row for work, row in times.items() if len(row) == len(COLOURS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("chart", type=Path)
    arguments = parser.parse_args()
    times = read_times(arguments.log)
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    for place, (who, colour) in enumerate(COLOURS.items()):
        rows = [model + 0.2 * (place - 1.5) for model in range(len(times))]
        bars = axes.barh(rows, [row[who] for row in times.values()], 0.19, color=colour, label=who)
        axes.bar_label(bars, fmt=lambda time: f"{float(f'{time:.3g}'):g}", padding=3, fontsize=8)
    axes.set_yticks(range(len(times)), list(times))
    axes.invert_yaxis()
    axes.set_xscale("log")
    axes.margins(x=0.08)
    axes.set_xlabel("Milliseconds from host tensor to host tensor (logarithmic; shorter is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    figure.savefig(arguments.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
