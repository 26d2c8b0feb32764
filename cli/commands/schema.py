import json

from ... import workflow
from .. import output
from ..options import JsonOption


def command(_as_json: JsonOption = False) -> None:
    """Print the JSON Schema of the study file, which editors use to complete and check it.

    \b
    Examples:
      rigwatch schema > study.schema.json
    """
    output.say(json.dumps(workflow.schema(), indent=1))
