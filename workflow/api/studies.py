"""From files to a study, and what a study reads: `dataset`, `init`, `check`, `features` and `schema`."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError, closest
from ...core.workspace.files import AnyPath

if TYPE_CHECKING:
    import pandas as pd

    from ..inspecting import CheckResult, FeaturesResult
    from ..results import DatasetResult, Draft

SIMULATED = "simulated"


def dataset(
    name: str, out: AnyPath, *, source: AnyPath | None = None, seed: int | None = None
) -> "DatasetResult":
    """Write a data set and its study to the folder `out`.

    Args:
        name (NAME): actuators, blood, cmapss, cranfield, gearbox, german, hepatitis, hydraulic, pima,
            skab or simulated.
        out (DIR): The folder for the data and its study.
        source (PATH): A folder, archive or URL; default: the publisher.
        seed: For the simulated rig; default: 0.
    """
    from ...data.public import public_sets, unpack
    from ...data.simulation import simulated_files
    from ..results import DatasetResult

    folder, sets = Path(out), public_sets()
    if name != SIMULATED and name not in sets:
        raise InputError(f'There is no data set "{name}". {closest(name, [*sets, SIMULATED])}')
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Give a folder to --out.")
    if name == SIMULATED:
        if source is not None or not 0 <= (seed or 0) < 2**32:
            raise InputError("simulated: takes no --from, and a --seed from 0 to 4294967295. Correct that.")
        studies = _write_studies(folder, simulated_files(seed or 0))
        return DatasetResult(
            name=name, credit="Simulated; no real rig was measured", licence=None, studies=studies
        )
    if seed is not None:
        raise InputError(
            f"{name}: --seed is for the simulated rig. Set validation.seed in the study instead."
        )
    public = sets[name]
    layout = unpack(public, None if source is None else fspath(source), folder)
    studies = _write_studies(folder, public.study_texts(layout))
    return DatasetResult(name=name, credit=public.credit, licence=public.licence, studies=studies)


def _write_studies(out: Path, texts: Mapping[str, str]) -> tuple[str, ...]:
    from ...core.workspace.outputs import write_outputs

    files = {out / name: text for name, text in texts.items()}
    studies = [path for path in files if path.suffix == ".toml"]
    write_outputs(out, files, to_edit=studies)
    return tuple(map(str, studies))


def init(
    path: "AnyPath | pd.DataFrame",
    *,
    out: AnyPath | None = None,
    label: str | None = None,
    healthy: Sequence[str] | None = None,
    prices: AnyPath | None = None,
    sheet: AnyPath | None = None,
) -> "Draft":
    """Draft a commented study of a table or a folder of recordings. It never invents a price.

    The label, its healthy values and the price list are guessed unless they are given. A DataFrame in
    place of the `path` is stored beside the study.

    Args:
        path (PATH): A table, or a folder of recordings.
        out (STUDY): The file to write; default: study.toml by the data.
        label (COL): The column with the label.
        healthy (V,V): Its healthy values.
        prices (TABLE): A price list.
        sheet (FILE): The run sheet; default: one in or beside the folder.
    """
    from ...data.drafting.run_sheet import read_sheet
    from ...data.readers.frames import store_frame
    from ..drafting import draft_study
    from ..given_studies import FRAMES

    source = Path(path) if isinstance(path, str | PathLike) else Path()
    study = Path(out) if out else (source if source.is_dir() else source.parent) / "study.toml"
    study = study / "study.toml" if study.is_dir() else study
    if study.exists():
        raise InputError(f"{study}: exists already. Delete it, or name another file with --out.")
    if prices and not Path(prices).is_file():
        raise InputError(f"{prices}: no such file. Correct --prices.")
    if not isinstance(path, str | PathLike):
        source = store_frame(path, study.parent / FRAMES)
    listed = Path(prices) if prices else None
    return draft_study(source, study, label, healthy, listed, read_sheet(Path(sheet)) if sheet else None)


def check(study: AnyPath | Mapping[str, Any], *, data: "pd.DataFrame | None" = None) -> "CheckResult":
    """Read all that a study names and say what is there. The study may still lack prices.

    Args:
        study (STUDY): The study file.
        data: A DataFrame to read in place of the study's `data.files`.
    """
    from ..given_studies import opened
    from ..inspecting import check_study

    with opened(study, data) as (plan, path):
        return check_study(plan, path)


def features(
    study: AnyPath | Mapping[str, Any], out: AnyPath | None = None, *, data: "pd.DataFrame | None" = None
) -> "FeaturesResult":
    """Make a table with a row per cycle: its origin, run, fold, day, fields and features.

    With or without a file to write it to, the result's `to_frame()` gives it.

    Args:
        study (STUDY): The study file.
        out (FILE): The CSV file to write.
        data: A DataFrame to read in place of the study's `data.files`.
    """
    from ..given_studies import opened
    from ..inspecting import feature_table

    with opened(study, data) as (plan, path):
        return feature_table(plan, path, None if out is None else Path(out), from_frame=data is not None)


def schema() -> dict[str, Any]:
    """The JSON Schema of the study file, for editors and other tools."""
    from ...data.study.study import study_schema

    return study_schema()
