"""The Python module with a distribution's cv2. test_python_api.py has what it shares with the wheel."""

import sys

import cv2
import numpy as np
import pytest

from conftest import DIGITS, MODULE, needed, on_opencl, run


def test_a_foreign_layer_is_reported_and_fails_strict_mode(plugin):
    class Doubling:
        def __init__(self, params, blobs):
            pass

        def getMemoryShapes(self, inputs):
            return inputs

        def forward(self, inputs):
            return [2 * inputs[0]]

    cv2.dnn_registerLayer("Doubling", Doubling)
    net = cv2.dnn.readNetFromCaffe(
        b'input: "x" layer { name: "a" type: "TanH" bottom: "x" top: "a" }'
        b'layer { name: "b" type: "Doubling" bottom: "a" top: "b" }'
    )
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    net.setInput(np.ones((1, 1, 2, 2), np.float32))
    plugin.set_option("strict", False)
    assert np.allclose(net.forward(), 2 * np.tanh(1))
    assert [(layer.name, layer.place) for layer in plugin.report()] == [("a", "device"), ("b", "foreign")]
    plugin.set_option("strict", True)
    with pytest.raises(cv2.error, match=r"strict.*Doubling"):
        net.forward()


def test_the_layer_that_dnn_superres_registers_is_foreign(plugin):
    upscaler = cv2.dnn_superres.DnnSuperResImpl_create()
    upscaler.readModel(str(needed("OCL4DNN_TEST_MODELS") / "FSRCNN_x3.pb"))
    upscaler.setModel("fsrcnn", 3)
    on_opencl(upscaler)
    image = np.random.default_rng(0).integers(0, 255, (8, 12, 3), np.uint8)
    plugin.set_option("strict", False)
    assert upscaler.upsample(image).shape == (24, 36, 3)
    assert [layer.type for layer in plugin.report() if layer.place in ("foreign", "host")] == ["DepthToSpace"]
    plugin.set_option("strict", True)
    with pytest.raises(cv2.error, match=r"strict.*DepthToSpace"):
        upscaler.upsample(image)


@pytest.mark.parametrize("ending", ["", "ocl4dnn.disable()", "ocl4dnn.disable(); net.forward(); sys.exit(0)"])
def test_exit_is_clean_with_a_net_alive(ending):
    program = f"""
import cv2, numpy, ocl4dnn, sys
ocl4dnn.enable()
net = cv2.dnn.readNet(sys.argv[1])
net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
net.setInput(numpy.ones((1, 1, 8, 8), "f"))
net.forward()
assert ocl4dnn.report()[0].place == "device"
{ending}"""
    assert run(sys.executable, "-c", program, DIGITS, PYTHONPATH=MODULE).stderr == ""


def test_a_static_wheel_is_refused_with_what_works_instead():
    python = needed("OCL4DNN_TEST_WHEEL_PYTHON")
    error = run(python, "-c", "import ocl4dnn; ocl4dnn.enable()", PYTHONPATH=MODULE, status=1).stderr
    assert "statically" in error
    assert "python3-opencv" in error


def test_another_release_is_refused():
    module = needed("OCL4DNN_TEST_NO_OPENCL_BUILD") / "python"
    error = run(sys.executable, "-c", "import ocl4dnn; ocl4dnn.enable()", PYTHONPATH=module, status=1).stderr
    assert f"this cv2 is {cv2.__version__}" in error
