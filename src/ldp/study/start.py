"""Runs a rule's script: `python -m ldp.study.start SCRIPT THREADS OUTPUT...`.

Most jobs are shorter than their imports, and a third of that time would go to collecting objects that never die.
"""

import atexit
import gc
import runpy
import sys

from ldp.locations import BUNDLE

gc.set_threshold(200_000)
atexit.register(gc.freeze)
runpy.run_path(str(BUNDLE / "scripts" / f"{sys.argv.pop(1)}.py"), run_name="__main__")
