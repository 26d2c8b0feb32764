"""Studies and data as Python gives them: a file or a dict, and a DataFrame in place of the study's files."""

import contextlib
import numbers
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from ..core.errors import InputError
from ..core.workspace.files import AnyPath, bytes_sha256, write_file
from ..data.readers.frames import FRAME, store_frame
from ..data.study.study import Study, load_study, study_from
from ..data.values.patterns import literal, path_text, relative_name

if TYPE_CHECKING:
    import pandas as pd

STUDY = Path("the study")
"""What messages call a dict. As a path it lies in the current folder, and so its paths start there."""
FRAMES, STUDIES = "frames", "studies"
"""The folders of a workspace that keep what it was given."""
GivenStudy = AnyPath | Mapping[str, Any]


def read_study(study: GivenStudy, frame: Path | None = None) -> tuple[Study, Path]:
    """The study, and the path to which its own are relative. A stored `frame` stands for its files."""
    if not isinstance(study, str | os.PathLike | Mapping):
        raise InputError(
            f"The study is a {type(study).__name__}. Give a path or a dict; a DataFrame goes in data."
        )
    path = STUDY if isinstance(study, Mapping) else Path(study)
    table = literal(relative_name(frame, path.parent)) if frame else None
    return study_from(_plain(study, ""), path, table) if isinstance(study, Mapping) else load_study(
        path, table
    ), path


@contextlib.contextmanager
def opened(study: GivenStudy, data: "pd.DataFrame | None") -> Iterator[tuple[Study, Path]]:
    """As `read_study`, for a step that keeps nothing."""
    with tempfile.TemporaryDirectory(prefix="rigwatch-", ignore_cleanup_errors=True) as scratch:
        frame = None if data is None else store_frame(data, Path(scratch))
        plan, path = read_study(study, frame)
        try:
            yield plan, path
        except InputError as error:
            if frame is None:
                raise
            raise InputError(str(error).replace(str(path.parent / plan.data.files[0]), str(FRAME))) from error


def kept(study: GivenStudy, data: "pd.DataFrame | None", workspace: Path) -> tuple[Path, Path | None]:
    """The study's file, and the DataFrame's. What is no file yet becomes one in the `workspace`.

    Their names follow from their content, so they replace nothing that a user wrote or a monitor rests on.
    """
    frame = None if data is None else store_frame(data, workspace / FRAMES)
    plan, path = read_study(study, frame)
    if not isinstance(study, Mapping):
        return path, frame
    folder = workspace / STUDIES
    text = "# A study that was given in Python.\n" + tomli_w.dumps(_moved(_plain(study, ""), plan, folder))
    if (
        not (file := folder / f"{bytes_sha256(text.encode())[:16]}.toml").is_file()
        or file.read_bytes() != text.encode()
    ):
        write_file(file, text)
    return file, frame


def _plain(value: object, key: str) -> Any:
    """As TOML would give it. A key whose value is None is left out."""
    if isinstance(value, Mapping):
        items = ((name, item) for name, item in value.items() if item is not None)
        return {str(name): _plain(item, f"{key}.{name}".lstrip(".")) for name, item in items}
    if isinstance(value, os.PathLike | str):
        return path_text(str(value) if isinstance(value, str) else Path(value).as_posix())
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, list | tuple | range) or np.ndim(np.asarray(value, object)):
        return [_plain(item, key) for item in np.asarray(value, object).tolist()]
    raise InputError(
        f"{STUDY}: {key}: a study cannot hold a {type(value).__name__}. Give text, numbers or lists."
    )


def _moved(document: dict[str, Any], plan: Study, folder: Path) -> dict[str, Any]:
    """The `document` of this `plan`, with its paths leading from `folder`, not from the current one."""
    here = Path(relative_name(Path.cwd() / "x", folder)).parent.as_posix()

    def moved(name: str, start: str = literal(here)) -> str:
        return name if Path(name.replace("\\", "/")).anchor else f"{start}/{name}"

    data = document.get("data", {})
    if "files" in data:
        data["files"] = [moved(name) for name in np.ravel(data["files"]).tolist()]
    if plan.data.from_monitors:
        data["from_monitors"] = [moved(name, path_text(here)) for name in plan.data.from_monitors]
    if plan.data.side:
        data["side"] = (data["side"] if isinstance(data["side"], dict) else {}) | {
            "file": moved(plan.data.side.file)
        }
    if plan.prices:
        document["prices"]["file"] = moved(plan.prices.file)
    located = plan.device.located(Path.cwd())
    for key in ("board", "wiring"):
        if (name := getattr(plan.device, key)) != getattr(located, key):  # a board's name is no path
            document["device"][key] = moved(name, path_text(here))
    return document
