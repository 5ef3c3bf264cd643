"""Compiles what a buffer holds into operations that give an element from its index."""

import ast
import functools
from typing import NamedTuple

import numpy as np

from dse.errors import UnsupportedError
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import TYPES, Emitter, is_real
from dse.spec.expression import Expression
from dse.spec.fill import draw_keys, key_of, place_in_file, read_file
from dse.spec.launch import POINTER_TAG, TAG_SHIFT, Buffer

INDEX = c.THREAD  # the register in which the index is given

_INTEGER_CODES = {
    ast.Add: c.ADD, ast.Sub: c.SUBTRACT, ast.Mult: c.MULTIPLY_ADD, ast.FloorDiv: c.FLOOR_DIVIDE, ast.Mod: c.MODULO,
    ast.Pow: c.POWER, ast.BitAnd: c.AND, ast.BitOr: c.OR, ast.BitXor: c.XOR, ast.LShift: c.SHIFT_LEFT,
    ast.RShift: c.SHIFT_RIGHT,
}  # fmt: skip
_REAL_CODES = {ast.Add: c.REAL_ADD, ast.Mult: c.REAL_MULTIPLY, ast.Div: c.REAL_DIVIDE, ast.Pow: c.REAL_POWER}
_RELATIONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_EXTREMES = {"min": (c.MINIMUM, c.REAL_MINIMUM), "max": (c.MAXIMUM, c.REAL_MAXIMUM)}


class Value(NamedTuple):
    register: int
    type: int = c.S64


class Contents(Emitter):
    """An expression has Python's meaning, except that its integers wrap round at 64 bits."""

    def __init__(self) -> None:
        super().__init__()
        self.arrays: list[np.ndarray] = []  # FETCH reads these by address, so they must stay alive
        self._keys: dict[ast.expr, int] = {}  # of each `randint` in the fill

    def fetch(self, array: np.ndarray, place: int = INDEX) -> Value:
        self.arrays.append(array)
        size = array.dtype.itemsize
        index = self.immediate(c.MINIMUM, place, array.size - 1)  # whatever the kernel asks, stay inside the array
        register = self.emit(c.FETCH, index, c.ZERO, self.constant(size), offset=array.ctypes.data)
        if not array.dtype.isnative:
            register = self.pack((self.field(register, 8 * byte, c.U8) for byte in reversed(range(size))), 8)
        return Value(register, TYPES[f"{array.dtype.kind}{8 * size}"])

    def element(self, buffer: Buffer, padded: bool, first_named_region: int) -> int:
        """A padded buffer is followed by zeros."""
        type = TYPES[buffer.type]
        if buffer.file:
            stored = read_file(buffer)
            value = self.fetch(stored.reshape(-1), self._value(place_in_file(buffer, stored).tree).register)
            if buffer.has_pointers:
                tag = Value(self.immediate(c.SHIFT_RIGHT, value.register, TAG_SHIFT))
                origin = (first_named_region << c.REGION_SHIFT) - (POINTER_TAG << TAG_SHIFT)
                is_pointer = self._test("eq", tag, Value(self.constant(POINTER_TAG)))
                address = self.immediate(c.ADD, value.register, origin)
                value = Value(self.emit(c.SELECT, address, value.register, is_pointer), type)
        elif buffer.fill:
            tree = Expression(buffer.fill).tree
            self._keys = draw_keys(tree, buffer)
            value = self._value(tree)
        else:
            value = Value(self.uniform(INDEX, key_of(buffer), type) if is_real(type) else c.ZERO, type)
        if not padded:
            return self.cast(value, type)
        inside = self.compare("lt", INDEX, self.constant(buffer.count), c.S64)
        return self.emit(c.SELECT, self.cast(value, type), c.ZERO, inside)

    def cast(self, value: Value, type: int) -> int:
        """As C converts: integers wrap round, and reals lose their fraction."""
        if value.type == type or value.register == c.ZERO:
            return value.register
        if is_real(type) or is_real(value.type):
            return self.convert(value.register, value.type, type if is_real(type) else c.S64)
        return self.field(value.register, 0, value.type)

    def _unified(self, *values: Value) -> tuple[int, list[int]]:
        type = c.F64 if any(value.type == c.F64 for value in values) else c.S64
        return type, [self.cast(value, type) for value in values]

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=float() as number):
                return Value(self.constant(number, c.F64), c.F64)
            case ast.Constant(value=int() as whole):
                return Value(self.constant(whole))
            case ast.Name():
                return Value(INDEX)
            case ast.BinOp(left, operator, right):
                return self._binary(type(operator), self._value(left), self._value(right))
            case ast.UnaryOp(operator, operand):
                return self._unary(operator, self._value(operand))
            case ast.IfExp(test, body, otherwise):
                return self._choose(self._value(test), self._value(body), self._value(otherwise))
            case ast.BoolOp(ast.And(), operands):
                return functools.reduce(lambda a, b: self._choose(a, b, a), map(self._value, operands))
            case ast.BoolOp(ast.Or(), operands):
                return functools.reduce(lambda a, b: self._choose(a, a, b), map(self._value, operands))
            case ast.Compare(left, operators, operands):
                return self._chain(self._value(left), operators, operands)
            case ast.Call(ast.Name("randint"), [low, high]):
                return self._randint(self._value(low), self._value(high), self._keys[node])
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, *map(self._value, arguments))
        raise UnsupportedError(f"a buffer cannot be filled with `{ast.unparse(node)}`")

    def _unary(self, operator: ast.unaryop, value: Value) -> Value:
        match operator:
            case ast.USub():
                return Value(self.negate(*value), value.type)
            case ast.Invert():
                return Value(self.immediate(c.XOR, value.register, -1))
            case ast.Not():
                return Value(self._test("eq", value, Value(c.ZERO)))
        return value

    def _binary(self, operator: type[ast.operator], a: Value, b: Value) -> Value:
        type, registers = self._unified(a, b)
        if type == c.S64 and operator in _INTEGER_CODES:
            return Value(self.emit(_INTEGER_CODES[operator], *registers, type=c.S64))
        if operator is ast.Sub:
            return self._binary(ast.Add, a, self._unary(ast.USub(), b))
        if operator is ast.FloorDiv:
            return Value(self.real(c.ROUND, c.F64, self._binary(ast.Div, a, b).register, mode=c.DOWNWARD), c.F64)
        if operator is ast.Mod:
            return self._binary(ast.Sub, a, self._binary(ast.Mult, self._binary(ast.FloorDiv, a, b), b))
        if operator not in _REAL_CODES:
            raise UnsupportedError("a buffer cannot be filled by a bit operation on a real number")
        return Value(self.real(_REAL_CODES[operator], c.F64, self.cast(a, c.F64), self.cast(b, c.F64)), c.F64)

    def _test(self, relation: str, a: Value, b: Value) -> int:
        type, (left, right) = self._unified(a, b)
        return self.compare(relation, left, right, type)

    def _choose(self, condition: Value, a: Value, b: Value) -> Value:
        type, registers = self._unified(a, b)
        return Value(self.emit(c.SELECT, *registers, self._test("ne", condition, Value(c.ZERO))), type)

    def _chain(self, left: Value, operators: list[ast.cmpop], operands: list[ast.expr]) -> Value:
        holds = self.constant(1)
        for operator, operand in zip(operators, operands, strict=True):
            if isinstance(operand, ast.List | ast.Tuple | ast.Set):
                outcome = self.constant(isinstance(operator, ast.NotIn))
                for member in operand.elts:
                    found = self._test("eq", left, self._value(member))
                    outcome = self.emit(c.SELECT, self.constant(isinstance(operator, ast.In)), outcome, found)
            else:
                right = self._value(operand)
                left, outcome = right, self._test(_RELATIONS[type(operator)], left, right)
            holds = self.emit(c.AND, holds, outcome)
        return Value(holds)

    def _randint(self, first: Value, end: Value, key: int) -> Value:
        low, high = self.cast(first, c.S64), self.cast(end, c.S64)
        draw, span = self.emit(c.RANDOM, INDEX, offset=key), self.emit(c.SUBTRACT, high, low)
        return Value(self.emit(c.ADD, low, self.emit(c.MULTIPLY_HIGH, draw, span)))

    def _call(self, name: str, first: Value, *others: Value) -> Value:
        if name == "abs":
            return Value(self.absolute(*first), first.type)
        if name == "ceil_div":
            return self._unary(ast.USub(), self._binary(ast.FloorDiv, self._unary(ast.USub(), first), others[0]))
        type, registers = self._unified(first, *others)
        code = _EXTREMES[name][type == c.F64]
        return Value(functools.reduce(lambda a, b: self.emit(code, a, b, type=type, source_type=type), registers), type)
