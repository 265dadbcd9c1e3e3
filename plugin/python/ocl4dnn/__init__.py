"""OpenCL kernels for cv2.dnn. Call enable() before loading a model."""

from __future__ import annotations

import ctypes
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Union

from . import _host
from ._native import PluginError, calling_back
from ._report import LayerReport, Report

if TYPE_CHECKING:
    import cv2

    NetOrModel = Union[cv2.dnn.Net, cv2.dnn.Model]

__all__ = [
    "LayerReport",
    "PluginError",
    "Report",
    "TuningSummary",
    "describe_graph",
    "describe_system",
    "disable",
    "enable",
    "option",
    "profile",
    "read_net",
    "report",
    "set_option",
    "tune",
]


@dataclass(frozen=True)
class TuningSummary:
    """What tune() has done."""

    problems: int
    dropped: int
    """Candidates that failed or gave wrong values."""
    complete: bool
    """False when the time ran out first."""
    file: Path


def enable() -> None:
    """Makes the nets that are loaded from now on use the plugin. Safe to call twice."""
    host = _host.current()
    host.enable()
    # Starting a driver takes long, and must not come before a fork. So this asks only if there seems to be none.
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    if not any(vendors.glob("*.icd")) and (reason := host.library.call("why_opencl_is_missing")):
        warnings.warn(f"ocl4dnn: {reason}", RuntimeWarning, stacklevel=2)


def disable() -> None:
    """Nets that are loaded from now on are OpenCV's own. Those that have run keep working. Safe to call twice."""
    _host.current().disable()


def read_net(model: str | os.PathLike[str], config: str | os.PathLike[str] = "", framework: str = "") -> cv2.dnn.Net:
    """cv2.dnn.readNet(), but what OpenCV's ONNX importer loses is restored or refused, with any cv2."""
    import cv2

    nets: list[cv2.dnn.Net] = []
    with calling_back(lambda _: nets.append(cv2.dnn.readNet(os.fspath(model), os.fspath(config), framework))) as load:
        _host.current().library.call("read_net", os.fspath(model), framework, load)
    return nets[0]


def set_option(name: str, value: str | bool | os.PathLike[str], net: NetOrModel | None = None) -> None:
    """Overrides an OCL4DNN_* environment variable from the next forward on, for all nets or for one."""
    _host.current().call_on(net, "set_option", name, str(value) if isinstance(value, int) else os.fspath(value))


def option(name: str, net: NetOrModel | None = None) -> str:
    """The value that holds for all nets, or for one."""
    return _host.current().call_on(net, "option", name)


def report(net: NetOrModel | None = None) -> Report:
    """Where each layer ran in the net's last forward.

    Without a net, it is the one that this thread ran last, and on OpenCV 4 a foreign layer is listed only if it alone
    reads one of the plugin's.
    """
    return Report.parse(_host.current().call_on(net, "report"))


def profile(net: NetOrModel, forward: Callable[[], object] | None = None) -> Report:
    """A report with device times. `forward` must run the net on this thread; by default it is `net.forward`."""
    host = _host.current()
    host.require_net(net)
    run = forward or getattr(net, "forward", None)
    if run is None:
        raise TypeError("profile() of a model needs a function that runs it")
    with calling_back(lambda _: run()) as callback:
        return Report.parse(host.call_on(net, "profile", callback))


def describe_graph(net: NetOrModel) -> str:
    """What the last forward was compiled to, one node to a line. The text is for reading, and may change."""
    host = _host.current()
    host.require_net(net)
    return host.call_on(net, "describe_graph")


def tune(net: NetOrModel, seconds: float = 60, progress: Callable[[float], object] | None = None) -> TuningSummary:
    """Times the candidate kernels for the shapes that the net last ran with, and stores the fastest for this device.

    No new candidate starts after `seconds`. `progress` receives a share from 0 to 1, in the place of the progress bar.
    """
    if progress is None:
        from tqdm.auto import tqdm

        with tqdm(total=100, desc="Tuning", bar_format="{l_bar}{bar}| {elapsed}") as bar:
            return tune(net, seconds, lambda share: bar.update(int(100 * share) - bar.n))
    host = _host.current()
    host.require_net(net)
    with calling_back(progress) as callback:
        problems, dropped, complete, file = host.call_on(net, "tune", ctypes.c_double(seconds), callback).split(" ", 3)
    return TuningSummary(int(problems), int(dropped), complete == "1", Path(file))


def describe_system() -> str:
    """The OpenCL devices, the one that OpenCV picks, the features in use, and a cure for each problem found."""
    return _host.current().library.call("describe_system")


_host.note_python_layers()
