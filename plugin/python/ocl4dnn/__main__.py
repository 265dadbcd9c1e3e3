"""Runs a script with the plugin enabled: python -m ocl4dnn SCRIPT [ARGUMENTS...]"""

import runpy
import sys
from pathlib import Path

from . import PluginError, enable


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).exists():
        missing = f"cannot find {sys.argv[1]}\n" if len(sys.argv) > 1 and not sys.argv[1].startswith("-") else ""
        print(f"{missing}usage: python -m ocl4dnn SCRIPT [ARGUMENTS...]", file=sys.stderr)
        sys.exit(2)
    try:
        enable()
    except PluginError as error:
        sys.exit(f"ocl4dnn: {error}")
    del sys.argv[0]
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


main()
