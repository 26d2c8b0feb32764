"""How soon rw_motion.c notices strokes that no gate signals, and whether it takes a noisy rest for them.

Every channel of each rig is judged alone, by the limits that its design cycles give. A monitor that reads
several channels needs only one of them to notice.

Noticed  Held-out cycles, five at a time, with a simulated pause of a third of a cycle before each: the
         cycle's first sample, and white noise as large as that of its first tenth.
Rest     Simulated white noise alone, as large as that and up to as large as a whole cycle's span, for 20,000
         cycles' lengths each.
"""

import logging
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from printing import of, print_head, print_row
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.monitor import Monitor
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.cycles.snapshot import take_snapshots
from rigwatch.deploy.firmware.sources import RUNTIME
from rigwatch.deploy.runtime.sensor_limits import fit_runtime
from rigwatch.deploy.runtime.supervision import supervision_constants

RIGS = ("simulated", "actuators", "cranfield", "hydraulic")
STROKES, RESTS = 5, 20_000
DRIVER = """#include <stdio.h>
#include "rw_motion.h"
uint32_t rw_features_length(uint8_t channel) { return channel; }
bool rw_is_finite(float value) { return value - value == 0; }
int main(void) /* A NaN ends a trial. Prints how many found a stroke too many. */
{
    unsigned found = 0;
    for (rw_word sample; fread(&sample, 4, 1, stdin) == 1;) {
        if (sample.value == sample.value) {
            rw_motion_sample(0, sample, false);
        } else {
            found += rw_motion_missed;
            rw_motion_restart();
        }
    }
    printf("%u", found);
}
"""


def compiled(snapshot, recipe, folder):
    """The program for one channel; None if it learns no span."""
    runtime = fit_runtime(
        snapshot.study.runtime, [recipe.feature], snapshot.recipes, snapshot.design, snapshot.sample_counts
    )
    monitor = Monitor.model_construct(recipe=(recipe,), runtime=runtime)
    constants = supervision_constants([monitor], {recipe.channel: recipe.rate or 0}, None, {})
    if "RW_MISSED_CYCLES" not in constants:
        return None
    constants |= {"RW_CHANNELS": 1, "RW_INTEGERS": 0}
    (folder / "rw_config.h").write_text("".join(f"#define {k} {v}\n" for k, v in constants.items()), "utf-8")
    (folder / "main.c").write_text(DRIVER, "utf-8")
    sources = ["main.c", RUNTIME / "rw_motion.c"]
    subprocess.run(["gcc", "-O2", "-I.", f"-I{RUNTIME}", *sources, "-o", "motion"], cwd=folder, check=True)
    return folder / "motion"


def trials_found(program, trials):
    samples = np.concatenate([np.append(trial, np.nan) for trial in trials]).astype(np.float32)
    return int(subprocess.check_output([program], input=samples.tobytes()))


def judge_channel(program, cycles, rng):
    """The share of trials in which the strokes were noticed, and the rests that were taken for strokes."""
    length = int(np.median([len(cycle) for cycle in cycles]))
    noise = np.median([np.diff(cycle[: max(length // 10, 3)]).std() for cycle in cycles]) / np.sqrt(2)
    paused = [np.append(cycle[0] + rng.normal(0, noise, length // 3), cycle) for cycle in cycles]
    trials = [np.concatenate(paused[at : at + STROKES]) for at in range(0, len(paused) - STROKES, STROKES)]
    span = np.median([np.ptp(cycle) for cycle in cycles])
    rests = min(RESTS, 5_000_000 // length)
    quiet = (rng.normal(0, size, rests * length) for size in (noise, span / 10, span))
    return trials_found(program, trials) / len(trials), trials_found(program, quiet), rests


def main():
    options = parser_with_data(__doc__).parse_args()
    logging.disable(logging.WARNING)
    print_head("Rig", "Channels that always noticed", "Noise taken for strokes")
    for name in RIGS:
        with tempfile.TemporaryDirectory() as scratch:
            folder, rng, found = Path(scratch), np.random.default_rng(0), {}
            workflow.dataset(
                name, folder / "rig", source=None if name == "simulated" else options.data / name
            )
            snapshot = take_snapshots(folder / "rig" / "study.toml")[0]
            recipes = {recipe.channel: recipe for recipe in snapshot.recipes.values()}
            cycles = list(iter_samples(snapshot, snapshot.held_out, list(recipes)))
            for channel, recipe in recipes.items():
                program = compiled(snapshot, recipe, folder)
                own = [cycle[channel] for cycle in cycles]
                found[channel] = judge_channel(program, own, rng) if program else (0, 0, 0)
        shares, faults, rests = np.array(list(found.values())).T
        print_row(name, of(shares == 1), f"{faults.sum():.0f} of {3 * rests.sum():,.0f}")


if __name__ == "__main__":
    main()
