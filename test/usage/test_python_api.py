"""The Python module's functions, with a distribution's cv2 or through the wheel."""

import json
import pydoc
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from conftest import DIGITS, SOURCE, assert_ran_on_device, needed, on_opencl, run, write_sample


@pytest.fixture
def net(plugin):
    loaded = on_opencl(cv2.dnn.readNet(str(DIGITS)))
    loaded.setInput(np.ones((1, 1, 8, 8), np.float32))
    loaded.forward()
    return loaded


def test_the_readmes_example(plugin, tmp_path):
    script, module = write_sample("example.py", tmp_path), Path(plugin.__file__).parents[1]
    assert_ran_on_device(run(sys.executable, script, cwd=SOURCE, PYTHONPATH=module).stdout)


def test_options_hold_for_the_process_or_for_one_net(plugin, net):
    plugin.set_option("Strict", True)
    assert plugin.option("strict") == "1"
    with pytest.raises(plugin.PluginError, match="fp32, tf32, fp16"):
        plugin.set_option("precision", "fp64")
    plugin.set_option("precision", "fp16", net)
    assert (plugin.option("precision", net), plugin.option("precision")) == ("fp16", "fp32")


def test_the_report_in_every_form(plugin, net):
    layers = plugin.report(net)
    assert {"device", "fused"} <= {layer.place for layer in layers} <= {"device", "fused", "in place", "constant"}
    assert any(kernel.startswith("product_") for layer in layers for kernel in layer.kernels)
    assert plugin.report() == layers
    assert [row["name"] for row in json.loads(layers.to_json())] == [layer.name for layer in layers]
    assert str(layers) == layers.to_table()
    assert len(str(layers).splitlines()) == layers._repr_html_().count("<tr>") == len(layers) + 1
    assert "convolution[3,3]" in plugin.describe_graph(net)


def test_a_name_cannot_write_html_into_a_notebook(plugin, tmp_path):
    (tmp_path / "named.onnx").write_bytes(DIGITS.read_bytes().replace(b"/head/", b"<head>"))
    net = on_opencl(cv2.dnn.readNet(str(tmp_path / "named.onnx")))
    net.setInput(np.ones((1, 1, 8, 8), np.float32))
    net.forward()
    assert "&lt;head&gt;" in plugin.report(net)._repr_html_()


def test_a_profile_has_device_times_and_a_trace(plugin, net):
    layers = plugin.profile(net)
    assert all((layer.microseconds > 0) == bool(layer.kernels) for layer in layers)
    events = [event for event in json.loads(layers.to_trace())["traceEvents"] if event["ph"] == "X"]
    assert len(events) == sum(len(layer.kernels) for layer in layers) > 0
    with pytest.raises(ZeroDivisionError):
        plugin.profile(net, lambda: 1 / 0)


def test_a_model_stands_for_its_net(plugin):
    model = on_opencl(cv2.dnn_ClassificationModel(str(DIGITS)))
    model.setInputSize(8, 8)
    layers = plugin.profile(model, lambda: model.classify(np.eye(8, dtype=np.uint8)))
    assert sum(layer.microseconds for layer in layers) > 0
    with pytest.raises(TypeError, match="function"):
        plugin.profile(model)


@pytest.mark.parametrize("wrong", ["net", None, np.ones(2)])
def test_anything_else_is_refused_as_a_net(plugin, wrong):
    for function in (plugin.describe_graph, plugin.profile, lambda net: plugin.tune(net, 0, print)):
        with pytest.raises(plugin.PluginError, match="a net or a model"):
            function(wrong)


def test_tuning_shows_its_progress_and_stores_results(plugin, tmp_path, capsys):
    model = needed("OCL4DNN_TEST_SUITE") / "attributes/reported_right_lower_convolution.onnx"
    net = on_opencl(cv2.dnn.readNet(str(model)))
    net.setInput(cv2.dnn.readTensorFromONNX(str(model.with_suffix(".input0.pb"))))
    net.forward()
    plugin.set_option("tuning_dir", tmp_path / "r\u00e9sultats 1", net)

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        plugin.tune(net, 600, interrupt)
    summary = plugin.tune(net, 600)
    assert summary.complete and summary.problems > 0
    assert summary.file.parent == tmp_path / "r\u00e9sultats 1"
    assert summary.file.read_text().startswith("ocl4dnn-tuning\t1\n")
    assert "Tuning" in capsys.readouterr().err


def test_read_net_checks_the_file(plugin):
    model = needed("OCL4DNN_TEST_SUITE") / "attributes/reported_right_early_softmax.onnx"
    inputs, expected = (cv2.dnn.readTensorFromONNX(str(model.with_suffix(f".{n}0.pb"))) for n in ("input", "output"))
    net = on_opencl(plugin.read_net(model))
    net.setInput(inputs)
    assert np.allclose(net.forward(), expected)
    with pytest.raises(cv2.error):
        plugin.read_net(model.with_name("missing.onnx"))


def test_the_system_and_the_functions_describe_themselves(plugin):
    assert "OpenCV picks: " in plugin.describe_system()
    assert all(pydoc.getdoc(getattr(plugin, name)) for name in plugin.__all__)
