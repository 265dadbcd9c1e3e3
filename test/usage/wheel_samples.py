"""OpenCV's own Python samples, unchanged, through `python -m ocl4dnn`. OCL4DNN_TEST_SAMPLES names their folder."""

import shutil
import sys

import cv2
import numpy as np
import pytest

from conftest import needed, run

# Stands in for a screen: it keeps what a sample shows, and leaves out the times that it writes there.
SCREEN = """
import cv2, re
shown, draw = [], cv2.putText
cv2.namedWindow = cv2.createTrackbar = lambda *arguments: None
cv2.putText = lambda image, text, *rest: re.search(" ms|FPS", text) or print(text) or draw(image, text, *rest)
cv2.imshow = lambda name, image: shown.append(cv2.imwrite("shown.png", image))
cv2.waitKey = lambda *delay: 27 if shown else -1
"""


def run_both_ways(tmp_path, sample, *arguments):
    """On the CPU without the plugin, and on OpenCL with it. Returns what both have printed."""
    script = needed("OCL4DNN_TEST_SAMPLES") / sample
    (tmp_path / "sitecustomize.py").write_text(SCREEN)
    cpu, device = tmp_path / "cpu", tmp_path / "device"
    for folder in (cpu, device):
        folder.mkdir()
    expected = run(sys.executable, script, *arguments, cwd=cpu, PYTHONPATH=tmp_path).stdout
    watched = {"PYTHONPATH": tmp_path, "OCL4DNN_STRICT": 1, "OPENCV_OPENCL_CACHE_DIR": tmp_path / "programs"}
    assert (
        run(sys.executable, "-m", "ocl4dnn", script, *arguments, "--target", 1, cwd=device, **watched).stdout
        == expected
    )
    assert list((tmp_path / "programs").rglob("ocl4dnn--product_*"))
    pictures = sorted(path.relative_to(cpu) for path in cpu.rglob("*.png"))
    assert pictures
    for picture in pictures:
        assert np.array_equal(cv2.imread(str(cpu / picture)), cv2.imread(str(device / picture)))
    return expected


@pytest.fixture
def pretrained():
    return needed("OCL4DNN_TEST_PRETRAINED")


def test_classification(tmp_path, pretrained):
    model = ("--model", pretrained / "resnet18.onnx", "--width", 224, "--height", 224, "--rgb")
    colours = ("--scale", 1 / 255, "--mean", 123.675, 116.28, 103.53, "--std", 0.229, 0.224, 0.225)
    shown = run_both_ways(tmp_path, "classification.py", "--input", pretrained / "coffee.png", *model, *colours)
    assert "Class #967" in shown


def test_segmentation(tmp_path, pretrained):
    model = ("--model", needed("OCL4DNN_TEST_SUITE") / "unet.onnx", "--width", 48, "--height", 32, "--scale", 1 / 64)
    run_both_ways(tmp_path, "segmentation.py", "--input", pretrained / "chelsea.png", *model, "--mean", 128, 128, 128)


def test_person_reid(tmp_path, pretrained):
    photos = tmp_path / "photos"
    shutil.copytree(pretrained, photos, ignore=shutil.ignore_patterns("*.pb", "*.onnx"))
    run_both_ways(tmp_path, "person_reid.py", "-q", photos, "-g", photos, "-m", pretrained / "resnet18.onnx")
