"""Expressions: a part of Python's syntax with Python's meaning, interpreted on scalars or on whole columns."""

import ast
import copy
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any

import numpy as np

from dse.arch.fields import FIELDS
from dse.errors import InputError
from dse.spec.operations import FUNCTIONS, OPERATORS, as_column, checked, common_type
from dse.spec.suggest import unknown
from dse.spec.types import is_type
from dse.spec.written import Written

MAX_LENGTH = 10_000
MAX_DEPTH = 100

Scope = Mapping[str, Any]  # scalars, or columns of one length; a fill also has the function `randint`
_ARGUMENT_COUNTS = {"abs": 1, "ceil_div": 2, "sizeof": 1, "randint": 2}
_PLAIN = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Compare)
_SEQUENCES = (ast.List, ast.Tuple, ast.Set)
_GPU_FIELDS: ContextVar[Collection[str]] = ContextVar("gpu_fields", default=FIELDS)


@contextmanager
def with_gpu_fields(fields: Collection[str]) -> Iterator[None]:
    """Expressions that are made inside may read these fields, such as an old run's, in place of today's."""
    token = _GPU_FIELDS.set(fields)
    try:
        yield
    finally:
        _GPU_FIELDS.reset(token)


def gpu_scope(values: Mapping[str, Any]) -> dict[str, Any]:
    """A GPU's figures under the names that expressions read, with counts as integers."""
    return {f"gpu.{name}": _whole_if_it_is(value) for name, value in values.items()}


def _whole_if_it_is(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim:
        return value if (value - np.trunc(value)).any() else value.astype(np.int64)
    return int(value) if float(value).is_integer() else float(value)


class Expression(Written):
    def __init__(self, source: "str | float | Expression") -> None:
        if not isinstance(source, str | int | float | np.number | Expression):
            raise InputError("must be a number, or an expression in quotes")
        self.text = re.sub(r"\s", " ", str(source).strip())  # line breaks, and pasted no-break spaces
        if not self.text:
            raise InputError("is empty")
        super().__init__(self.text)
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"an expression passes the limit of {MAX_LENGTH:,} characters")
        reader = _Reader()
        try:
            self.tree = reader.read(_parse(self.text))
        except InputError as error:
            raise self._error(error) from None
        self.names = frozenset(reader.names)
        self.gpu_fields = frozenset(reader.gpu_fields)
        self.is_random = reader.is_random

    def evaluate(self, scope: Scope) -> Any:
        """A scalar if all that it reads is scalar, and otherwise a column or a scalar that stands for one."""
        try:
            return _evaluate(self.tree, scope)
        except ZeroDivisionError:
            raise self._error("division by zero") from None
        except (OverflowError, FloatingPointError):
            raise self._error("a number passes the limit of floating point") from None
        except (TypeError, ValueError) as error:
            raise self._error(error) from None

    def column(self, scope: Scope, rows: int) -> np.ndarray:
        return _spread(self.evaluate(scope), rows)

    def bind(self, scope: Scope) -> "Expression":
        """The same with these scalars put in, and whatever that settles worked out."""
        return Expression(ast.unparse(_Binder(scope).visit(copy.deepcopy(self.tree))))

    def inline(self, definitions: Mapping[str, "Expression"]) -> "Expression":
        """The same with these names replaced by what they stand for."""
        if self.names.isdisjoint(definitions):
            return self
        used = (definitions.get(node.id) for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        if sum(len(definition.text) for definition in used if definition) > MAX_LENGTH:
            raise self._error(f"with its derived axes put in, it passes the limit of {MAX_LENGTH:,} characters")
        return Expression(ast.unparse(_Inliner(definitions).visit(copy.deepcopy(self.tree))))

    def refuse_text_against_numbers(self, text_names: Collection[str]) -> None:
        """Python finds them unequal, so that a filter would keep every row or none, and give no hint why."""
        for node in (node for node in ast.walk(self.tree) if isinstance(node, ast.Compare)):
            items = node.comparators[0].elts if isinstance(node.comparators[0], _SEQUENCES) else node.comparators
            sides = {_is_text(side, text_names): ast.unparse(side) for side in (*items, node.left)}
            if True in sides and False in sides:
                raise self._error(f"{sides[True]} is text, and {sides[False]} is a number; only text goes in quotes")

    def _error(self, cause: object) -> InputError:
        shown = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        return InputError(f"in `{shown}`: {cause}")

    def __str__(self) -> str:
        return self.text


def _parse(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except (SyntaxError, ValueError) as error:
        cause = str(getattr(error, "msg", error))
        if "too many nested" in cause:
            raise _too_deep() from None
        if any(sign in text for sign in ("&&", "||", "?")):
            cause += "; write `and`, `or` and `a if c else b`, as in Python"
        raise InputError(cause) from None


def _is_text(node: ast.expr, text_names: Collection[str]) -> bool | None:
    """None where it may be either."""
    match node:
        case ast.Constant(value=value):
            return isinstance(value, str)
        case ast.Name(id=name):
            return name in text_names
        case ast.IfExp() | ast.BoolOp() | ast.Call(func=ast.Name(id="min" | "max")):
            return None
    return False


def _too_deep() -> InputError:
    return InputError(f"the nesting passes the limit of {MAX_DEPTH} levels")


class _Reader:
    """Refuses what is outside the language, and notes what the rest reads."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.gpu_fields: set[str] = set()
        self.is_random = False

    def read(self, node: ast.expr, depth: int = 0) -> ast.expr:
        if depth > MAX_DEPTH:
            raise _too_deep()
        for child in self._operands(node):
            self.read(child, depth + 1)
        return node

    def _operands(self, node: ast.expr) -> Sequence[ast.expr]:
        match node:
            case ast.Constant(value=int() | float() | str() as value):
                if value == float("inf"):
                    raise InputError("a number passes the limit of floating point")
                checked(value)
                return []
            case ast.Name(id=name):
                self.names.add(name)
                return []
            case ast.Attribute(value=ast.Name(id="gpu"), attr=field):
                if field not in _GPU_FIELDS.get():
                    raise InputError(unknown("GPU field", field, _GPU_FIELDS.get()))
                self.gpu_fields.add(field)
                return []
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self._arguments(function, node)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[items]) if isinstance(
                items, _SEQUENCES
            ):
                return [left, *items.elts]
        children = list(ast.iter_child_nodes(node))
        signs = [child for child in children if not isinstance(child, ast.expr | ast.boolop)]
        if not isinstance(node, _PLAIN) or any(type(sign) not in OPERATORS for sign in signs):
            raise InputError("only numbers, strings, names, operators and a few functions are allowed")
        return [child for child in children if isinstance(child, ast.expr)]

    def _arguments(self, function: str, call: ast.Call) -> Sequence[ast.expr]:
        if function not in FUNCTIONS and function != "randint":
            raise InputError(unknown("function", function, FUNCTIONS))
        match function, call.args:
            case "sizeof", [ast.Name(id=name)] if is_type(name):
                call.args = [ast.Constant(name)]
            case "min" | "max", [ast.List(elts=items) | ast.Tuple(elts=items)]:
                call.args = items
        wanted = _ARGUMENT_COUNTS.get(function)
        if len(call.args) != wanted if wanted else len(call.args) < 2:
            raise InputError(f"{function} takes {wanted or 'two or more'} argument{'s' * (wanted != 1)}")
        self.is_random |= function == "randint"
        return call.args


def _evaluate(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name):
            return _look_up(name, scope)
        case ast.Attribute(attr=field):
            return _look_up(f"gpu.{field}", scope)
        case ast.BinOp(left=left, op=sign, right=right):
            return OPERATORS[type(sign)](_evaluate(left, scope), _evaluate(right, scope))
        case ast.UnaryOp(op=sign, operand=operand):
            return OPERATORS[type(sign)](_evaluate(operand, scope))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _call(name, [_evaluate(argument, scope) for argument in arguments], scope, node)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            chosen = truth(_evaluate(test, scope))
            value = _replace(False, chosen, lambda rows: _evaluate(body, rows), scope)
            return _replace(value, np.logical_not(chosen), lambda rows: _evaluate(orelse, rows), scope)
        case ast.BoolOp(op=sign, values=[first, *others]):
            value = _evaluate(first, scope)
            for other in others:
                undecided = truth(value) == isinstance(sign, ast.And)
                value = _replace(value, undecided, lambda rows, other=other: _evaluate(other, rows), scope)
            return value
    assert isinstance(node, ast.Compare)
    return _compare(node, scope)


def _look_up(name: str, scope: Scope) -> Any:
    if name not in scope:
        if name.startswith("gpu."):
            raise InputError("the GPU cannot be read here")
        raise InputError(unknown("name", name, (known for known in scope if "." not in known)))
    value = scope[name]
    return value.item() if isinstance(value, np.generic) else value


def _call(name: str, arguments: list[Any], scope: Scope, node: ast.expr) -> Any:
    if name == "randint":
        if not callable(scope.get(name)):
            raise InputError("randint is only for a buffer's contents")
        return scope[name](*arguments, _look_up("i", scope), node)
    function = FUNCTIONS[name]
    return reduce(function.__call__, arguments) if name in ("min", "max") else function(*arguments)


def _compare(node: ast.Compare, scope: Scope) -> Any:
    if isinstance(items := node.comparators[0], _SEQUENCES):
        left = _evaluate(node.left, scope)
        matches = (OPERATORS[ast.Eq](left, _evaluate(item, scope)) for item in items.elts)
        return reduce(lambda a, b: a | b, matches, False) == isinstance(node.ops[0], ast.In)
    holds: Any = True
    for left_node, sign, right_node in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):

        def link(rows: Scope, a: ast.expr = left_node, sign: ast.cmpop = sign, b: ast.expr = right_node) -> Any:
            return OPERATORS[type(sign)](_evaluate(a, rows), _evaluate(b, rows))

        holds = _replace(holds, holds, link, scope)
    return holds


def truth(value: Any) -> Any:
    """Python's `bool`, of a scalar or of each element."""
    if not isinstance(value, np.ndarray):
        return bool(value)
    return value != "" if value.dtype.kind in "UT" else value.astype(bool, copy=False)


class _Rows(Mapping[str, Any]):
    """Some rows of a scope. Only the columns that are read get copied."""

    def __init__(self, scope: Scope, rows: np.ndarray) -> None:
        self._scope, self._rows = scope, rows

    def __getitem__(self, name: str) -> Any:
        value = self._scope[name]
        return value[self._rows] if isinstance(value, np.ndarray) else value

    def __contains__(self, name: object) -> bool:
        return name in self._scope

    def __iter__(self) -> Any:
        return iter(self._scope)

    def __len__(self) -> int:
        return len(self._scope)


def _replace(old: Any, where: Any, compute: Callable[..., Any], scope: Scope) -> Any:
    """`old`, but computed anew on some rows. The others are not evaluated, so a guard protects a division."""
    if np.all(where):
        return compute(scope)
    if not np.any(where):
        return old
    rows = np.flatnonzero(where)
    new, merged = _spread(compute(_Rows(scope, rows)), len(rows)), _spread(old, len(where))
    merged = merged.astype(common_type(merged, new))
    merged[rows] = new
    return merged


def _spread(value: Any, rows: int) -> np.ndarray:
    return value if isinstance(value, np.ndarray) else np.repeat(as_column([value]), rows)


class _Rewriter(ast.NodeTransformer):
    """Leaves alone the names that are not axes: functions, and `gpu`."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        node.args = [self.visit(argument) for argument in node.args]
        return node


class _Binder(_Rewriter):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and not isinstance(node, _SEQUENCES):
            try:
                value = Expression(ast.unparse(node)).evaluate(self._scope)
            except InputError:
                pass  # it is still open, or it lies behind a guard that is
            else:
                # As an operator, a minus sign keeps its brackets in `(-2) ** i`.
                negative = not isinstance(value, str) and value < 0
                return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if negative else ast.Constant(value)
        return super().visit(node)


class _Inliner(_Rewriter):
    def __init__(self, definitions: Mapping[str, Expression]) -> None:
        self._definitions = definitions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._definitions[node.id].tree if node.id in self._definitions else node
