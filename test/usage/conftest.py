"""Runs the built products in processes of their own. OCL4DNN_BUILD names the build folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OCL4DNN_BUILD", SOURCE / "build"))
COMMAND = BUILD / "bin/ocl4dnn"
DIGITS = SOURCE / "plugin/example/digits.onnx"
SEVEN = ("--image", SOURCE / "plugin/example/seven.png", "--scale", "1/255")
PRELOAD = BUILD / "lib/libocl4dnn_preload.so"
MODULE = BUILD / "python"
INSTALLED_COMMAND = Path(sys.prefix) / "bin/ocl4dnn"
CPP_PROGRAM = """
#include <opencv2/dnn.hpp>
#include <iostream>
cv::dnn::Net aliveAtExit;
int main(int, char** argv) try {
    aliveAtExit = cv::dnn::readNet(argv[1]);
    aliveAtExit.setInput(cv::dnn::blobFromImage(cv::Mat::eye(8, 8, CV_32F)));
    const cv::Mat expected = aliveAtExit.forward().clone();
    aliveAtExit.setPreferableTarget(std::stoi(argv[2]));
    std::cout << (cv::norm(aliveAtExit.forward(), expected) < 1e-4 ? "True" : "False") << std::endl;
} catch (const cv::Exception& error) {
    std::cerr << error.err;
    return 1;
}
"""


def run(*words, status=0, cwd=None, **variables):
    """Variables that are None are removed from the environment."""
    merged = {**os.environ, "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1", **variables}
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    result = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, cwd=cwd, env=environment, check=False
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def needed(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


def doc_samples():
    """The docs' code blocks, by the file name in their first line."""
    pages = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
    blocks = re.findall(r"```(?:cpp|python|cmake)\n(.*?)```", "".join(page.read_text() for page in pages), re.DOTALL)
    return {block.split()[1]: block for block in blocks}


def write_sample(name, folder):
    file = folder / Path(name).name
    file.write_text(doc_samples()[name])
    return file


def assert_ran_on_device(output):
    assert "product_" in output
    assert not re.search(r"  (host|foreign)\b", output)


@pytest.fixture(autouse=True)
def private_tuning_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL4DNN_TUNING_DIR", str(tmp_path / "tuning"))


@pytest.fixture
def plugin(monkeypatch):
    """The Python module, enabled: the installed wheel's where there is one, and else the build's."""
    monkeypatch.setenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")
    if not INSTALLED_COMMAND.exists() or sys.prefix == sys.base_prefix:
        monkeypatch.syspath_prepend(MODULE)
    import ocl4dnn

    ocl4dnn.enable()
    ocl4dnn.enable()
    ocl4dnn.set_option("strict", True)
    return ocl4dnn


def on_opencl(net):
    import cv2

    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    return net
