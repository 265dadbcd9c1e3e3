"""The wheel's `ocl4dnn` command, which is the native one."""

from __future__ import annotations

import ctypes
import importlib
import os
import signal
import sys

from . import _host

# OpenCV 5 has no importer for these.
_OPENCV4_FILES = (".caffemodel", ".prototxt", ".weights", ".cfg", ".pb", ".pbtxt", ".t7", ".net")


def main() -> int:
    if any(word.endswith(_OPENCV4_FILES) for word in sys.argv[1:]):
        version = "4"
    else:
        version = importlib.import_module("cv2").__version__ if _host.has_cv2() else "5"
    # Python's handlers would wait for the command to end.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    words = (ctypes.c_char_p * (len(sys.argv) + 1))(*map(os.fsencode, sys.argv))
    return int(ctypes.CDLL(str(_host.module_for(version))).ocl4dnn_main(len(sys.argv), words))
