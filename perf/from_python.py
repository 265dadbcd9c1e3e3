"""A program for turns.py: the plugin through the Python module, checked against cv2's own CPU target."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import ocl4dnn
import onnx

from turns import Outputs, median_milliseconds, parse_model, relative_error, serve

# More than the plugin keeps compiled.
CHANGING_SIZES = 18


def lettering(height: int, width: int) -> Any:
    page = np.full((height, width), 255, np.uint8)
    for row in range(24, height, 32):
        cv2.putText(page, f"Line {row} of a page " * (width // 100 + 1), (0, row), 0, 0.7, (0,), 2)
    return page.astype(np.float32) / 127.5 - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="also time the CPU target, with and without the plugin")
    parser.add_argument("--changing", action="store_true", help="also time an input whose size is new at every call")
    parser.add_argument("model")
    arguments = parser.parse_args()
    file, sizes = parse_model(arguments.model)
    declared = {given.name: given.type.tensor_type for given in onnx.load(file).graph.input}
    random = np.random.default_rng(0)

    def draw(wider: int = 0) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        for name, kind in declared.items():
            shape = sizes + [axis.dim_value for axis in kind.shape.dim][len(sizes) :]
            if kind.elem_type == onnx.TensorProto.INT64:
                # Zeros and ones are valid as tokens, as a mask and as token types.
                inputs[name] = random.integers(
                    0, 2, (*shape[:-1], shape[-1] - wider if shape[-1] > CHANGING_SIZES else shape[-1] + wider)
                )
            else:
                inputs[name] = random.standard_normal((*shape[:-1], shape[-1] + 32 * wider), np.float32)
                # A text detector finds nothing in noise, and zeros would check nothing.
                if file.stem == "ocr_detector":
                    inputs[name] = lettering(*inputs[name].shape[2:]) + inputs[name] / 16
        return inputs

    def load(target: int) -> Callable[[dict[str, Any]], Outputs]:
        net = cv2.dnn.readNet(str(file))
        names = net.getUnconnectedOutLayersNames()
        if target != cv2.dnn.DNN_TARGET_CPU:
            net.setPreferableTarget(target)

        def forward(inputs: dict[str, Any]) -> Outputs:
            for name, values in inputs.items():
                net.setInput(values, name)
            return list(net.forward(names))

        return forward

    own = load(cv2.dnn.DNN_TARGET_CPU)
    ocl4dnn.enable()
    ocl4dnn.set_option("strict", True)

    def contender(
        forward: Callable[[dict[str, Any]], Outputs], inputs: list[dict[str, Any]]
    ) -> Callable[[], tuple[float, float]]:
        error = relative_error([forward(given) for given in inputs][-1], own(inputs[-1]))
        if not error < 1e-4:
            raise SystemExit(f"{file} is wrong: error {error}")
        endless = itertools.cycle(inputs)
        return lambda: (median_milliseconds(lambda: forward(next(endless))), error)

    who = f"Python, OpenCV {cv2.__version__}"
    contenders = {who: contender(load(cv2.dnn.DNN_TARGET_OPENCL), [draw()])}
    if arguments.changing:
        inputs = [draw(wider) for wider in range(CHANGING_SIZES)]
        contenders[f"{who}, a new size each time"] = contender(load(cv2.dnn.DNN_TARGET_OPENCL), inputs)
    if arguments.cpu:
        contenders[f"{who}, CPU target"] = contender(load(cv2.dnn.DNN_TARGET_CPU), [draw()])
        contenders[f"{who}, CPU target without the plugin"] = contender(own, [draw()])
    serve(contenders)


if __name__ == "__main__":
    main()
