"""The work of `init`: from a look at the files to a drafted study."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import InputError
from ..core.spelling import option
from ..core.workspace.files import write_file
from ..data.drafting.guess import Guess, make_guess
from ..data.drafting.run_sheet import RunSheet, find_sheet, recorded_runs
from ..data.drafting.survey import survey_sheet_runs, take_survey
from ..data.drafting.write import field_names, sensor_names, study_text
from ..data.study.catalog import MAX_SENSORS
from ..data.values.patterns import path_text
from ..deploy.capture.folder import MANIFEST, Capture
from .results import Draft


def draft_study(
    source: Path,
    study: Path,
    label: str | None = None,
    healthy: Sequence[str] | None = None,
    prices: Path | None = None,
    sheet: RunSheet | None = None,
) -> Draft:
    """Write the `study` of what `source` holds. Without a `sheet`, it takes one that names those files."""
    sheet = sheet or find_sheet(source)
    is_recorded = (source / MANIFEST).is_file() and any("@" in one.name for _, one in recorded_runs(source))
    if is_recorded and sheet is None:
        raise InputError(f"{source}: was recorded by a run sheet. Name that in {option('sheet')}.")
    if sheet and is_recorded:
        survey = survey_sheet_runs(source, study.parent, prices, sheet)
    else:
        survey = take_survey(source, study.parent, prices, sheet)
    guess = make_guess(survey, label, list(healthy) if healthy else None)
    if is_recorded:
        _add_what_is_known(guess, Capture.load(source / MANIFEST))
    if not guess.sensors:
        why = "".join(f" {name}: {why}." for name, why in [*guess.left_out.items()][:8])
        raise InputError(
            f"{source}: no column holds numbers that vary.{why} Give the recordings or a feature table."
        )
    names = field_names(guess, survey)
    giveaways = [names.get(name, name) for name in guess.giveaways]
    for name in giveaways:
        logging.getLogger(__name__).warning(
            '"%s" gives the label away. Unless it measures the fault itself, a monitor would learn '
            "the test plan from it.",
            name,
        )
    sensors = sensor_names(guess, names)
    unpriced = [name for name in sensors if not survey.has_price(name)]
    unlabelled = not (guess.label or guess.label_candidates)
    to_do = {
        "Make sure that every cycle is healthy. If not, name the label's field in the study.": unlabelled,
        "Name the label's field in the study; or delete it, and draft again with --label.": not (
            guess.label or unlabelled
        ),
        "Say which label values are healthy.": not (guess.healthy or unlabelled),
        f"Say whether these labels are healthy or faults: {', '.join(guess.doubtful)}": guess.doubtful,
        "Correct the sheet's day wherever a run was recorded on another.": guess.has_planned_days,
        "Give each sensor a price, or name a price list in [prices].": not survey.price_list,
        f"The price list lacks {', '.join(unpriced)}: give each a price or a part.": survey.price_list
        and unpriced,
        f"Merge or delete sensors until at most {MAX_SENSORS} are left.": len(guess.sensors) > MAX_SENSORS,
    }
    write_file(study, study_text(guess, survey))
    return Draft(
        study=path_text(str(study)),
        files=survey.files,
        label=guess.label and names.get(guess.label, guess.label),
        healthy=tuple(guess.healthy),
        sensors=tuple(sensors),
        left_out=guess.left_out,
        giveaways=tuple(giveaways),
        to_do=tuple(step for step, due in to_do.items() if due),
    )


def _add_what_is_known(guess: Guess, capture: Capture) -> None:
    """What the firmware said of its channels, in place of guesses."""
    sampling, fastest = guess.sampling, max(channel.rate for channel in capture.channels)
    guess.simulated |= capture.test_pattern
    sampling.assumes_seconds = False
    sampling.keys.pop("resample", None)
    sampling.keys |= {"rate": fastest, "tolerance": {"jittered": True}}
    for channel in capture.channels:
        own = sampling.by_channel.setdefault(channel.name, {})
        own |= {"rate": channel.rate} if channel.rate != fastest else {}
        own |= {"calibration": {"gain": channel.gain, "offset": channel.offset}} if channel.is_scaled else {}
