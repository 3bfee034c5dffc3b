"""Success rules and constraints: a small language that is parsed into a tree and never executed."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from orchestrator.campaign.fisher import fisher
from orchestrator.errors import UserError

MAX_LENGTH = 4000
MAX_DEPTH = 50
MOST_UNFOLDED = 12  # Each comparison costs a model.

Functions = Mapping[str, Callable[..., Any]]
_ONE_ARGUMENT = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians")
FUNCTIONS: Functions = {
    "abs": abs,
    "min": min,
    "max": max,
    "pow": math.pow,
    "fisher": fisher,
    **{name: getattr(math, name) for name in _ONE_ARGUMENT},
}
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
_RELATIONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(?<![\w.])([^\W\d]\w*)""")
_GRAMMAR = (
    "Use names, numbers, + - * / **, the comparisons < <= > >= == !=, `and`, `or`, `not`, "
    f"and the functions {', '.join(FUNCTIONS)}."
)


class Unjudgeable(UserError):
    """The values lack what the rule needs, so there is no outcome."""


@dataclass(frozen=True)
class Term:
    """One side of a comparison."""

    names: frozenset[str]
    # Takes values by name and a table like FUNCTIONS, so that it works on numbers or on whole arrays.
    value: Callable[[Mapping[str, Any], Functions], Any]
    p_values: frozenset[str] = frozenset()  # the names that it hands straight to `fisher`
    pooled: tuple["Term", ...] = ()  # the arguments, if it is itself a call of `fisher`


@dataclass(frozen=True)
class Comparison:
    """A leaf of a rule. A bare name `ok` is the comparison `ok == true`."""

    text: str
    left: Term
    relation: str
    right: Term
    sides_text: tuple[str, str]

    @property
    def names(self) -> frozenset[str]:
        return self.left.names | self.right.names

    @property
    def p_values(self) -> frozenset[str]:
        return self.left.p_values | self.right.p_values

    @property
    def is_equality(self) -> bool:
        """Whether it is `==` or `!=`, and so has no margin."""
        return self.relation in ("==", "!=")

    def relate(self, left: Any, right: Any) -> Any:
        return _RELATIONS[self.relation](left, right)

    def compare(self, values: Mapping[str, Any], functions: Functions) -> Any:
        """Unchecked, and element by element where the values are arrays."""
        return self.relate(self.left.value(values, functions), self.right.value(values, functions))

    def sides(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """Both sides for one trial, checked to be finite and comparable."""
        require(self.names, values)
        try:
            left, right = self.left.value(values, FUNCTIONS), self.right.value(values, FUNCTIONS)
            comparable = _is_usable(left) and _is_usable(right) and self._match(left, right)
        except (ArithmeticError, TypeError, ValueError):
            comparable = False
        if not comparable:
            given = ", ".join(f"{name} = {values[name]!r:.60}" for name in sorted(self.names))
            raise Unjudgeable(f"`{self.text}` cannot be decided with {given}")
        return left, right

    def holds(self, values: Mapping[str, Any]) -> bool:
        return bool(self.relate(*self.sides(values)))

    def _match(self, left: Any, right: Any) -> bool:
        if isinstance(left, str) or isinstance(right, str):
            return isinstance(left, str) and isinstance(right, str) and self.is_equality
        if isinstance(left, bool) or isinstance(right, bool):
            return not self.is_equality or (left in (0, 1) and right in (0, 1))
        return True


@dataclass(frozen=True)
class Logic:
    operation: str  # "and", "or" or "not"
    parts: tuple["Logic | Comparison", ...]


class Rule:
    """A parsed rule, such as `remnant > 0.5 and satellite_km >= 10`.

    `unfold` keeps the meaning but removes kinks, which are hard to model: `abs(x) < 1` becomes
    `x < 1 and x > -1`, and `max(a, b) > 0` becomes `a > 0 or b > 0`.
    """

    def __init__(self, text: str, unfold: bool = False) -> None:
        parser = _Parser(text, unfold)
        self.text, self._unfold = text, unfold
        self.tree = parser.parse()
        self.comparisons = tuple(parser.comparisons.values())
        self.names = frozenset[str]().union(*(comparison.names for comparison in self.comparisons))
        if not self.names:
            raise UserError(f"`{text}` names no output or parameter, so it never changes.")

    def __reduce__(self) -> tuple[type["Rule"], tuple[str, bool]]:
        return Rule, (self.text, self._unfold)

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Judge one trial. Raises Unjudgeable if any comparison lacks its values."""
        return bool(self.combine(lambda comparison: comparison.holds(values)))

    def combine(self, chance: Callable[[Comparison], Any]) -> Any:
        """The chance that the rule holds, from that of each comparison, taken as independent.

        Works on truth values, probabilities and arrays of either.
        """

        def walk(node: Logic | Comparison) -> Any:
            if isinstance(node, Comparison):
                return 1.0 * chance(node)
            parts = [walk(part) for part in node.parts]
            if node.operation == "and":
                return math.prod(parts)
            none = math.prod(1 - part for part in parts)
            return none if node.operation == "not" else 1 - none

        return walk(self.tree)


def require(names: Iterable[str], values: Mapping[str, Any]) -> None:
    """Raise Unjudgeable unless each name has a value that a rule can use."""
    for name in sorted(names):
        if name not in values:
            given = ", ".join(key for key in values if not key.startswith("_"))
            raise Unjudgeable(f"the rule needs {name!r}, which is not among: {given:.300}")
        if not _is_usable(values[name]):
            raise Unjudgeable(f"{name} is {values[name]!r:.60}, not a finite number, true/false or text")


def _is_usable(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value)
    try:
        return math.isfinite(value)
    except (TypeError, OverflowError):
        return False


def _number(value: Any) -> Any:
    if isinstance(value, str):
        raise TypeError("text in arithmetic")
    return value


class _Parser:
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
        match call:
            case ast.Call(ast.Name() as callee, [inner], []) if self._name(callee) == "abs":
                opposite = self._link(inner, _MIRRORED[type(op)](), ast.UnaryOp(ast.USub(), other))
                return Logic("or" if above else "and", (self._link(inner, op, other), opposite))
            case ast.Call(ast.Name() as callee, [_, _, *_] as each, []) if self._name(callee) in (
                "min",
                "max",
            ):
                either = above == (self._name(callee) == "max")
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
