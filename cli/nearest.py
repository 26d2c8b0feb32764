"""That no design meets the requirement is a result, so it goes to stdout."""

import json

from ..core.errors import NoDesignError
from ..core.text import amount
from . import output


def show_nearest(error: NoDesignError, as_json: bool) -> None:
    if as_json:
        output.say(json.dumps({"verdict": "FAIL", "reason": str(error), "nearest": error.nearest}, indent=1))
        return
    output.say(f"FAIL: {error}")
    if error.nearest:
        output.say("Nearest designs:")
        rows = [
            (
                amount(one["cost"], one["cost_unit"]),
                "+".join(one["sensors"]),
                f"{one['tpr']:.3f}",
                f"{one['fpr']:.3f}",
                one["why"],
            )
            for one in error.nearest
        ]
        output.table(["cost", "sensors", "TPR", "FPR", ""], rows, right=[0, 2, 3])
