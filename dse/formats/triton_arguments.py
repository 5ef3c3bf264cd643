"""Guesses at a Triton kernel's arguments and grid, from their names, their use, and a launch in the same file."""

import ast
import copy
import re
from collections.abc import Collection
from typing import Any

from dse.compile.triton import files
from dse.errors import InputError
from dse.formats.draft import Noted
from dse.spec.expression import Expression

_GUESS = "CHECK: a guess"
_ACCESSES = re.compile(r"load|store|atomic_\w+|make_block_ptr|make_tensor_descriptor")
_POINTER = re.compile(r"(?i)(^|_)(ptrs?|pointer)(_|$)")
_INDICES = re.compile(r"(?i)idx|ind(ex|ices)|(^|_)ids?(_|$)|label|lock|count|offsets|lens|table")
_REAL = re.compile(r"(?i)eps|scale|alpha|beta|^p$|^lr$|rate|prob|temperature|cap$")
_TILE = re.compile(r"(?i)block|(?<!sub)tile|^B[A-Z]$")
_FEW = re.compile(r"(?i)batch|heads?$|^[BHZ]$|group")
_DEPTH = re.compile(r"(?i)head_?dim|^D$|d_?head")
_SWITCH = re.compile(r"(?i)^(is|has|use)_|warp_spec|flatten|causal|subtile")
_SMS = re.compile(r"(?i)num_?sms")
_FUNCTIONS = {"cdiv": "ceil_div", "min": "min", "max": "max"}
_SIZES = {1: 1 << 24, 2: 4096, 3: 2048}  # by how many there are, so that a launch takes neither too little nor too much


class Arguments:
    """`tuned` names what the autotuner gives, and `followed` what the heuristics give, which are `rules`."""

    def __init__(
        self,
        kernel: ast.FunctionDef,
        module: ast.Module,
        launch: tuple[ast.Call, ast.AST] | None,
        tuned: Collection[str],
        followed: Collection[str],
        rules: ast.expr | None,
    ) -> None:
        self._kernel, self._tuned, self._followed = kernel, tuned, followed
        parameters = [*kernel.args.posonlyargs, *kernel.args.args]
        names = [one.arg for one in parameters]
        self._defaults = dict(zip(reversed(names), reversed(kernel.args.defaults), strict=False))
        self._constants = [one.arg for one in parameters if "constexpr" in ast.unparse(one.annotation or one)]
        self._others = [name for name in names if name not in (*self._constants, *tuned, *followed)]
        self._call: Any = launch and launch[0]
        scope = launch[1] if launch else module
        self._passed = dict(zip(names, self._call.args, strict=False)) if self._call else {}
        self._passed |= {word.arg: word.value for word in self._call.keywords if word.arg} if self._call else {}
        self._assigned = _assignments(module.body) | _assignments(ast.walk(scope))
        pairs = zip(rules.keys, rules.values, strict=True) if isinstance(rules, ast.Dict) else ()
        self._rules = {key.value: rule for key, rule in pairs if isinstance(key, ast.Constant)}
        self._pointers = _pointers(kernel, {node.name: node for node in module.body if files.is_kernel(node)})  # type: ignore[attr-defined, misc]
        self._kinds = {name: self._kind(name) for name in self._others}
        self._sizes = [name for name in self._others if self._kinds[name] == "size"]
        self._multiplies = any(files.called(node).startswith("dot") for node in self._calls(module))
        self._shapes = {name: self._shape(name) for name in self._others if self._kinds[name] in ("buffer", "map")}

    def _calls(self, tree: ast.AST | None = None) -> list[ast.Call]:
        """In the kernel; or, given its module, in the functions that it names too."""
        named = files.reads(self._kernel)
        helpers = [node for node in getattr(tree, "body", ()) if files.is_kernel(node) and node.name in named]
        return [node for one in (self._kernel, *helpers) for node in ast.walk(one) if isinstance(node, ast.Call)]

    def _kind(self, name: str) -> str:
        if self._map_calls(name) or re.search(r"(?i)(^|_)desc(_|$)", name):
            return "map"
        if re.search(r"(?i)stride|^ld[a-z]$", name):
            return "stride"
        if _POINTER.search(name) or name in self._pointers:
            return "buffer"
        if _REAL.search(name):
            return "real"
        return "seed" if "seed" in name.lower() else "size"

    def _map_calls(self, name: str) -> list[ast.Call]:
        return [call for call in self._calls() if ast.unparse(call.func) in (f"{name}.load", f"{name}.store")]

    def _dimensions(self) -> list[str]:
        """The sizes, and the constants that look like sizes."""
        fixed = (name for name in self._constants if name not in (*self._tuned, *self._followed))
        return [*self._sizes, *(name for name in fixed if _DEPTH.search(name) or re.fullmatch(r"[A-Z]|N_CTX", name))]

    def _strides_of(self, buffer: str) -> list[str]:
        """By the launch, where they are `x.stride(i)`, and else by their names, as `stride_am` is of `a_ptr`."""
        strides = [name for name in self._others if self._kinds[name] == "stride"]
        tensor = ast.unparse(self._passed[buffer]) if buffer in self._passed else None
        if by_launch := [
            n for n in strides if n in self._passed and ast.unparse(self._passed[n]).startswith(f"{tensor}.stride(")
        ]:
            return by_launch
        stem = _POINTER.sub("", buffer).lower()
        return [name for name in strides if re.match(rf"(stride_?{stem}|{stem}_\w*stride|ld{stem}$)", name.lower())]

    def _shape(self, buffer: str) -> list[str]:
        sizes = {name.lower(): name for name in self._dimensions()}
        for call in self._calls():  # a descriptor or a block pointer states it
            given = [*call.args, *(word.value for word in call.keywords)]
            if files.called(call).startswith("make_") and len(given) > 1 and _first_term(given[0]) == buffer:
                stated = [self._translated(size) for size in getattr(given[1], "elts", ())]
                if stated and all(stated):
                    return [str(size) for size in stated]
        letters = [stride[-1].lower() for stride in self._strides_of(buffer)]
        if letters and all(letter in sizes for letter in letters):
            return [sizes[letter] for letter in letters]
        return list(sizes.values())[-2:] if self._multiplies and len(sizes) == 3 else list(sizes.values())

    def _stride(self, name: str) -> str:
        """Tensors are taken to be dense, with their last dimension contiguous."""
        buffer = next((buffer for buffer in self._shapes if name in self._strides_of(buffer)), None)
        if buffer is None:
            return self._dimensions()[-1] if self._dimensions() else "1"
        strides, shape = self._strides_of(buffer), self._shapes[buffer]
        inner = len(strides) - 1 - strides.index(name) + (len(strides) == 1 or len(strides) < len(shape))
        return " * ".join(shape[-inner:]) if inner and shape else "1"

    def listed(self) -> list[Any]:
        return [Noted(*self._argument(name)) for name in self._others]

    def _argument(self, name: str) -> tuple[str, str]:
        kind, guess = self._kinds[name], f"CHECK: {name}"
        if kind in ("buffer", "map"):
            type = "i32" if _INDICES.search(name) else "f16" if self._multiplies else "f32"
            shape = self._shapes[name] or [str(_SIZES[1])]
            if kind == "map":
                tiles = [tile for tile in (*self._tuned, *self._constants) if _TILE.search(tile)] or ["64"]
                rank = max(
                    (len(getattr(call.args[0], "elts", "xy")) for call in self._map_calls(name) if call.args), default=2
                )
                box = self._box(name) or (tiles * rank)[:rank]
                shape = [self._size_of(tile) for tile in box]
                return f"tensor_map({type}[{', '.join(shape)}], [{', '.join(box)}])", guess
            # Where the grid's own size is an axis, it counts rows that no argument does.
            has_rows = self._has_own_grid() and "num_programs" not in ast.unparse(self._kernel)
            return f"{type}[{' * '.join([*['programs'] * has_rows, *shape])}]", guess
        if kind == "size":
            return name, ""
        literal = self._passed.get(name) or self._defaults.get(name)
        if isinstance(literal, ast.Constant) and isinstance(literal.value, int | float | None):
            return str(literal.value), name
        return self._stride(name) if kind == "stride" else {"real": "0.5", "seed": "1234"}[kind], guess

    def _box(self, name: str) -> list[str]:
        """As a hook of the autotuner sets it: `nargs["a_desc"].block_shape = [BLOCK_M, BLOCK_K]`."""
        value = self._assigned.get(f"[{name!r}].block_shape")
        tiles = [self._tile_named(ast.unparse(size)) for size in getattr(value, "elts", ())]
        return tiles if all(tiles) else []

    def _tile_named(self, text: str) -> str:
        known = (*self._tuned, *self._constants)
        return (
            text
            if text in known
            else next((name for name in known if _TILE.search(name) and name[-2:] == text[-2:]), "")
        )

    def _size_of(self, tile: str) -> str:
        sizes = self._dimensions()
        return (
            tile
            if tile in sizes
            else next((size for size in sizes if size.lower() == tile[-1].lower()), str(_SIZES[1] // 256))
        )

    def constants(self) -> dict[str, Any]:
        """The constants that neither the autotuner nor a heuristic gives, and the launch's options."""
        wanted = [name for name in self._constants if name not in (*self._tuned, *self._followed)]
        wanted += (
            name for name in ("num_warps", "num_stages") if name in self._passed and name not in (*wanted, *self._tuned)
        )
        return {name: self._constant(name) for name in wanted}

    def _constant(self, name: str) -> Any:
        given = self._passed.get(name) or self._defaults.get(name)
        given = self._assigned.get(given.id, given) if isinstance(given, ast.Name) else given
        if isinstance(given, ast.Constant):
            return "None" if given.value is None else given.value
        if isinstance(given, ast.Attribute) and ast.unparse(given).startswith("tl."):
            return ast.unparse(given)
        if name in ("num_warps", "num_stages"):
            return [2, 4, 8] if name == "num_warps" else [2, 3, 4]
        if _TILE.search(name):
            tiles = sum(bool(_TILE.search(other)) for other in self._constants)
            if given is not None and "next_power_of_2" in ast.unparse(given) and self._sizes:
                return Noted(self._usual_size(self._sizes[-1]), f"CHECK: the power of two from {self._sizes[-1]} up")
            return Noted([256, 1024, 4096] if tiles == 1 and not self._multiplies else [32, 64], _GUESS)
        if re.search(r"(?i)dtype", name):
            return Noted("tl.float16", _GUESS)
        if _SMS.search(name):
            return Noted(132, "CHECK: the SMs of an H100")
        if name in self._dimensions():
            return Noted(self._usual_size(name), _GUESS)
        if _SWITCH.search(name) or name in _tested(self._kernel):
            return Noted(False, _GUESS)
        return Noted(8 if _FEW.search(name) else 1, _GUESS)

    def _usual_size(self, name: str) -> int:
        large = [size for size in self._dimensions() if not (_FEW.search(size) or _DEPTH.search(size))]
        if name not in large:
            return 64 if _DEPTH.search(name) else 4
        is_row = self._has_own_grid() or len(large) < len(self._dimensions())
        return _SIZES.get(len(large) + is_row, 64)

    def sizes(self) -> dict[str, int]:
        return {name: self._usual_size(name) for name in self._sizes} | (
            {"programs": _SIZES[2]} if self._has_own_grid() else {}
        )

    def _has_own_grid(self) -> bool:
        """Whether nothing says how many programs there are, as where each takes one row."""
        return self._written_grid() is None and not self._tiled_axes()

    def grid(self) -> Any:
        if written := self._written_grid():
            return written
        return Noted(self._tiled_axes() or ["programs"], _GUESS)

    def _tiled_axes(self) -> list[str]:
        """Where the kernel multiplies each of its indices by a tile's side, a program for each tile of a size."""
        text, sizes, axes = ast.unparse(self._kernel), self._dimensions(), list[str]()
        for axis in sorted(set(re.findall(r"program_id\((?:axis=)?(\d)\)", text))):
            index = rf"tl\.program_id\((?:axis=)?{axis}\)"
            index = "|".join([index, *re.findall(rf"(\w+) = {index}", text)])
            tile = re.search(rf"\b(?:{index}) \* (\w+)", text)
            side = tile and tile[1] in self._constants and _TILE.search(tile[1]) and self._translated(ast.Name(tile[1]))
            if not (tile and side and sizes):
                return []
            size = next(
                (size for size in sizes if size.lower() == tile[1][-1].lower()), sizes[min(len(axes), len(sizes) - 1)]
            )
            axes.append(f"ceil_div({size}, {side})")
        return axes

    def _written_grid(self) -> list[str] | None:
        grid = self._call.func.slice if self._call else None
        grid = self._assigned.get(grid.id) if isinstance(grid, ast.Name) else grid
        grid = grid.body if isinstance(grid, ast.Lambda) else grid
        sides = [self._translated(side) for side in getattr(grid, "elts", ())]
        return [str(side) for side in sides] if sides and all(sides) else None

    def _translated(self, node: ast.expr) -> str | None:
        """The host's expression in terms of the sweep's axes, if it can be."""
        axes = {*self._sizes, *self._constants, *self._tuned}.difference(self._followed)
        passed_as = {
            ast.unparse(value): name
            for name, value in self._passed.items()
            if name in axes and not isinstance(value, ast.Constant)
        }
        known, depth = self._assigned | self._rules, 0

        class Translator(ast.NodeTransformer):
            def visit(self, node: Any) -> Any:
                nonlocal depth
                match node:
                    case ast.expr() if ast.unparse(node) in passed_as:
                        return ast.Name(passed_as[ast.unparse(node)])
                    case ast.Subscript(ast.Name(), ast.Constant(str() as name)):
                        return self.visit(ast.Name(name))
                    case ast.Name(name) if name not in axes and name in known and (depth := depth + 1) < 50:
                        return self.visit(copy.deepcopy(known[name]))
                    case ast.Lambda(_, body):
                        return self.visit(body)
                    case ast.Call(_, arguments) if files.called(node) in _FUNCTIONS:
                        return ast.Call(ast.Name(_FUNCTIONS[files.called(node)]), list(map(self.visit, arguments)), [])
                return self.generic_visit(node)

        try:
            expression = Expression(ast.unparse(Translator().visit(copy.deepcopy(node))))
        except InputError:
            return None
        return expression.text if expression.names <= axes else None


def _assignments(nodes: Any) -> dict[str, ast.expr]:
    """The first value of each name. A function that returns at once counts as its result."""
    found: dict[str, ast.expr] = {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value):
                found.setdefault(name, value)
            case ast.FunctionDef(name, _, [*_, ast.Return(value)]) if value:
                found = found | {name: value} | _assignments(node.body) | found
            case ast.FunctionDef(_, _, body):
                found = _assignments(inner for line in body for inner in ast.walk(line)) | found
            case ast.Assign([ast.Attribute(ast.Subscript(_, ast.Constant(name)), "block_shape")], value):
                found[f"[{name!r}].block_shape"] = value  # special cases tend to come first
    return found


def _pointers(function: ast.FunctionDef, helpers: dict[str, ast.FunctionDef]) -> set[str]:
    """The first term of each address, followed back through assignments and into the functions that it calls."""
    found, sums = list[str](), list[tuple[ast.expr, ast.expr]]()
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                sums += zip(targets, values, strict=False)
            case ast.Assign([target], value):
                sums.append((target, value))
            case ast.Call(_, arguments, keywords) if _ACCESSES.fullmatch(files.called(node)):
                found += map(_first_term, [*arguments, *(word.value for word in keywords)][:1])
            case ast.Call(_, arguments) if helper := helpers.get(files.called(node)):
                its = _pointers(helper, {name: other for name, other in helpers.items() if other is not helper})
                passed = zip(helper.args.args, arguments, strict=False)
                found += (_first_term(argument) for parameter, argument in passed if parameter.arg in its)
    for name in found:
        found += {_first_term(value) for target, value in sums if _first_term(target) == name}.difference(found)
    return set(found)


def _tested(function: ast.FunctionDef) -> set[str]:
    """The names that it takes as true or false."""
    tests = [node.test for node in ast.walk(function) if isinstance(node, ast.If | ast.IfExp)]
    for test in tests:
        tests += (
            test.values if isinstance(test, ast.BoolOp) else [test.operand] if isinstance(test, ast.UnaryOp) else []
        )
    return {test.id for test in tests if isinstance(test, ast.Name)}


def _first_term(node: ast.AST | None) -> str:
    while isinstance(node, ast.BinOp | ast.Subscript):
        node = node.left if isinstance(node, ast.BinOp) else node.value
    return node.id if isinstance(node, ast.Name) else ""
