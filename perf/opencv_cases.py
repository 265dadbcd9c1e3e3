"""Runs a fixed sample of opencv_perf_dnn's OpenCL cases with and without the plugin, and prints the ratios."""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

SUITES = re.compile(r"Conv.*|Gemm|MatMul|Layer_FullyConnected")


def output_of(folder: Path, arguments: list[str], variables: dict[str, str]) -> str:
    libraries = os.pathsep.join(filter(None, [str(folder / "lib"), os.environ.get("LD_LIBRARY_PATH")]))
    environment = os.environ | {"LD_LIBRARY_PATH": libraries} | variables
    with tempfile.TemporaryDirectory() as scratch:
        command = [str(folder / "bin/opencv_perf_dnn"), *arguments]
        result = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, check=False)
    return result.stdout.decode(errors="replace")


def sample(folder: Path, per_suite: int) -> list[str]:
    """Evenly spaced cases of each suite."""
    names = []
    for suite, listing in re.findall(r"^(\w+)\..*\n((?:  .*\n)+)", output_of(folder, ["--gtest_list_tests"], {}), re.M):
        cases = re.findall(r"^  (\S+) .*OCV/OCL\)", listing, re.M) if SUITES.fullmatch(suite) else []
        count = min(per_suite, len(cases))
        names += [f"{suite}.{cases[i * len(cases) // count]}" for i in range(count)]
    return names


def median_milliseconds(folder: Path, names: list[str], variables: dict[str, str]) -> dict[str, float]:
    """Of the cases that passed."""
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        limits = ["--perf_min_samples=10", "--perf_force_samples=30", "--perf_time_limit=0.3"]
        output_of(
            folder, [f"--gtest_filter={':'.join(names)}", f"--gtest_output=xml:{report.name}", *limits], variables
        )
        cases = list(ElementTree.parse(report.name).iter("testcase"))
    times = {}
    for case in cases:
        facts = case.attrib | {fact.attrib["name"]: fact.attrib["value"] for fact in case.iter("property")}
        if "median" in facts and case.find("failure") is None:
            times[f"{facts['classname']}.{facts['name']}"] = 1000 * float(facts["median"]) / float(facts["frequency"])
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a build folder, or gpu-pack")
    parser.add_argument("--per-suite", type=int, default=12)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    names = sample(folder, arguments.per_suite)
    stock = median_milliseconds(folder, names, {})
    preloaded = {"LD_PRELOAD": str(folder / "lib/libocl4dnn_preload.so"), "OCL4DNN_STRICT": "1"}
    plugin = median_milliseconds(folder, names, preloaded)
    if failed := stock.keys() - plugin.keys():
        raise SystemExit(f"These ran only without the plugin: {sorted(failed)}")
    ratios = {name: time / plugin[name] for name, time in stock.items()}
    for name, ratio in ratios.items():
        print(f"case\t{name}\t{stock[name]:.4g} ms\t{plugin[name]:.4g} ms\t{ratio:.2f}")
    print(
        f"opencv_perf_dnn: {len(ratios)} of {len(names)} cases ran. The plugin is"
        f" {statistics.geometric_mean(ratios.values()):.2f} times as fast, and at least {min(ratios.values()):.2f}."
    )


if __name__ == "__main__":
    main()
