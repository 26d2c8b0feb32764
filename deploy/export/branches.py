"""A tree as `if` statements, through m2cgen.

As shipped, m2cgen compares doubles, sends every NaN right, and recurses once per level. These
subclasses compare the float32's bits as integers, route NaN as the tree says, and nest only the
smaller side of a split, so that both the Python stack and the C braces stay within log2(nodes).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from m2cgen import ast
from m2cgen.interpreters.c.interpreter import CInterpreter

from ...core.models.tree import LEAF, Tree
from .c_text import float_bits, float_literal, word_literal


@dataclass(eq=False)
class CutExpr(ast.BoolExpr):  # type: ignore[misc]
    """True for the rows that go left."""

    feature: int
    threshold: float
    missing_left: bool | None
    """None where an earlier split has already sent this feature's NaN elsewhere."""


@dataclass(eq=False)
class SplitExpr(ast.CtrlExpr):  # type: ignore[misc]
    """Stands in for `IfExpr`, whose hash walks the whole subtree."""

    test: CutExpr
    left: ast.Expr
    right: ast.Expr
    left_is_smaller: bool


def _assemble(tree: Tree) -> ast.Expr:
    """m2cgen's own assembler takes only a scikit-learn estimator, and importing that costs seconds."""
    numbers = _known_numbers(tree)
    built: dict[int, ast.Expr] = {}
    size = [1] * len(tree.feature)
    for node in reversed(range(len(size))):  # children follow their parent
        feature, left, right = tree.feature[node], tree.left[node], tree.right[node]
        if feature == LEAF:
            built[node] = ast.NumVal(tree.score[node])
            continue
        size[node] += size[left] + size[right]
        test = CutExpr(
            feature, tree.threshold[node], None if feature in numbers[node] else tree.missing_left[node]
        )
        built[node] = SplitExpr(test, built.pop(left), built.pop(right), size[left] <= size[right])
    return built[0]


def _known_numbers(tree: Tree) -> dict[int, frozenset[int]]:
    """For each node, the features that cannot be NaN there."""
    known = {0: frozenset[int]()}
    for node, feature in enumerate(tree.feature):
        if feature != LEAF:
            sides = tree.left[node], tree.right[node]
            with_nan, without = sides if tree.missing_left[node] else sides[::-1]
            known[with_nan], known[without] = known[node], known[node] | {feature}
    return known


class _Interpreter(CInterpreter):  # type: ignore[misc]
    def __init__(self, macro: str, leaf: Callable[[float], str]) -> None:
        super().__init__(feature_array_name="features")
        self._macro, self._leaf = macro, leaf

    def interpret(self, expr: ast.Expr) -> str:
        """Only the statements: the template holds the function around them."""
        self._cg.increase_indent()
        self._cg.add_return_statement(self._do_interpret(expr))
        return str(self._cg.finalize_and_get_generated_code()).rstrip()

    def interpret_num_val(self, expr: ast.NumVal, **_options: Any) -> str:
        return self._leaf(float(expr.value))

    def interpret_split_expr(self, expr: ast.Expr, **_options: Any) -> str:
        while isinstance(expr, SplitExpr):
            test, cut = self._do_interpret(expr.test), expr.test
            nested, expr, test, sign = (
                (expr.left, expr.right, test, "<=")
                if expr.left_is_smaller
                else (expr.right, expr.left, f"!{test}", ">")
            )
            self._cg.add_code_line(f"if ({test}) {{ /* {sign} {float_literal(cut.threshold)} */")
            self._cg.increase_indent()
            self._cg.add_return_statement(self._do_interpret(nested))
            self._cg.add_block_termination()
        return str(self._do_interpret(expr))

    def interpret_cut_expr(self, expr: CutExpr, **_options: Any) -> str:
        nan = {None: "", True: "_NAN_LEFT", False: "_NAN_RIGHT"}[expr.missing_left]
        name = f"{self._macro}_{'NEG' if expr.threshold < 0 else 'POS'}{nan}"
        value = self._do_interpret(ast.FeatureRef(expr.feature))
        return str(self._cg.function_invocation(name, value, word_literal(float_bits(expr.threshold))))


def branch_statements(tree: Tree, macro: str, leaf: Callable[[float], str]) -> str:
    """The body of a C function that returns `leaf(score)`, using the macros of branches.c.jinja."""
    return _Interpreter(macro, leaf).interpret(_assemble(tree))
