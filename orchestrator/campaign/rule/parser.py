"""From the text of a rule to its tree."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from orchestrator.campaign.rule.tree import FUNCTIONS, Comparison, Logic, Term
from orchestrator.errors import UserError

MAX_LENGTH = 4000
MAX_DEPTH = 50
MOST_UNFOLDED = 12  # Each comparison costs a model.

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_SYMBOLS = {ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!="}
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
}
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(?<![\w.])([^\W\d]\w*)""")
_GRAMMAR = (
    "Use names, numbers, + - * / **, the comparisons < <= > >= == !=, `and`, `or`, `not`, "
    f"and the functions {', '.join(FUNCTIONS)}."
)


class Parser:
    """Python's parser reads the syntax. Names are swapped out first, so `lambda` and `yield` are names too."""

    def __init__(self, text: str, unfold: bool) -> None:
        self.text, self.unfold = text, unfold
        self.names: list[str] = []
        self.comparisons: dict[str, Comparison] = {}

    def parse(self) -> Logic | Comparison:
        if len(self.text) > MAX_LENGTH:
            raise UserError(f"a rule may be {MAX_LENGTH} characters long, and this one has {len(self.text)}.")
        if not self.text.strip():
            raise UserError(f"is empty. {_GRAMMAR}")
        source = _TOKEN.sub(self._stand_in, self.text).replace("\N{NO-BREAK SPACE}", " ")
        try:
            tree = ast.parse(f"({source}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise UserError(f"cannot read `{self.text:.200}`. {_GRAMMAR}") from None
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise UserError(f"a rule may be nested {MAX_DEPTH} deep, and this one is deeper.")
        return self._condition(tree)

    def _stand_in(self, token: re.Match[str]) -> str:
        quoted, backticked, word = token.groups()
        if quoted or word in ("and", "or", "not"):
            return token[0]
        if word and word.lower() in ("true", "false"):
            return word.capitalize()
        self.names.append(backticked or word)
        return f"_{len(self.names) - 1}_"

    def _name(self, node: ast.Name) -> str:
        return self.names[int(node.id.strip("_"))]

    def _show(self, node: ast.expr) -> str:
        return re.sub(r"\b_(\d+)_\b", lambda found: self.names[int(found[1])], ast.unparse(node))

    def _condition(self, node: ast.expr) -> Logic | Comparison:
        match node:
            case ast.BoolOp(op, values):
                return Logic("and" if isinstance(op, ast.And) else "or", tuple(map(self._condition, values)))
            case ast.UnaryOp(ast.Not(), operand):
                return Logic("not", (self._condition(operand),))
            case ast.Name():
                return self._leaf(self._show(node), node, "==", ast.Constant(True))
            case ast.Compare(first, ops, rest) if all(type(op) in _SYMBOLS for op in ops):
                links = tuple(map(self._link, [first, *rest], ops, rest))
                return links[0] if len(links) == 1 else Logic("and", links)
        raise UserError(f"`{self._show(node)}` is not true or false. {_GRAMMAR}")

    def _link(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Logic | Comparison:
        if self.unfold and type(op) in _MIRRORED and len(self.comparisons) < MOST_UNFOLDED:
            mirrored = _MIRRORED[type(op)]()
            for call, relation, other in ((left, op, right), (right, mirrored, left)):
                if unfolded := self._unfolded(call, relation, other):
                    return unfolded
        return self._leaf(self._show(ast.Compare(left, [op], [right])), left, _SYMBOLS[type(op)], right)

    def _unfolded(self, call: ast.expr, op: ast.cmpop, other: ast.expr) -> Logic | None:
        above = isinstance(op, ast.Gt | ast.GtE)
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.keywords:
            return None
        match self._name(call.func), call.args:
            case "abs", [inner]:
                opposite = self._link(inner, _MIRRORED[type(op)](), ast.UnaryOp(ast.USub(), other))
                return Logic("or" if above else "and", (self._link(inner, op, other), opposite))
            case "min" | "max" as called, [_, _, *_] as each:
                either = above == (called == "max")
                return Logic("or" if either else "and", tuple(self._link(inner, op, other) for inner in each))
        return None

    def _leaf(self, text: str, left: ast.expr, relation: str, right: ast.expr) -> Comparison:
        sides = self._show(left), self._show(right)
        comparison = Comparison(text, self._term(left), relation, self._term(right), sides)
        return self.comparisons.setdefault(text, comparison)

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() | str() as constant):
                return Term(frozenset(), lambda values, functions: constant)
            case ast.Name():
                name = self._name(node)
                return Term(frozenset([name]), lambda values, functions: values[name])
            case ast.UnaryOp(ast.USub(), operand):
                return self._apply(lambda functions, x: -x, [operand])
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._term(operand)
            case ast.BinOp(left, ast.Pow(), right):
                return self._apply(lambda functions, x, y: functions["pow"](x, y), [left, right])
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._apply(lambda functions, x, y: _ARITHMETIC[type(op)](x, y), [left, right])
            case ast.Call(ast.Name() as callee, arguments, []) if (called := self._name(callee)) in FUNCTIONS:
                if called == "fisher" and arguments:
                    pooled = tuple(map(self._term, arguments))
                    term = self._of_terms(lambda functions, *xs: functions["fisher"](*xs), pooled)
                    named = frozenset(self._name(each) for each in arguments if isinstance(each, ast.Name))
                    return replace(term, p_values=term.p_values | named, pooled=pooled)
                if called in ("min", "max", "pow") and len(arguments) >= 2:
                    return self._apply(lambda functions, *xs: reduce(functions[called], xs), arguments)
                if called not in ("min", "max", "pow") and len(arguments) == 1:
                    return self._apply(lambda functions, x: functions[called](x), arguments)
        raise UserError(f"`{self._show(node)}` is not allowed in a rule. {_GRAMMAR}")

    def _apply(self, operation: Callable[..., Any], arguments: list[ast.expr]) -> Term:
        return self._of_terms(operation, [self._term(argument) for argument in arguments])

    def _of_terms(self, operation: Callable[..., Any], terms: Sequence[Term]) -> Term:
        return Term(
            frozenset[str]().union(*(term.names for term in terms)),
            lambda values, functions: operation(
                functions, *(_number(t.value(values, functions)) for t in terms)
            ),
            frozenset[str]().union(*(term.p_values for term in terms)),
        )


def _number(value: Any) -> Any:
    if isinstance(value, str):
        raise TypeError("text in arithmetic")
    return value
