"""Writes ONNX's own conformance cases for single operators, as the onnx package generates them.

Each case is conformance/NAME.onnx, with NAME.input0.pb, ... and NAME.output0.pb, ...
Needs: pip install onnx pillow
"""

from __future__ import annotations

import argparse
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case import node


def as_tensor(value: Any) -> onnx.TensorProto | None:
    """None for a sequence or an optional, which OpenCV does not have."""
    if isinstance(value, onnx.TensorProto):
        return value
    return onnx.numpy_helper.from_array(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder / "conformance"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)  # type: ignore[arg-type]
    for case in cases:
        assert case.model is not None and case.data_sets is not None
        tensors = {
            f"{kind}{index}": as_tensor(value)
            for kind, values in zip(("input", "output"), case.data_sets[0], strict=True)
            for index, value in enumerate(values)
        }
        if any(tensor is None for tensor in tensors.values()):
            continue
        name = case.name.removeprefix("test_")
        onnx.save(case.model, folder / f"{name}.onnx")
        for suffix, tensor in tensors.items():
            assert tensor is not None
            onnx.save_tensor(tensor, str(folder / f"{name}.{suffix}.pb"))


if __name__ == "__main__":
    main()
