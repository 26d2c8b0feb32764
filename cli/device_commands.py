"""The terminal's part of `export`, `build`, `flash`, `emulate` and `doctor`."""

import contextlib
import json
from functools import partial
from typing import TYPE_CHECKING

from .. import workflow
from ..core.text import command_line
from ..core.workspace.layout import Layout
from . import judgement, output
from .command import REPEATED, VERBATIM, JsonOption, command
from .fleet import describe_fleet
from .signals import termination_as_interrupt

if TYPE_CHECKING:
    from ..deploy.firmware.build_record import BuildRecord
    from ..deploy.flashing.doctor import AttachedPort, Diagnosis, Tool
    from ..deploy.flashing.writing import FlashResult
    from ..deploy.wiring.effect import WiringEffect
    from ..hil_tests.emulators import Emulator
    from ..workflow.fleet import Fleet
    from ..workflow.results import Export


@command(workflow.export, channels=REPEATED)
def export(call: "partial[Export]", as_json: JsonOption = False) -> None:
    """Write the monitor as C, ONNX or a library, equal to the host bit for bit.

    \b
    Examples:
      rigwatch export work --format c --prefix pump --optimize size
      rigwatch export work --format onnx
      rigwatch export work --format arduino
      rigwatch export work --format cmake --capture --channel PG1:500
    """
    workspace, format, baud = call.keywords["workspace"], call.keywords["format"], call.keywords["baud"]
    output.show(call(), as_json, _describe_export)
    if as_json:
        return
    if call.keywords["capture"]:
        output.say("Build the library into your own firmware and flash that; then record from its port.")
        rate = () if baud is None else ("--baud", baud)
        output.next_command("record", "--port", "PORT", *rate, "--out", "rig", "--label", "healthy")
    elif format in ("arduino", "cmake"):
        if call.keywords["unfamiliar"] is None:
            output.say("A library flags unfamiliar cycles only with --unfamiliar, or device.unfamiliar.")
        output.say("Build the library into your own firmware and flash that; then test it on its port.")
        output.next_command("hil", workspace, "--port", "PORT")
    else:
        output.next_command("hil", workspace, *(("--board", "onnx") if format == "onnx" else ()))


def _describe_export(result: "Export") -> None:
    for model in result.models:
        fault = f" ({model.fault})" if model.fault else ""
        output.say(f"Monitor {model.id}{fault} reads, in this order: {', '.join(model.features)}")
    for name in result.files:
        output.say(f"Wrote {result.folder / name}")


@command(workflow.build, board=VERBATIM, channels=REPEATED)
def build(call: "partial[BuildRecord]", as_json: JsonOption = False) -> None:
    """Compile the firmware for a board, and report its flash, RAM, stack and processor load.

    \b
    Examples:
      rigwatch build work
      rigwatch build work --wiring wiring.toml
      rigwatch build work --board uno --source sensors.c
      rigwatch build work --board stm32f405 --toolchain gcc --optimize size
      rigwatch build work --board stm32f405 --modbus --modbus-address 17
      rigwatch build work --capture --channel PG1:500 --channel Angle:100
    """
    record, workspace = call(), call.keywords["workspace"]
    board = ("--board", call.keywords["board"]) if call.keywords["board"] else ()
    output.show(record, as_json, _describe_build)
    if not as_json:
        folder = Layout(workspace).firmware_dir(record.folder_name)
        output.say(f"Wrote {', '.join(record.files)} in {folder}")
        if call.keywords["capture"]:
            output.next_command("flash" if record.memory else "emulate", workspace, *board, "--capture")
        else:
            output.next_command("hil", workspace, *board)


def _describe_build(record: "BuildRecord") -> None:
    kind = "Capture image" if record.channels else "Monitor"
    output.say(
        f"{kind} {', '.join(record.ids)} for {record.board}"
        + (f", by {record.compiler}" if record.compiler else "")
    )
    if memory := record.memory:
        ram = memory.ram + (memory.stack or 0)
        stack = "a stack of unknown size" if memory.stack is None else f"at most {memory.stack:,} B of stack"
        output.say(
            f"  flash {memory.flash:>7,} B of {memory.flash_size:,} ({memory.flash / memory.flash_size:.1%})"
        )
        output.say(
            f"  RAM   {ram:>7,} B of {memory.ram_size:,} ({ram / memory.ram_size:.1%}): "
            f"{memory.ram:,} B of variables and {stack}"
        )
    if load := record.processor_load:
        rest = "" if load.reads_inputs else ", before any input is read"
        output.say(
            f"  load  {load.share:>9.1%} of the processor at {load.samples:,.7g} samples a second{rest}"
        )
    if record.wiring_effect:
        _describe_effect(record.wiring_effect)
    if record.sensors and not record.channels and not record.storage:
        output.say("  It stores nothing, so a power cut forgets a latched alarm.")
    if record.unfamiliar:
        output.say("  It flags unfamiliar cycles.")
    elif record.flag_ids and record.unfamiliar_asked is None:
        output.say("  It does not flag unfamiliar cycles, for want of room or time. --unfamiliar insists.")
    if record.sensors and record.inputs:
        from ..deploy.firmware.taping import Taping

        for line in (record.taping or Taping()).lines():
            output.say(f"  {line}")
    if record.modbus:
        output.say(f"  {record.modbus.describe()}")
    if record.inputs:
        output.say(f"  Channels: {', '.join(f'{n} is {name}' for n, name in enumerate(record.inputs))}")
    if record.toolchain and not record.sensors:
        instead = "streams a test pattern" if record.channels else "takes its input from the serial port"
        output.say(f"  It reads no sensors and {instead}. Add yours with --wiring or --source.")


def _describe_effect(effect: "WiringEffect") -> None:
    for one in effect.channels:
        recorded = f"steps of {one.recorded_step:.3g}" if one.recorded_step else "no steps"
        beyond = f" {one.beyond:.1%} of cycles go beyond that range." if one.beyond else ""
        output.say(
            f"  {one.channel} reads {one.low:.4g} to {one.high:.4g} in steps of {one.step:.3g}; the "
            f"recordings have {recorded}.{beyond}"
        )
    for own in effect.detectors:
        changes = f"FPR by {own.converted.fpr - own.recorded.fpr:+.3f}"
        if own.converted.tpr is not None and own.recorded.tpr is not None:
            changes = f"TPR by {own.converted.tpr - own.recorded.tpr:+.3f}, and {changes}"
        output.say(
            f"  {f'For {own.fault}, that' if own.fault else 'That'} changes {own.changed:,} of "
            f"{own.cycles:,} answers on the design's cycles: {changes}."
        )
        if rates := own.expected:
            tpr = "" if rates.tpr is None else f"TPR {rates.tpr:.3f} and "
            output.say(f"  With this board's errors, expect {tpr}FPR {rates.fpr:.3f}.")


@command(workflow.flash, board=VERBATIM)
def flash(call: "partial[FlashResult | Fleet[FlashResult]]", as_json: JsonOption = False) -> int:
    """Write the built image to a board, then confirm the hash that the board gives of it.

    \b
    Examples:
      rigwatch flash work --board microbit
      rigwatch flash work --rig fleet.toml
      rigwatch flash work --board uno --port COM3 --unit press1 --modbus-address 17
      rigwatch flash work --board stm32f405 --gdb localhost:3333 --port /dev/ttyUSB0
      rigwatch flash work --board pico --port /dev/ttyUSB0
      rigwatch flash work --board stm32f405 --command "st-flash write {bin} 0x8000000" --dry-run

    Exit status: 0 confirmed, 1 the board runs something else, 3 not written or no answer, 4 written, but no
    port was known to confirm it on. With --rig it is the worst of the devices'.
    """
    from ..workflow.fleet import Fleet

    result = call()
    if isinstance(result, Fleet):
        output.show(result, as_json, _describe_flashed_fleet)
        return result.exit_status
    output.show(result, as_json, _describe_flash)
    if result.confirmed and not as_json and not call.keywords["capture"]:
        output.next_command("hil", call.keywords["workspace"], "--port", result.port)
    return result.exit_status


def _describe_flash(result: "FlashResult") -> None:
    ids = ", ".join(result.ids)
    judgement.repeat_advice(result.advice)
    if not result.written:
        output.say(f"Would run{f', in {result.folder}' if result.folder else ''}:")
        output.say(f"  {command_line(*result.command)}")
        output.say(f"Would then expect {ids} on {result.port or 'the port that you give with --port'}.")
    elif result.confirmed:
        output.say(f"Flashed {ids} to {result.board}; the device on {result.port} confirms it.")
        if facts := _facts_of(result):
            output.say(f"Unit {result.unit or 'without a name'}: {'; '.join(facts)}.")
        elif result.unit:
            output.say(f"It is unit {result.unit}.")
    else:
        output.say(f"Wrote {ids} to {result.board}, NOT CONFIRMED: no serial port was found. Give --port.")


def _describe_flashed_fleet(fleet: "Fleet[FlashResult]") -> None:
    judgement.repeat_advice(next((one.advice for one in fleet.results.values()), None))
    describe_fleet(fleet, _flash_line)


def _flash_line(result: "FlashResult") -> tuple[str, str]:
    if not result.confirmed:
        return "dry run", f"would run {command_line(*result.command)}"
    facts = [", ".join(result.ids) + (" (emulated)" if result.tool == "emulated" else ""), *_facts_of(result)]
    facts += [f"put back {' and '.join(result.restored)}"] * bool(result.restored)
    facts += ["its image stores no name"] * (result.unit is None and result.advice is not None)
    if result.current:
        facts.append("not written again")
    changed = "updated" if result.renamed or result.restored else "current"
    return "flashed" if result.written else changed, " ".join([f"{'; '.join(facts)}.", *result.warnings])


def _facts_of(result: "FlashResult") -> list[str]:
    facts = [f"Modbus address {result.modbus_address}"] * bool(result.modbus_address)
    if result.replaced_earlier_monitor:
        facts.append(f"replaces {', '.join(result.replaced)}, an earlier monitor of this workspace")
    return facts


@command(workflow.emulate, board=VERBATIM)
def emulate(
    call: "partial[contextlib.AbstractContextManager[Emulator]]", as_json: JsonOption = False
) -> None:
    """Run the built image until Ctrl-C. The first line printed is its pyserial port.

    If the board has a second UART for a bus, the second line is that one's port.

    \b
    Examples:
      rigwatch emulate work
      rigwatch emulate work --board microbit --emulator qemu
    """
    with termination_as_interrupt(), call() as device:
        ports = {"port": device.port, "bus_port": device.bus_port}
        lines = "\n".join(filter(None, ports.values()))
        output.say(json.dumps({**ports, "emulator": device.name}) if as_json else lines)
        output.complain(
            f"Emulated by {device.name}. Give this port to --port in another terminal; Ctrl-C stops it."
        )
        with contextlib.suppress(KeyboardInterrupt):
            device.wait()


@command(workflow.doctor)
def doctor(call: "partial[Diagnosis]", as_json: JsonOption = False) -> None:
    """List the compilers, emulators, flashing tools, serial ports and debug probes that are found.

    \b
    Examples:
      rigwatch doctor
      rigwatch doctor --json
    """
    output.show(call(), as_json, _describe_diagnosis)


def _describe_diagnosis(diagnosis: "Diagnosis") -> None:
    output.table(["Tool", "Version", "Used to"], map(_tool_row, diagnosis.tools))
    for tool in diagnosis.tools:
        if tool.remedy:
            output.say(f"To get {tool.name}: {tool.remedy}")
    output.say()
    if diagnosis.ports:
        output.table(["Serial port", "USB id", "Board", "Description"], map(_port_row, diagnosis.ports))
    else:
        output.say("Serial ports: none")
    if diagnosis.drives:
        output.table(["Drive", "Board"], diagnosis.drives.items())
    if diagnosis.probes:
        output.table(
            ["Debug probe", "Description"], [(p.serial_number, p.description) for p in diagnosis.probes]
        )
    elif diagnosis.probes is None:
        output.say("Debug probes: unknown, as that takes a working pyOCD (pip install pyocd)")
    else:
        output.say("Debug probes: none")
    output.say(f"Boards and examples: {diagnosis.templates}")


def _tool_row(tool: "Tool") -> list[str]:
    action = tool.uses[0].split()[0]
    boards = ", ".join(use.split()[1] for use in tool.uses)
    return [tool.name, (tool.version or "found") if tool.found else "missing", f"{action} {boards}"]


def _port_row(port: "AttachedPort") -> list[str]:
    denied = "" if port.accessible else " (no permission: join its group, often dialout)"
    return [port.name, port.usb_id or "", port.board or "", port.description + denied]
