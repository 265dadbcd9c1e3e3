"""OpenCL kernels for cv2.dnn. Call enable() before loading a model."""

from __future__ import annotations

import ctypes
import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path

__all__ = ["LayerReport", "PluginError", "disable", "enable", "option", "report", "set_option"]

_FOLDER = Path(__file__).resolve().parent
_CAFFE_PROBE = b'input: "x" layer { name: "y" type: "ReLU" bottom: "x" top: "y" }'


class PluginError(RuntimeError):
    """The plugin cannot serve this cv2, or an option is unknown."""


@dataclass(frozen=True)
class LayerReport:
    """Where a layer ran in the last forward."""

    name: str
    type: str
    place: str
    """One of "device", "fused", "in place", "constant", "host", "foreign" and "not run"."""
    kernels: list[str]
    tile: str
    fused: list[str]
    fused_into: str
    reason: str
    """Why it ran on the host."""


@functools.cache
def _library() -> ctypes.CDLL:
    import cv2

    build = json.loads((_FOLDER / "build.json").read_text())
    # Checked before the plugin is loaded: it would bring a second OpenCV into the process.
    try:
        ctypes.CDLL(build["opencv_soname"], mode=os.RTLD_NOLOAD)
    except OSError:
        if "libopencv_dnn.so" in Path("/proc/self/maps").read_text():
            raise PluginError(
                f"ocl4dnn was built for OpenCV {build['opencv_version']}, but this cv2 is {cv2.__version__}. "
                "Rebuild ocl4dnn against the OpenCV that cv2 uses."
            ) from None
        raise PluginError(
            f"The cv2 in {Path(cv2.__file__).parent} has OpenCV linked in statically, as PyPI's wheels do, so no "
            "plugin can reach it. Use your distribution's python3-opencv, or an OpenCV built with shared libraries."
        ) from None
    return ctypes.CDLL(str(_FOLDER / build["library"]))


def _call(name: str, *arguments: str) -> str:
    function = getattr(_library(), "ocl4dnn_" + name)
    function.restype = ctypes.c_char_p
    answer = os.fsdecode(function(*map(os.fsencode, arguments)))
    if answer.startswith("!"):
        raise PluginError(answer[1:])
    return answer[1:]


def enable() -> None:
    """Makes the nets that are loaded from now on use the plugin. Safe to call twice."""
    import cv2

    _call("register")
    before = _call("layers_created")
    if hasattr(cv2.dnn, "readNetFromCaffe"):
        cv2.dnn.readNetFromCaffe(_CAFFE_PROBE).getLayer(1)
    else:
        probe = cv2.dnn.Net()
        probe.getLayer(probe.addLayer("y", "ReLU", cv2.CV_32F, {}))
    if _call("layers_created") == before:
        raise PluginError(
            "The registration did not reach this cv2: it has its own copy of OpenCV's DNN module. "
            "Use your distribution's python3-opencv, or an OpenCV built with shared libraries."
        )


def disable() -> None:
    """Nets that are loaded from now on get OpenCV's own layers."""
    _call("unregister")


def set_option(name: str, value: str | bool | os.PathLike[str]) -> None:
    """Overrides an OCL4DNN_* environment variable, from every net's next forward on."""
    _call("set_option", name, str(value) if isinstance(value, (bool, int)) else os.fspath(value))


def option(name: str) -> str:
    return _call("option", name)


def report() -> list[LayerReport]:
    """The layers of the net that this thread ran last: the plugin's, and foreign ones that alone read one of those."""
    fields = LayerReport.__dataclass_fields__
    return [LayerReport(**{name: layer[name] for name in fields}) for layer in json.loads(_call("report"))]
