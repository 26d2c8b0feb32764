"""The evidence verdict on each public study, as `dataset` writes it and with at most two sensors."""

import logging
import tempfile
from pathlib import Path

from printing import print_head, print_row, verdicts_of
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError

SETS = ("actuators", "cranfield", "gearbox", "hydraulic", "skab", "pima", "hepatitis")

if __name__ == "__main__":
    data = parser_with_data(__doc__).parse_args().data
    logging.disable(logging.WARNING)
    print_head("Public set", "Evidence")
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            workflow.dataset(name, folder, source=data / name)
            study = Path(folder, "frequency_bands.toml" if name == "gearbox" else "study.toml")
            workflow.select(study, work := Path(folder, "work"), max_sensors=2)
            try:
                design = workflow.choose(work)
            except NoDesignError:
                print_row(name, "no design")
                continue
        monitors = getattr(design, "faults", {"": design}).values()
        print_row(name, verdicts_of(monitor.evidence.verdict for monitor in monitors))
