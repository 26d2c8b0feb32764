"""Runs exported models for real: C through a compiler, ONNX through onnxruntime."""

import re
import subprocess
import sys

import numpy as np

from rigwatch.core.models.tree import LEAF, Tree
from rigwatch.deploy.export import c_sources, onnx_model

from . import needs

STRICT = [
    "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wsign-conversion", "-Wdouble-promotion", "-Wshadow",
    "-Wcast-qual", "-Wundef", "-Werror",
]  # fmt: skip
ZIG = [sys.executable, "-m", "ziglang"]

_FILTER = """
#include <stdio.h>
#include "rw_model.h"
int main(void)
{
    float row[RW_MODEL_FEATURES], answer[2] = {0.0f, 0.0f};
    while (fread(row, sizeof row, 1, stdin) == 1) {
#ifndef ALARM_ONLY
        answer[0] = rw_model_score(row);
#endif
        answer[1] = rw_model_alarm(row) ? 1.0f : 0.0f;
        fwrite(answer, sizeof answer, 1, stdout);
    }
    return 0;
}
"""


def write_sources(sources, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")


def compile_c(*words, cwd):
    done = subprocess.run([str(word) for word in words], cwd=cwd, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def run_c(folder, values, flags=("-O1",)):
    """Scores and alarms from the rw_model.c in `folder`."""
    write_sources({"filter.c": _FILTER}, folder)
    compile_c(
        needs.tool("gcc"), "-std=c99", *STRICT, *flags, "filter.c", "rw_model.c", "-o", "filter", cwd=folder
    )
    rows = np.asarray(values, np.float32).tobytes()
    output = subprocess.run([folder / "filter"], input=rows, capture_output=True, check=True).stdout
    scores, alarms = np.frombuffer(output, np.float32).reshape(-1, 2).T
    return scores, alarms == 1


def run_onnx(model, values):
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    return session.run(["score", "alarm"], {"features": np.asarray(values, np.float32)})


def awkward_values(thresholds):
    """Each threshold with its neighbours, both zeros, denormals, the ends of float32 and six kinds of NaN."""
    cuts = np.asarray(thresholds, np.float32)
    magnitudes = [0, 1, 0x7FFFFF, 0x800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF]
    bits = np.array([sign | bits for sign in (0, 1 << 31) for bits in magnitudes], np.uint32)
    with np.errstate(over="ignore"):
        neighbours = [np.nextafter(cuts, np.float32(end)) for end in (-np.inf, np.inf)]
    return np.concatenate([cuts, *neighbours, bits.view(np.float32)])


def awkward_rows(tree, features, rows=3000, seed=0):
    rng, cuts = np.random.default_rng(seed), np.asarray(tree.threshold)
    columns = [awkward_values(cuts[np.asarray(tree.feature) == column]) for column in range(features)]
    return np.column_stack([rng.choice(column, rows) for column in columns])


def assert_exact(detector, values, route, folder, flags=("-O1",)):
    if route == "onnx":
        scores, alarms = run_onnx(onnx_model(detector), values)
    else:
        write_sources(c_sources(detector, optimize=route), folder)
        scores, alarms = run_c(folder, values, flags)
    np.testing.assert_array_equal(scores.view(np.uint32), detector.scores(values).view(np.uint32))
    np.testing.assert_array_equal(alarms, detector.alarms(values))


AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdio.h>
#include <string.h>
#include "rw_model.h"
static const uint32_t rows[][RW_MODEL_FEATURES] PROGMEM = {
#include "rows.inc"
};
static int put(char c, FILE *f) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; return 0; }
int main(void)
{
    static float row[RW_MODEL_FEATURES];
    UCSR0B = _BV(TXEN0);
    fdevopen(put, 0);
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++) {
        uint32_t bits;
        memcpy_P(row, rows[i], sizeof row);
        float score = rw_model_score(row);
        memcpy(&bits, &score, 4);
        printf("%08lx:%d\\n", bits, rw_model_alarm(row));
    }
    cli();
    sleep_mode();
}
"""


def run_on_avr(folder, values):
    rows = "".join("{" + ",".join(f"{bits}UL" for bits in row) + "}," for row in values.view(np.uint32))
    write_sources({"main.c": AVR_MAIN, "rows.inc": rows}, folder)
    gcc = [needs.tool("avr-gcc"), "-mmcu=atmega644p", "-std=gnu99", "-Os"]
    compile_c(*gcc, "-c", "rw_model.c", cwd=folder)
    compile_c(*gcc, "main.c", "rw_model.o", "-o", "test.elf", cwd=folder)
    command = [needs.tool("simavr"), "-m", "atmega644p", "-f", "16000000", "test.elf"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=120)
    return re.findall(r"[0-9a-f]{8}:[01]", done.stdout + done.stderr)


def chain_tree(thresholds, missing_left=None, feature=None):
    """Split i is node 2i. Its left child is a leaf, and its right child the next split."""
    size = 2 * len(thresholds) + 1
    splits = range(0, size - 1, 2)
    return Tree(
        feature=[(feature[n // 2] if feature else 0) if n in splits else LEAF for n in range(size)],
        threshold=[float(thresholds[n // 2]) if n in splits else 0.0 for n in range(size)],
        missing_left=[n in splits and bool(missing_left and missing_left[n // 2]) for n in range(size)],
        left=[n + 1 if n in splits else LEAF for n in range(size)],
        right=[n + 2 if n in splits else LEAF for n in range(size)],
        score=np.linspace(0, 1, size, dtype=np.float32).tolist(),
        cycles=[1] * size,
    )
