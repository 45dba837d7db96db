"""Works out the constants and tensor shapes in a problem's code from its syntax tree. Nothing is run."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from runs.manifests.fields import MAX_SAFE_INTEGER

MAX_SEQUENCE_ITEMS = 1024

_ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_CASTS = {"float": "fp32", "double": "fp64", "half": "fp16", "bfloat16": "bf16", "long": "int64", "bool": "bool"}
_SHAPE_KEEPING = {"triu", "tril", "softmax"}


class Unsupported(ValueError):
    """The code does something that cannot be followed without running it."""

    @classmethod
    def at(cls, node: ast.expr | ast.stmt, why: str = "cannot be worked out without running it") -> "Unsupported":
        return cls(f"line {node.lineno}: `{ast.unparse(node).splitlines()[0][:80]}` {why}")


@dataclass(frozen=True)
class InferredTensor:
    shape: tuple[int, ...]
    axes: tuple[str | None, ...]  # the variable that gave each size
    dtype: str
    ordinal: int  # which of the function's tensor constructors made it


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


class Namespace:
    """Variables and their values. One that could not be evaluated holds an `Unsupported`, raised only if it is used."""

    def __init__(self, names: dict[str, Any] | None = None) -> None:
        self.names = dict(names or {})
        self.constructors = 0

    def execute(self, statement: ast.stmt) -> None:
        """Apply an assignment. If a statement cannot be followed, mark the names that it changes as unsupported."""
        try:
            match statement:
                case ast.Assign(targets=targets, value=node):
                    value = self.value(node)
                    for target in targets:
                        self._assign(target, value)
                case ast.AnnAssign(target=target, value=ast.expr() as node):
                    self._assign(target, self.value(node))
                case ast.FunctionDef() | ast.ClassDef():
                    self.names[statement.name] = Unsupported.at(statement)
                case _:
                    raise Unsupported.at(statement)
        except Unsupported as reason:
            self.names |= dict.fromkeys(self._names_changed_by(statement), reason)

    def _names_changed_by(self, statement: ast.stmt) -> set[str]:
        changed = set()
        for node in ast.walk(statement):
            match node:
                case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                    changed.add(name)
                case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()):
                    changed.add(name)
                case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))) if name in self.names:
                    changed.add(name)  # such as sizes.append(3)
        return changed

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                self.names[name] = value
            case ast.Tuple(elts=parts) | ast.List(elts=parts) if isinstance(value, tuple) and len(value) == len(parts):
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item)
            case _:
                raise Unsupported.at(target)

    def value(self, node: ast.expr) -> Any:
        """Evaluate an expression, or raise `Unsupported`."""
        match node:
            case ast.Constant(value=bool() | str() | None as constant):
                return constant
            case ast.Constant(value=int() | float() as number):
                return _bounded(number, node)
            case ast.Name(id=name) if name in self.names:
                if isinstance(value := self.names[name], Unsupported):
                    raise value
                return value
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return _bounded(tuple(value for _, value in self.items(items)), node)
            case ast.UnaryOp(op=ast.USub(), operand=operand) if is_number(value := self.value(operand)):
                return -value
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
                return self._arithmetic(node)
            case ast.Attribute(attr="shape" | "T") if isinstance(tensor := self.value(node.value), InferredTensor):
                transposed = replace(tensor, shape=tensor.shape[::-1], axes=tensor.axes[::-1])
                return tensor.shape if node.attr == "shape" else transposed
            case ast.Call():
                return self._call(node)
        raise Unsupported.at(node)

    def items(self, nodes: list[ast.expr]) -> list[tuple[str | None, Any]]:
        """Evaluate a list's items to (name, value) pairs. The name is None unless the item is a bare variable."""
        items: list[tuple[str | None, Any]] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append((node.id if isinstance(node, ast.Name) else None, self.value(node)))
            elif isinstance(values := self.value(node.value), tuple):
                items += [(None, value) for value in values]
            else:
                raise Unsupported.at(node)
        return items

    def _arithmetic(self, node: ast.BinOp) -> Any:
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(left, InferredTensor) or isinstance(right, InferredTensor):
            return _broadcast(left, right, node)
        kinds = {type(left), type(right)}
        repeats = isinstance(node.op, ast.Mult) and kinds == {tuple, int}
        joins = isinstance(node.op, ast.Add) and kinds == {tuple}
        if not (repeats or joins or kinds <= {int, float}):
            raise Unsupported.at(node)
        count = left if isinstance(right, tuple) else right
        if (repeats and count > MAX_SEQUENCE_ITEMS) or (isinstance(node.op, ast.Pow) and abs(right) > 64):
            raise Unsupported.at(node, "is too large")
        try:
            return _bounded(_ARITHMETIC[type(node.op)](left, right), node)
        except ArithmeticError:
            raise Unsupported.at(node, "has no value") from None

    def _call(self, node: ast.Call) -> InferredTensor:
        if not isinstance(node.func, ast.Attribute) or {keyword.arg for keyword in node.keywords} - {"dim", "diagonal"}:
            raise Unsupported.at(node)
        function, owner, arguments = node.func.attr, node.func.value, node.args
        if isinstance(owner, ast.Name) and owner.id == "torch":
            if function in ("rand", "randn"):
                return self._construct(arguments, "fp32", node)
            if function == "randint" and len(arguments) in (2, 3):
                return self._construct(arguments[-1:], "int64", node)
            if function not in _SHAPE_KEEPING or not arguments:
                raise Unsupported.at(node)
            owner = arguments[0]
        tensor = self.value(owner)
        if not isinstance(tensor, InferredTensor) or function not in {*_CASTS, *_SHAPE_KEEPING}:
            raise Unsupported.at(node)
        return replace(tensor, dtype=_CASTS.get(function, tensor.dtype))

    def _construct(self, sizes: list[ast.expr], dtype: str, node: ast.Call) -> InferredTensor:
        """Return the tensor that a constructor such as `torch.rand` makes from these size arguments."""
        if len(sizes) == 1 and isinstance(sizes[0], ast.Tuple | ast.List):
            sizes = sizes[0].elts
        items = self.items(sizes)
        if len(items) == 1 and isinstance(items[0][1], tuple):
            items = [(None, size) for size in items[0][1]]
        shape = tuple(size for _, size in items)
        if not all(type(size) is int and size >= 0 for size in shape):
            raise Unsupported.at(node, "has a size that is not a whole number")
        self.constructors += 1
        return InferredTensor(shape, tuple(name and name.lower() for name, _ in items), dtype, self.constructors)


def _item_count(value: Any) -> int:
    """Count the value itself and everything nested in it."""
    return 1 + sum(map(_item_count, value)) if isinstance(value, tuple) else 1


def _bounded(value: Any, node: ast.expr) -> Any:
    """Return the number or tuple, or raise `Unsupported` if it is too large."""
    if isinstance(value, tuple):
        fits = _item_count(value) <= MAX_SEQUENCE_ITEMS
    else:
        fits = abs(value) <= MAX_SAFE_INTEGER if type(value) is int else type(value) is float and math.isfinite(value)
    if not fits:
        raise Unsupported.at(node, "is too large")
    return value


def _broadcast(left: Any, right: Any, node: ast.BinOp) -> InferredTensor:
    """Return the result of arithmetic on a tensor. Raise `Unsupported` if its shape or dtype might change."""
    tensors = [side for side in (left, right) if isinstance(side, InferredTensor)]
    widest = max(tensors, key=lambda tensor: len(tensor.shape))
    if any(tensor.dtype != widest.dtype for tensor in tensors) or not widest.dtype.startswith(("fp", "bf")):
        raise Unsupported.at(node, "may change the dtype")
    sizes = zip_longest(widest.shape[::-1], *(tensor.shape[::-1] for tensor in tensors), fillvalue=1)
    keeps_shape = all(size in (kept, 1) for kept, *others in sizes for size in others)
    if not keeps_shape or not all(isinstance(side, InferredTensor) or is_number(side) for side in (left, right)):
        raise Unsupported.at(node, "may change the shape")
    return widest
