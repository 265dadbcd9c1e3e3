"""Calls into plugin/c_api.cpp. ctypes releases the GIL for each."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator
from pathlib import Path

_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_double)


class PluginError(RuntimeError):
    """The plugin cannot serve this cv2 or this net, or an option is unknown."""


class Subject(ctypes.Structure):
    _fields_ = (("value", ctypes.c_void_p), ("is_model", ctypes.c_int))


class Library:
    def __init__(self, file: Path) -> None:
        self._functions = ctypes.CDLL(str(file))

    def call(self, name: str, *arguments: object) -> str:
        function = getattr(self._functions, "ocl4dnn_" + name)
        function.restype = ctypes.c_char_p
        answer = os.fsdecode(function(*(os.fsencode(a) if isinstance(a, str) else a for a in arguments)))
        if answer.startswith("!"):
            raise PluginError(answer[1:])
        return answer[1:]


@contextlib.contextmanager
def calling_back(function: Callable[[float], object]) -> Iterator[object]:
    """Gives a C function. An exception in it ends the call that it was passed to, and is raised from there."""
    raised: list[BaseException] = []

    def guarded(argument: float) -> bool:
        try:
            function(argument)
        except BaseException as error:
            raised.append(error)
        return not raised

    try:
        yield _Callback(guarded)
    except PluginError:
        if raised:
            raise raised.pop() from None
        raise
