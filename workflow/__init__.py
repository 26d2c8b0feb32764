"""One function per command. Each takes the command's arguments and returns what it prints as JSON.

In a function's `Args:`, the brackets show how the command line writes a value. For `A,B`, or where a flag is
repeated, give a list; for `LOW:HIGH` a pair; and for `NAME=X` a mapping.
"""

from .api.designs import choose, compare, evaluate, predict, select
from .api.devices import build, doctor, emulate, export, flash
from .api.plans import plan
from .api.recording import record
from .api.service import commission, watch
from .api.studies import check, dataset, features, init, schema
from .api.trials import baseline, hil
from .api.whole import demo, report, run

__all__ = [
    "baseline", "build", "check", "choose", "commission", "compare", "dataset", "demo", "doctor", "emulate",
    "evaluate", "export", "features", "flash", "hil", "init", "plan", "predict", "record", "report", "run",
    "schema", "select", "watch",
]  # fmt: skip
