"""Exports the Hugging Face hub's pretrained ResNet-18, its int8 twin, and ONNX Runtime's scores for real photos.

Writes resnet18.onnx, resnet18_int8.onnx, and for each photo of scikit-image NAME.png, NAME.input.pb,
NAME.resnet18.pb and NAME.resnet18_int8.pb.

Needs: pip install torch torchvision timm onnx onnxruntime scikit-image
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import timm
from PIL import Image
from skimage import data

from export import quantize, write_onnx

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")


def prepare(name: str, folder: Path) -> np.ndarray:
    photo = Image.fromarray(getattr(data, name)()).resize((224, 224), Image.Resampling.BICUBIC)
    photo.save(folder / f"{name}.png")
    normalised = (np.asarray(photo, np.float32) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    inputs = {name: prepare(name, folder) for name in PHOTOS}
    model, twin = folder / "resnet18.onnx", folder / "resnet18_int8.onnx"
    write_onnx(timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval(), inputs[PHOTOS[0]], model)
    quantize(model, twin, inputs.values(), "int8")
    sessions = {file.stem: onnxruntime.InferenceSession(file) for file in (model, twin)}
    for name, values in inputs.items():
        tensors = {stem: session.run(None, {"input": values})[0] for stem, session in sessions.items()}
        for suffix, array in {"input": values, **tensors}.items():
            onnx.save_tensor(onnx.numpy_helper.from_array(array), str(folder / f"{name}.{suffix}.pb"))


if __name__ == "__main__":
    main()
