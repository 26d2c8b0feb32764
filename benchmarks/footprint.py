"""Flash and instructions of a tree, a forest or a distance as C: rigwatch beside m2cgen and emlearn.

Every form is compiled by arm-none-eabi-gcc -Os and linked alone, so flash includes the library
routines that it pulls in. Instructions are counted in Unicorn, as the mean over rows that the tree
was not trained on. The same image then answers cases at every threshold, and NaN, and those on
which it differs from the host are counted. Needs the `bench` extra.
"""

import argparse
import contextlib
import itertools
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from printing import print_table

from rigwatch.core.models.detector import Detector, new_detector
from rigwatch.core.models.distance import Cloud
from rigwatch.core.models.estimator import from_estimator, to_estimator, to_regressor
from rigwatch.core.models.model import Model
from rigwatch.deploy.export import c_sources
from rigwatch.hil_tests.checks.generated import generate_cases

FEATURES, DISTANCE_FEATURES = 16, 22
MOST_CASES = 300
"""About this many of a forest's generated cases are run, as counting instructions is slow."""
CPUS = {
    "m0": ["-mcpu=cortex-m0"],
    "m4f": ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
}
REFERENCE = "emlearn, class only"
FLASH, RAM, RETURN = 0x8000, 0x20000000, 0x100
STRING_H = """
void *memcpy(void *to, const void *from, unsigned size)
{
    typedef volatile int __attribute__((may_alias)) word;
    for (unsigned i = 0; i < size / 4; i++) ((word *)to)[i] = ((word *)from)[i];
    return to;
}
"""  # all that m2cgen takes from a C library, at its cheapest


class Form(NamedTuple):
    files: dict[str, str]
    entry: str
    gives_score: bool
    own: bool = False


class Figures(NamedTuple):
    cell: str
    own: bool
    wrong: int
    cases: int


def grow(leaves: str, nodes: int) -> tuple[Detector, np.ndarray]:
    """A tree grown out on just enough rows to reach `nodes`, and 500 other rows."""
    from sklearn.datasets import make_classification
    from sklearn.tree import DecisionTreeClassifier

    values, labels = make_classification(30500, FEATURES, n_informative=10, flip_y=0.02, random_state=0)
    rules = {"min_samples_leaf": 5, "min_samples_split": 10} if leaves == "laplace" else {}
    estimator, rows = DecisionTreeClassifier(max_leaf_nodes=(nodes + 1) // 2, random_state=0, **rules), 20
    while estimator.fit(values[:rows], labels[:rows]).tree_.node_count < nodes:
        rows += rows // 20
    tree = from_estimator(estimator)
    if leaves == "laplace":
        cycles = np.array(tree.cycles)
        scores = (np.round(tree.score * cycles) + 1) / (cycles + 2)
        tree = tree.model_copy(update={"score": tuple(scores.astype(np.float32).tolist())})
    above_half = float(np.nextafter(np.float32(0.5), np.float32(1)))  # what the others' argmax means
    return new_detector(Model((tree,)), [f"f{n}" for n in range(FEATURES)], above_half), values[-500:].astype(
        "f4"
    )


def emlearn_sources(detector: Detector) -> list[str]:
    """As a classifier, which gives only the class, and as a regressor, which gives the score."""
    import emlearn

    sources = []
    for convert, returns in ((to_estimator, "int32_t"), (to_regressor, "float")):
        converted = emlearn.convert(convert(detector.model, FEATURES), method="inline", dtype="float")
        # One tree needs no vote, so emlearn is not charged for counting one.
        entry = f"{returns} entry(const float *x) {{ return model_tree_0(x, {FEATURES}); }}"
        sources.append(f"{converted.save(name='model', include_proba=False)}\n{entry}\n")
    return sources


def m2cgen_source(detector: Detector) -> str:
    import m2cgen

    return m2cgen.export_to_c(to_estimator(detector.model, FEATURES)) + (
        f"float entry(const float *x) {{ double in[{FEATURES}], out[2];"
        f" for (int i = 0; i < {FEATURES}; i++) in[i] = x[i]; score(in, out); return out[1]; }}\n"
    )


def forms(detector: Detector, emlearn: ProcessPoolExecutor) -> dict[str, Form]:
    if detector.forest:
        source = emlearn.submit(emlearn_forest, detector).result()
        found = {"emlearn, with scores": Form({"model.c": source}, "entry", True)}
    else:
        by_class, by_score = emlearn.submit(emlearn_sources, detector).result()
        found = {
            REFERENCE: Form({"model.c": by_class}, "entry", False),
            "emlearn, with scores": Form({"model.c": by_score}, "entry", True),
            "m2cgen": Form({"model.c": m2cgen_source(detector), "string.h": STRING_H}, "entry", True),
        }
    for optimize in ("speed", "size"):
        found[f"`{optimize}`"] = Form(c_sources(detector, "model", optimize), "model_score", True, own=True)
    for optimize in ("speed", "size"):
        sources = c_sources(detector, "model", optimize, alarm_only=True)
        found[f"`{optimize} --alarm-only`"] = Form(sources, "model_alarm", False, own=True)
    return found


def link(form: Form, cpu: str) -> tuple[bytes, int]:
    """The flash image and the address of its entry point."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in form.files.items():
            Path(scratch, name).write_text(text, encoding="utf-8")
        gcc = ["arm-none-eabi-gcc", "-mthumb", *CPUS[cpu], "-Os", "-ffreestanding", "-ffunction-sections"]
        linking = [
            "-fdata-sections",
            f"-Wl,--gc-sections,-Ttext={FLASH:#x},-e,{form.entry}",
            "-nostdlib",
            "-I.",
        ]
        subprocess.run([*gcc, *linking, "model.c", "-lgcc", "-o", "model.elf"], cwd=scratch, check=True)
        copy = ["arm-none-eabi-objcopy", "-O", "binary", "-j", ".text", "-j", ".rodata"]
        subprocess.run([*copy, "model.elf", "model.bin"], cwd=scratch, check=True)
        entry = int.from_bytes(Path(scratch, "model.elf").read_bytes()[24:28], "little")
        return Path(scratch, "model.bin").read_bytes(), entry


def execute(image: bytes, entry: int, cpu: str, in_s0: bool, rows: np.ndarray) -> tuple[list[int], float]:
    """The 32 bits that the function returns for each row, and its mean instruction count."""
    from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_THUMB, Uc
    from unicorn import arm_const as arm

    core, steps = Uc(UC_ARCH_ARM, UC_MODE_THUMB), itertools.count()
    core.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0 if cpu == "m0" else arm.UC_CPU_ARM_CORTEX_M4)
    core.mem_map(0, 1 << 20)
    core.mem_map(RAM, 1 << 16)
    core.mem_write(FLASH, image)
    core.hook_add(UC_HOOK_CODE, lambda *_: next(steps))
    answers = []
    for row in rows:
        core.mem_write(RAM, row.tobytes())
        core.reg_write(arm.UC_ARM_REG_R0, RAM)
        core.reg_write(arm.UC_ARM_REG_SP, RAM + (1 << 16))
        core.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        core.emu_start(entry | 1, RETURN)
        answers.append(core.reg_read(arm.UC_ARM_REG_S0 if in_s0 else arm.UC_ARM_REG_R0))
    return answers, next(steps) / len(rows)


def emlearn_forest(detector: Detector) -> str:
    """The form in which emlearn keeps float32 thresholds and gives a score. Its tables hold only int16."""
    import emlearn

    width = len(detector.features)
    converted = emlearn.convert(to_regressor(detector.model, width), method="inline", dtype="float")
    entry = f"float entry(const float *x) {{ return model_predict(x, {width}); }}"
    return f"{converted.save(name='model')}\n{entry}\n"


def cranfield_forest() -> tuple[Detector, np.ndarray]:
    """The forest that `choose` gives for the current sensor with segments, and the held-out cycles."""
    from accuracy import bare_study, with_features, write

    from rigwatch import workflow
    from rigwatch.workflow.workspace import Workspace

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = with_features(bare_study("cranfield", folder, 0), "segments = 8")
        study = write(folder, f"{text}\n[model]\ntrees = 32\n")
        workflow.select(study, folder / "work", forbid=["position_error"])
        monitor = workflow.choose(folder / "work", max_fpr=0.05)
        rows = Workspace.open(folder / "work").snapshot().held_out.columns(monitor.features)
    return new_detector(monitor.model, monitor.features, monitor.threshold), rows


def count_wrong(detector: Detector, cases: np.ndarray, answers: np.ndarray, form: Form) -> int:
    """The others get slack for printing scores with six decimals, so that only wrong turns count."""
    slack = 0 if form.own else 1e-6
    if not form.gives_score:
        return int((answers != detector.alarms(cases)).sum())
    return int((~(np.abs(answers.view(np.float32) - detector.scores(cases)) <= slack)).sum())


def measured(form: Form, detector: Detector | None, rows: np.ndarray, cpu: str, unicorn) -> Figures:
    """Answers are checked against the `detector`, if the form is of one."""
    run = (execute, *(linked := link(form, cpu)), cpu, form.gives_score and cpu == "m4f")
    cell = f"{len(linked[0]):,}; {unicorn.submit(*run, rows).result()[1]:,.0f}"
    if detector is None:
        return Figures(cell, form.own, 0, 0)
    made = generate_cases(detector).values
    made = made[:: max(len(made) // MOST_CASES, 1)] if detector.forest else made
    cases = np.vstack([rows[:, : len(detector.features)], made])
    answers = np.array(unicorn.submit(*run, cases).result()[0], np.uint32)
    return Figures(cell, form.own, count_wrong(detector, cases, answers, form), len(cases))


def emlearn_distance(rows: np.ndarray) -> dict[str, str]:
    """An EllipticEnvelope as emlearn converts it, with its headers. Those of a C library go unused."""
    import emlearn
    from sklearn.covariance import EllipticEnvelope

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # it compiles where it is
        envelope = EllipticEnvelope(random_state=0).fit(rows)
        source = emlearn.convert(envelope, method="inline").save(name="model")
    entry = f"float entry(const float *x) {{ return model_predict(x, {rows.shape[1]}); }}"
    headers = {
        name: Path(emlearn.includedir, name).read_text("utf-8") for name in ("eml_distance.h", "eml_common.h")
    }
    return (
        headers
        | dict.fromkeys(("stdio.h", "stdlib.h", "eml_log.h"), "")
        | {"model.c": f"{source}\n{entry}\n"}
    )


def distance_column(
    cpu: str, emlearn: ProcessPoolExecutor, unicorn: ProcessPoolExecutor
) -> dict[str, Figures]:
    """Both are fitted to the same simulated rows, and their models differ, as their ways do."""
    rng, size = np.random.default_rng(0), DISTANCE_FEATURES
    values = (rng.normal(size=(1500, size)) @ rng.normal(size=(size, size)) + rng.normal(0, 20, size)).astype(
        "f4"
    )
    fitted, rows, names = values[:1000], values[1000:], [f"f{n}" for n in range(size)]
    own = new_detector(Model(distance=Cloud.of(fitted).distance(np.arange(size))), names, 0.625)
    entries = {
        "emlearn, with scores": (
            Form(emlearn.submit(emlearn_distance, fitted).result(), "entry", True),
            None,
        ),
        "`speed`": (Form(c_sources(own, "model"), "model_score", True, own=True), own),
        "`speed --alarm-only`": (
            Form(c_sources(own, "model", alarm_only=True), "model_alarm", False, own=True),
            own,
        ),
    }
    return {name: measured(*entry, rows, cpu, unicorn) for name, entry in entries.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[15, 99, 999])
    parser.add_argument("--cpu", choices=CPUS, default="m0")
    parser.add_argument("--leaves", choices=["laplace", "raw"], default="laplace")
    parser.add_argument("--forest", action="store_true", help="add Cranfield's forest; needs $RIGWATCH_DATA")
    options = parser.parse_args()
    models = [grow(options.leaves, nodes) for nodes in options.nodes]
    models += [cranfield_forest()] if options.forest else []
    # Importing emlearn changes numpy's error handling, and Unicorn is only ever run apart.
    emlearn, unicorn = (ProcessPoolExecutor(1, get_context("spawn")) for _ in range(2))
    with emlearn, unicorn:
        columns = {
            f"{'Forest' if model.forest else 'Tree'}, {model.model.nodes} nodes": {
                name: measured(form, model, rows, options.cpu, unicorn)
                for name, form in forms(model, emlearn).items()
            }
            for model, rows in models
        }
        columns[f"Distance, {DISTANCE_FEATURES} features"] = distance_column(options.cpu, emlearn, unicorn)
    names = sorted({name for column in columns.values() for name in column})
    cells = ([name, *(one[name].cell if name in one else "" for one in columns.values())] for name in names)
    print_table(["Flash bytes; instructions", *columns], cells)
    wrong, cases = Counter(), Counter()
    for name, one in (item for column in columns.values() for item in column.items()):
        tool = "rigwatch" if one.own else name.partition(",")[0]
        wrong[tool] += one.wrong
        cases[tool] += one.cases
    counts = ", ".join(f"{tool} {wrong[tool]:,} of {cases[tool]:,}" for tool in sorted(cases))
    print(f"Answers that differed from the host's: {counts}.")
    if wrong["rigwatch"]:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
