"""Runs OpenCV's opencv_test_dnn with the plugin preloaded, and prints the counts of its OpenCL cases.

Fails if a case fails, unless its data is missing or it fails on OpenCV's CPU target too.
Needs Debian's libonnx-testdata.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ONNX_CASES = Path("/usr/share/libonnx-testdata/data/node")
MISSING_DATA = re.compile(r"Can't find required data|Can't read|[Cc]an't open|Failed to open|ifs\.is_open")
CONFORMANCE = "Test_ONNX_conformance"


def outcomes_of(program: Path, variables: dict[str, str]) -> tuple[dict[str, str], set[str]]:
    """Each case's outcome, and the cases on an OpenCL target."""
    result = subprocess.run(
        [program], env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    log = result.stdout.decode(errors="replace")
    if result.returncode not in (0, 1):
        sys.exit(f"{log[-3000:]}\n{program} ended with status {result.returncode}")
    outcomes, on_opencl = {}, set()
    for case in log.split("[ RUN      ] ")[1:]:
        title = case.partition("\n")[0]
        name = title.partition(", where")[0]
        if "[     SKIP ]" in case:
            outcomes[name] = "skipped or without data"
        elif f"[       OK ] {name} " in case:
            outcomes[name] = "passed"
        else:
            outcomes[name] = "skipped or without data" if MISSING_DATA.search(case) else "failed"
        if re.search(r"OCV[/_]OCL", title):
            on_opencl.add(name)
    # Debian's conformance data is newer than the importer, so some cases fail on every target.
    failed = {name for name, outcome in outcomes.items() if outcome == "failed" and name.startswith(CONFORMANCE)}
    for name in failed:
        if re.sub(r"_OCV_OCL\w*$", "_OCV_CPU", name) in failed:
            outcomes[name] = "fail on the CPU too"
    return outcomes, on_opencl


def compare_with_opencv_alone(program: Path, variables: dict[str, str]) -> None:
    with_plugin, _ = outcomes_of(program, variables)
    alone, _ = outcomes_of(program, variables | {"LD_PRELOAD": ""})
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(Counter(with_plugin.values()).items())))
    if changed := [name for name, outcome in alone.items() if outcome == "passed" != with_plugin.get(name)]:
        sys.exit("\n".join(["These pass only without the plugin:", *changed]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--without-plugin", action="store_true")
    parser.add_argument("--against-opencv-alone", action="store_true", help="fail only for what the plugin changes")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as data:
        conformance = Path(data, "dnn/onnx/conformance")
        conformance.mkdir(parents=True)
        (conformance / "node").symlink_to(ONNX_CASES)
        variables = {
            "OPENCV_TEST_DATA_PATH": data,
            "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
            "LD_PRELOAD": "" if arguments.without_plugin else str(build / "lib/libocl4dnn_preload.so"),
        }
        if arguments.against_opencv_alone:
            compare_with_opencv_alone(build / "bin/opencv_test_dnn", variables)
            return
        outcomes, on_opencl = outcomes_of(build / "bin/opencv_test_dnn", variables)

    for label, is_conformance in (("layers and fusion", False), ("ONNX conformance", True)):
        counts = Counter(outcomes[name] for name in on_opencl if name.startswith(CONFORMANCE) == is_conformance)
        print(f"{label}:", ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
        if counts["passed"] == 0:
            sys.exit("No such case passed on an OpenCL target.")
    if failed := [name for name, outcome in outcomes.items() if outcome == "failed"]:
        sys.exit("\n".join(["These failed:", *failed]))


if __name__ == "__main__":
    main()
