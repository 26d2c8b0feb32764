"""Validated, immutable records, and those that are stored as versioned JSON."""

import json
from pathlib import Path
from typing import Any, Final, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import InputError
from .files import write_file
from .migration import migrate

FORMAT: Final = 2
_RESTORE = "Restore it, or run the command that wrote it again."


class Record(BaseModel):
    """Frozen; unknown keys and non-finite numbers are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


Settings = TypeVar("Settings", bound=Record)


def first_problem(error: ValidationError) -> str:
    """The first fault that pydantic found, as `dotted.key: what is wrong`."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {message}" if place else message


def overridden(settings: Settings, **options: object) -> Settings:
    """The settings with every option that was given, checked as a study's own would be."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return settings.model_validate(settings.model_dump() | given)
    except ValidationError as error:
        raise InputError(f"options: {first_problem(error)}. Correct the option.") from error


class Stored(Record):
    """A record that users keep. Any change but a new optional field needs a step in `migration.py`."""

    format: Literal[2] = FORMAT

    @classmethod
    def parse(cls, text: str | bytes, origin: object) -> Self:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{origin}: not valid JSON ({error}). {_RESTORE}") from error
        written = document.get("format") if isinstance(document, dict) else None
        if type(written) is not int or written < 1:
            raise InputError(f"{origin}: format: missing, so rigwatch did not write this file. {_RESTORE}")
        if written > FORMAT:
            raise InputError(
                f"{origin}: format: {written} is newer than this release reads ({FORMAT}). Upgrade rigwatch."
            )
        try:
            document = document if written == FORMAT else migrate(document)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{origin}: is damaged or was edited ({error!r}). {_RESTORE}") from error
        return cls._of_document(document, origin)

    @classmethod
    def _of_document(cls, document: dict[str, Any], origin: object) -> Self:
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InputError(f"{origin}: {first_problem(error)}. {_RESTORE}") from error

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_bytes(), path)
        except OSError as error:
            raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error

    def save(self, path: Path) -> None:
        write_file(path, self.to_json())
