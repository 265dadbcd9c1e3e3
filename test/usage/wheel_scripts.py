"""Unchanged scripts beside the installed wheel. It needs a virtual environment with the wheel and one of PyPI's cv2."""

import gc
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from conftest import DIGITS, INSTALLED_COMMAND, SEVEN, assert_ran_on_device, needed, on_opencl, run

IS_4 = cv2.__version__.startswith("4")
EYE = np.eye(8, dtype=np.float32)[None, None]
OWN_READ_NET, OWN_FACE_DETECTOR = cv2.dnn.readNet, cv2.FaceDetectorYN


def forward(net, values=EYE):
    net.setInput(values)
    return net.forward()


def ran_on_device(plugin):
    places = {layer.place for layer in plugin.report()}
    return "device" in places and not places & {"host", "foreign"}


def test_every_loader_gives_the_plugins_net(plugin):
    expected = forward(OWN_READ_NET(str(DIGITS)))
    buffer = np.fromfile(DIGITS, np.uint8)
    for net in (
        cv2.dnn.readNet(str(DIGITS)),
        cv2.dnn.readNet(model=DIGITS),
        cv2.dnn.readNet("onnx", buffer),
        cv2.dnn.readNetFromONNX(str(DIGITS)),
        cv2.dnn.readNetFromONNX(buffer),
    ):
        assert isinstance(net, cv2.dnn.Net) and isinstance(net, cv2.dnn_Net)
        assert np.allclose(forward(on_opencl(net)), expected, atol=1e-5)
        assert ran_on_device(plugin)


def test_disable_restores_cv2_and_old_nets_keep_working(plugin):
    net = on_opencl(cv2.dnn.readNet(str(DIGITS)))
    expected = forward(net)
    plugin.disable()
    plugin.disable()
    assert (cv2.dnn.readNet, cv2.FaceDetectorYN) == (OWN_READ_NET, OWN_FACE_DETECTOR)
    assert sys.modules["cv2.dnn"] is cv2.dnn
    assert np.array_equal(forward(net), expected)
    with pytest.raises(plugin.PluginError, match="after enable"):
        plugin.report(cv2.dnn.readNet(str(DIGITS)))


def test_errors_are_cv2s_own(plugin):
    net = cv2.dnn.readNet(str(DIGITS))
    for fail in (
        lambda: cv2.dnn.readNet("missing.onnx"),
        lambda: cv2.dnn.DetectionModel("missing.onnx"),
        lambda: cv2.FaceDetectorYN.create("missing.onnx", "", (8, 8)),
        lambda: net.setInput(EYE, "missing"),
    ):
        with pytest.raises(cv2.error) as raised:
            fail()
        assert "missing" in raised.value.err and raised.value.code < 0
        assert type(pickle.loads(pickle.dumps(raised.value))) is cv2.error


def test_umats_and_mats_cross_over(plugin):
    net = on_opencl(cv2.dnn.readNet(str(DIGITS)))
    expected = forward(net)
    assert np.array_equal(forward(net, cv2.UMat(EYE)), expected)
    assert np.array_equal(forward(net, cv2.Mat(EYE, wrap_channels=False)), expected)
    model = on_opencl(cv2.dnn.Model(str(DIGITS)))
    model.setInputSize(8, 8)
    assert np.allclose(cv2.UMat(model.predict(frame=cv2.UMat(EYE[0, 0]))[0]).get(), expected)


def test_large_tensors_arrive_whole_and_stay_the_callers(plugin):
    net = on_opencl(cv2.dnn.readNet(str(needed("OCL4DNN_TEST_SUITE") / "rectifier.onnx")))
    inputs = np.random.default_rng(0).standard_normal((2, 1, 3, 509, 331), np.float32)
    results = [forward(net, values) for values in inputs]
    assert np.array_equal(results, np.maximum(inputs, 0))
    assert ran_on_device(plugin)


def test_settings_reach_the_private_opencv(plugin):
    from ocl4dnn import _host

    threads = cv2.getNumThreads()
    cv2.setNumThreads(threads + 1)
    assert _host.current().bindings.getNumThreads() == cv2.getNumThreads() == threads + 1
    cv2.setNumThreads(threads)


def test_a_python_layer_may_be_registered_before_enable(tmp_path):
    program = """
import cv2, numpy, ocl4dnn, sys
class Zeros:
    def __init__(self, params, blobs): pass
    def getMemoryShapes(self, inputs): return inputs
    def forward(self, inputs): return [0 * inputs[0]]
cv2.dnn_registerLayer("Nope", Zeros)
ocl4dnn.enable()
net = cv2.dnn.readNet(sys.argv[1])
net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
results = []
for value in (0, 1):
    net.setInput(numpy.full((1, 1, 8, 8), value, "f"))
    results.append(net.forward())
assert numpy.array_equal(*results)
assert {"device", "foreign"} <= {layer.place for layer in ocl4dnn.report(net)}, ocl4dnn.report(net)
"""
    (tmp_path / "odd.onnx").write_bytes(DIGITS.read_bytes().replace(b'"\x04Relu', b'"\x04Nope'))
    run(sys.executable, "-c", program, tmp_path / "odd.onnx")


@pytest.mark.parametrize("from_buffer", [False, True])
def test_the_loaders_see_what_the_importer_loses(plugin, from_buffer):
    def run_case(name):
        model = needed("OCL4DNN_TEST_SUITE") / f"attributes/reported_{name}.onnx"
        inputs, expected = (
            cv2.dnn.readTensorFromONNX(str(model.with_suffix(f".{n}0.pb"))) for n in ("input", "output")
        )
        net = cv2.dnn.readNetFromONNX(np.fromfile(model, np.uint8) if from_buffer else str(model))
        assert np.allclose(forward(on_opencl(net), inputs), expected, atol=1e-6)

    run_case("right_average_with_padding")
    if IS_4:
        with pytest.raises(cv2.error, match="ocl4dnn refuses"):
            run_case("refused_weight_zero_point")


def test_yunet_finds_the_astronaut(plugin):
    folder = needed("OCL4DNN_TEST_MODELS")
    image = cv2.resize(cv2.imread(str(folder / "astronaut.png")), (320, 320))
    arguments = (str(folder / "yunet_n_320_320.onnx"), "", (320, 320), 0.8)
    expected = OWN_FACE_DETECTOR.create(*arguments).detect(image)[1]
    detector = cv2.FaceDetectorYN.create(*arguments, target_id=cv2.dnn.DNN_TARGET_OPENCL)
    assert len(expected) == 1
    assert np.allclose(detector.detect(image)[1], expected, atol=1e-2)
    assert ran_on_device(plugin)
    assert np.allclose(detector.detect(cv2.UMat(image))[1].get(), expected, atol=1e-2)


@pytest.mark.skipif(not IS_4, reason="OpenCV 5 reads no Darknet")
def test_a_darknet_detection_model_finds_the_person(plugin):
    folder = needed("OCL4DNN_TEST_MODELS")
    files = [str(folder / f"yolo-fastest-1.1.{suffix}") for suffix in ("weights", "cfg")]
    model = on_opencl(cv2.dnn.DetectionModel(cv2.dnn.readNet(*files)))
    model.setInputParams(1 / 255, (320, 320), swapRB=True)
    classes, _, _ = model.detect(cv2.imread(str(folder / "astronaut.png")), 0.5, 0.4)
    assert list(classes) == [0]
    assert ran_on_device(plugin)


def test_a_face_recognizer_runs_on_the_device(plugin):
    model = str(needed("OCL4DNN_TEST_PRETRAINED") / "resnet18.onnx")
    face = np.random.default_rng(0).integers(0, 255, (112, 112, 3), np.uint8)
    expected = cv2.FaceRecognizerSF.create(model, "").feature(face)
    recognizer = cv2.FaceRecognizerSF_create(model, "", 0, cv2.dnn.DNN_TARGET_OPENCL)
    assert np.linalg.norm(recognizer.feature(face) - expected) < 1e-4 * np.linalg.norm(expected)
    assert ran_on_device(plugin)


def test_a_tracker_runs_on_the_device(plugin):
    image = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)

    def track(target):
        parameters = cv2.TrackerVit_Params()
        parameters.net, parameters.target = str(needed("OCL4DNN_TEST_SUITE") / "tracker.onnx"), target
        tracker = cv2.TrackerVit.create(parameters)
        tracker.init(image, (40, 30, 24, 24))
        return tracker.update(image), round(tracker.getTrackingScore(), 3), ran_on_device(plugin)

    *expected, _ = track(cv2.dnn.DNN_TARGET_CPU)
    assert track(cv2.dnn.DNN_TARGET_OPENCL) == (*expected, True)


def test_a_forward_lets_other_threads_run(plugin):
    def work(_):
        net = on_opencl(cv2.dnn.readNet(str(DIGITS)))
        return [forward(net, EYE * scale) for scale in range(20)], ran_on_device(plugin)

    expected = work(0)[0]
    with ThreadPoolExecutor(4) as pool:
        for results, on_device in pool.map(work, range(4)):
            assert np.array_equal(results, expected) and on_device

    # With this interval, Python changes threads only where the GIL is released.
    net = on_opencl(cv2.dnn.readNet(str(DIGITS)))
    net.setInput(EYE)
    go, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(100):
            net.forward()
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_memory_is_flat_over_1000_loads_and_forwards(plugin):
    def resident_pages_after(loads):
        for _ in range(loads):
            net = on_opencl(cv2.dnn.readNet(str(DIGITS)))
            forward(net)
        assert ran_on_device(plugin)
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1])

    before = resident_pages_after(200)
    assert resident_pages_after(1000) - before < 512


def test_the_module_runs_a_script_as_python_would(tmp_path):
    (tmp_path / "neighbour.py").write_text("")
    (tmp_path / "script.py").write_text("import neighbour, sys\nprint(__name__, *sys.argv[1:])\nsys.exit(3)")
    assert run(sys.executable, "-m", "ocl4dnn", tmp_path / "script.py", "-x", status=3).stdout == "__main__ -x\n"
    assert "cannot find" in run(sys.executable, "-m", "ocl4dnn", tmp_path / "none.py", status=2).stderr


def test_the_command_is_the_native_one():
    output = run(INSTALLED_COMMAND, "run", DIGITS, *SEVEN, "--runs", 1, "--layers", "--strict").stdout
    assert_ran_on_device(output)
    assert re.search(r"class (\d+)", output)[1] == "7"
    assert f"for OpenCV {cv2.__version__[0]}." in run(INSTALLED_COMMAND, "info").stdout
    assert "unknown command" in run(INSTALLED_COMMAND, "walk", status=2).stderr


def test_the_command_reads_darknet_beside_any_cv2():
    files = [needed("OCL4DNN_TEST_MODELS") / f"yolo-fastest-1.1.{suffix}" for suffix in ("weights", "cfg")]
    assert "product_" in run(INSTALLED_COMMAND, "run", *files, "--runs", 1, "--layers", "--strict").stdout


@pytest.mark.parametrize("missing", ["driver", "loader"])
def test_without_opencl_the_package_to_install_is_named(tmp_path, missing):
    nothing = {"OCL_ICD_VENDORS": tmp_path, "OPENCV_OPENCL_DEVICE": None}
    if missing == "loader":
        nothing["OPENCV_OPENCL_RUNTIME"] = tmp_path / "libOpenCL.so"
    assert "intel-opencl-icd" in run(sys.executable, "-c", "import ocl4dnn; ocl4dnn.enable()", **nothing).stderr
    assert "intel-opencl-icd" in run(INSTALLED_COMMAND, "info", **nothing).stdout
    assert "OpenCV CPU" in run(INSTALLED_COMMAND, "run", DIGITS, "--runs", 1, **nothing).stdout
