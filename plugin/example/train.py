"""Trains the quick start's digit classifier, and writes it with its int8 twin and its test set.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, CC BY 4.0): 1,797 images of 8x8 pixels with values from 0 to 16.

Needs: pip install torch onnx onnxruntime scikit-learn pillow
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

FOLDER = Path(__file__).parent


def convolution(inputs: int, outputs: int, size: int, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)
    )


class Classifier(nn.Module):
    """One inverted residual block with a squeeze-and-excitation gate. Takes pixels from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(1, 16, 3), nn.ReLU())
        self.expand = nn.Sequential(convolution(16, 48, 1), nn.ReLU(), convolution(48, 48, 3, groups=48), nn.ReLU())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(48, 48, 1), nn.Sigmoid())
        self.project = convolution(48, 16, 1)
        self.head = nn.Sequential(convolution(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
        # Without a bias the export has a MatMul, whose int8 form every supported OpenCV imports.
        self.scores = nn.Linear(32 * 4 * 4, 10, bias=False)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image)
        wide = self.expand(features)
        scores: torch.Tensor = self.scores(self.head(features + self.project(wide * self.gate(wide))))
        return scores


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, images: np.ndarray) -> None:
        self.feeds = iter({"image": image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def train(images: np.ndarray, labels: np.ndarray) -> Classifier:
    torch.manual_seed(0)
    model = Classifier()
    epochs = 25
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    inputs, targets = torch.from_numpy(images), torch.from_numpy(labels)
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch]), targets[batch], label_smoothing=0.05).backward()
            optimizer.step()
        schedule.step()
    return model.eval()


def count_right(model: Path, images: np.ndarray, labels: np.ndarray) -> int:
    session = onnxruntime.InferenceSession(model)
    guesses = [session.run(None, {"image": image[None]})[0].argmax() for image in images]
    return int((np.array(guesses) == labels).sum())


def main() -> None:
    digits = load_digits()
    pixels = digits.images[:, None].astype(np.float32)
    train_pixels, test_pixels, train_labels, test_labels = train_test_split(
        pixels, digits.target, test_size=360, random_state=0, stratify=digits.target
    )
    model, twin = FOLDER / "digits.onnx", FOLDER / "digits_int8.onnx"
    torch.onnx.export(
        train(train_pixels / 16, train_labels),
        (torch.zeros(1, 1, 8, 8),),
        model,
        input_names=["image"],
        output_names=["scores"],
        opset_version=13,
        dynamo=False,
    )
    quantization.quantize_static(
        model, twin, Calibration(train_pixels / 16), quant_format=quantization.QuantFormat.QOperator, per_channel=True
    )
    rows = np.column_stack([test_labels, test_pixels.reshape(-1, 64)])
    np.savetxt(FOLDER / "test_set.txt", rows, fmt="%d")
    seven = test_pixels[list(test_labels).index(7), 0]
    Image.fromarray(np.round(seven * 255 / 16).astype(np.uint8)).save(FOLDER / "seven.png")
    for file in (model, twin):
        print(f"{file.name}: {count_right(file, test_pixels / 16, test_labels)} of {len(test_labels)} right")


if __name__ == "__main__":
    main()
