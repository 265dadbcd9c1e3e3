import sys

import cv2
import numpy as np
import pytest
from conftest import BUILD, DIGITS, needed, run
from tflite_model import QuantizedModel

MODULE = BUILD / "python"


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.setenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")
    monkeypatch.syspath_prepend(MODULE)
    import ocl4dnn

    ocl4dnn.enable()
    ocl4dnn.enable()
    return ocl4dnn


def forward(net, values):
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    net.setInput(values)
    return net.forward()


def test_options_and_the_report(plugin):
    plugin.set_option("Strict", True)
    assert plugin.option("strict") == "1"
    with pytest.raises(plugin.PluginError, match="fp32, tf32, fp16"):
        plugin.set_option("precision", "fp64")
    net = cv2.dnn.readNet(str(DIGITS))
    forward(net, np.ones((1, 1, 8, 8), np.float32))
    layers = plugin.report()
    assert {"device", "fused"} <= {layer.place for layer in layers} <= {"device", "fused", "in place", "constant"}
    assert ["depthwise"] in [layer.kernels for layer in layers]


@pytest.mark.skipif(not hasattr(cv2.dnn, "readNetFromTFLite"), reason="this OpenCV does not read TFLite")
def test_a_quantized_tflite_model_computes_in_int8(plugin):
    model = QuantizedModel(np.random.default_rng(0))
    net = cv2.dnn.readNetFromTFLite(np.frombuffer(model.serialize(), np.uint8))
    steps = (forward(net, model.input) - model.expected).ravel() / model.output_scale
    assert np.abs(steps).max() < 1.01
    assert np.mean(np.abs(steps) > 0.01) < 0.02
    places = {(layer.type, layer.place) for layer in plugin.report()}
    assert ("ConvolutionInt8", "device") in places
    assert all(place != "host" for _, place in places)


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
