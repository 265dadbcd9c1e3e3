"""Programs that know nothing of the plugin."""

import sys

import cv2
import pytest

from conftest import CPP_PROGRAM, DIGITS, PRELOAD, needed, run

PYTHON_PROGRAM = """
import cv2, numpy, sys
net = cv2.dnn.readNet(sys.argv[1])
net.setInput(numpy.eye(8, dtype="f")[None, None])
expected = net.forward()
net.setPreferableTarget(int(sys.argv[2]))
print(numpy.allclose(net.forward(), expected, atol=1e-4))
"""
CPU, OPENCL = 0, 1


@pytest.fixture(scope="module", params=["python", "c++"])
def program(request, tmp_path_factory):
    if request.param == "python":
        return (sys.executable, "-c", PYTHON_PROGRAM, DIGITS)
    folder = tmp_path_factory.mktemp("program")
    (folder / "main.cpp").write_text(CPP_PROGRAM)
    flags = run("pkg-config", "--cflags", "opencv4").stdout.split()
    run("c++", "main.cpp", *flags, "-lopencv_dnn", "-lopencv_core", cwd=folder)
    return (folder / "a.out", DIGITS)


def test_an_unchanged_program_runs_on_the_plugin(program):
    result = run(*program, OPENCL, LD_PRELOAD=PRELOAD, OCL4DNN_STRICT=1)
    assert (result.stdout, result.stderr) == ("True\n", "")
    log = run(*program, OPENCL, LD_PRELOAD=PRELOAD, OPENCV_LOG_LEVEL="INFO").stdout
    assert "ocl4dnn: program few_rows" in log


def test_strict_mode_fails_where_opencv_moves_the_net_to_the_cpu(program):
    demoting = {
        "OPENCV_OPENCL_DEVICE": "Portable:CPU:",
        "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": None,
        "OCL_ICD_VENDORS": None,
    }
    assert "strict mode" in run(*program, OPENCL, status=1, LD_PRELOAD=PRELOAD, OCL4DNN_STRICT=1, **demoting).stderr


@pytest.mark.parametrize(
    "load", ["readNet(file)", "readNetFromONNX(file)", "readNetFromONNX(data)", "readNet('onnx', data)"]
)
def test_the_plugin_sees_the_file_however_it_is_loaded(load):
    if "'onnx'" in load and cv2.__version__.startswith("4.6."):
        pytest.skip("this readNet takes no ONNX buffer")
    script = f"""
import sys, cv2, numpy as np
file = sys.argv[1]
data = np.fromfile(file, np.uint8)
try:
    cv2.dnn.readNetFromONNX(data[:40])
except cv2.error:
    net = cv2.dnn.{load}
net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
net.setInput(np.float32([[[[1, 2, 3]]]]))
print(net.forward().ravel().tolist())
"""
    model = needed("OCL4DNN_TEST_SUITE") / "attributes/reported_right_lower_maximum.onnx"
    assert run(sys.executable, "-c", script, model, LD_PRELOAD=PRELOAD).stdout.splitlines()[-1] == "[1.0, 2.0, 3.0]"


def test_a_wrong_option_is_named_and_the_program_runs(program):
    result = run(*program, CPU, LD_PRELOAD=PRELOAD, OCL4DNN_PRECISION="double")
    assert result.stdout == "True\n"
    assert "fp32, tf32, fp16" in result.stderr


def test_another_release_is_named_once_and_does_no_harm(program):
    result = run(*program, CPU, LD_PRELOAD=needed("OCL4DNN_TEST_NO_OPENCL_BUILD") / "lib/libocl4dnn_preload.so")
    assert result.stdout == "True\n"
    assert len(result.stderr.splitlines()) == 1
    assert "built for libopencv_dnn" in result.stderr


def test_a_static_wheel_is_named_once_and_runs():
    result = run(needed("OCL4DNN_TEST_WHEEL_PYTHON"), "-c", PYTHON_PROGRAM, DIGITS, CPU, LD_PRELOAD=PRELOAD)
    assert result.stdout == "True\n"
    assert result.stderr.count("linked in statically") == 1


def test_a_program_without_opencv_notices_nothing():
    result = run("sh", "-c", "echo plain", LD_PRELOAD=PRELOAD)
    assert (result.stdout, result.stderr) == ("plain\n", "")
