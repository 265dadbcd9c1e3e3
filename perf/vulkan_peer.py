"""A program for turns.py: ncnn on Vulkan, with the model converted by pnnx, and checked against ONNX Runtime."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnxruntime
import pnnx

from turns import median_milliseconds, relative_error, serve


def contender(folder: Path, halves: bool, given: Any, expected: Any) -> Callable[[], tuple[float, float]]:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = halves
    if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
        raise SystemExit("ncnn cannot load the model")

    def forward() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(given))
            return extractor.extract("out0")[1]

    return lambda: (median_milliseconds(forward), relative_error([np.array(forward())], [expected]))


def main() -> None:
    if ncnn.get_gpu_count() == 0:
        raise SystemExit("ncnn finds no Vulkan device")
    print(f"device\t{ncnn.get_gpu_info().device_name()}, ncnn {ncnn.__version__}", file=sys.stderr)
    reference = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
    declared = reference.get_inputs()[0]
    given = np.random.default_rng(0).standard_normal(declared.shape, np.float32)
    # ncnn has no batch axis.
    arrays = given[0], reference.run(None, {declared.name: given})[0][0]
    del reference
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(sys.argv[1], Path(name) / "model.onnx")
        subprocess.run([pnnx.EXEC_PATH, "model.onnx", "fp16=0"], cwd=name, check=True, capture_output=True)
        contenders = {who: contender(Path(name), "16" in who, *arrays) for who in ("ncnn FP32", "ncnn FP16")}
    serve(contenders)


if __name__ == "__main__":
    main()
