from typing import TYPE_CHECKING

from ... import workflow
from .. import judgement, output
from ..options import DataOption, JsonOption, OneSidedOption, StrictOption, WorkspaceArgument

if TYPE_CHECKING:
    from ...workflow.evaluating import Evaluation, FaultEvaluations


def command(
    workspace: WorkspaceArgument,
    data: DataOption = None,
    one_sided: OneSidedOption = False,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> int:
    """Check TPR and FPR against the prediction bands, without a device.

    \b
    Examples:
      rigwatch evaluate work
      rigwatch evaluate work --data new_runs.csv --strict
    """
    result = workflow.evaluate(workspace, data=data, one_sided=one_sided, strict=strict)
    output.show(result, as_json, describe)
    if not as_json and result.verdict == "INCONCLUSIVE":
        output.next_command("plan", workspace)
    return result.exit_status


def describe(result: "Evaluation | FaultEvaluations") -> None:
    from ...workflow.evaluating import Evaluation

    if isinstance(result, Evaluation):
        judgement.describe(result)
        output.say(f"{result.line()}; on the host, no device")
        return
    for name, evaluation in result.faults.items():
        output.say(f"Fault {name}")
        describe(evaluation)
        output.say()
    output.say(f"{result.verdict}: the worst verdict of the {len(result.faults)} faults")
