"""Reads a problem's inputs and model arguments from its code."""

import ast
import re
import warnings
from contextlib import suppress
from datetime import date
from typing import Any

from pydantic import JsonValue

from runs.importers.facts import Facts, ModelArgument
from runs.importers.kernelbench.evaluator import InferredTensor, Namespace, Unsupported, is_number
from runs.manifests import digest_of_bytes

PROBLEM_KEY = re.compile(r"level([0-9]{1,3})/([0-9]{1,6})_([^/\\]+)\.py")

Items = list[tuple[str | None, Any]]


class TensorInput(Facts):
    name: str
    shape: tuple[int, ...]
    axes: tuple[str | None, ...]
    dtype: str


class Problem(Facts):
    digest: str
    size_bytes: int
    inputs: tuple[TensorInput | ModelArgument, ...]
    arguments: tuple[ModelArgument, ...]
    scalars: dict[str, int | float]
    commit: str | None = None  # the commit that its operation's digest names
    changed_on: date | None = None

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def tensors(self) -> list[TensorInput]:
        """Return the tensor inputs with at least one dimension, which are the ones that go into the manifests."""
        return [item for item in self.inputs if isinstance(item, TensorInput) and item.shape]


def read_problem(code: bytes) -> Problem:
    """Read a problem from its code without running it. Raise `Unsupported` if its inputs cannot be followed."""
    try:
        with warnings.catch_warnings(action="ignore"):  # docstrings with LaTeX in them
            module = ast.parse(code)
        constants = Namespace()
        for statement in module.body:
            constants.execute(statement)
        inputs = _inputs(_returned_items(module, "get_inputs", constants))
        given = _returned_items(module, "get_init_inputs", constants)
        arguments = _arguments(module, given, constants)
    except SyntaxError as error:
        raise Unsupported(f"line {error.lineno}: not valid Python: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise Unsupported("the code is nested too deeply") from None
    axes = _axis_names(inputs)
    scalars = {name.lower(): value for name, value in given if name and is_number(value) and name.lower() not in axes}
    return Problem(
        digest=digest_of_bytes(code), size_bytes=len(code), inputs=inputs, arguments=arguments, scalars=scalars
    )


def _function(body: list[ast.stmt], name: str) -> ast.FunctionDef | None:
    """Return the last definition of the named function in `body`, if any."""
    return next((node for node in body[::-1] if isinstance(node, ast.FunctionDef) and node.name == name), None)


def _returned_items(module: ast.Module, name: str, constants: Namespace) -> Items:
    """Evaluate the list that the module's function of this name returns."""
    function = _function(module.body, name)
    if function is None:
        raise Unsupported(f"there is no {name}()")
    scope = Namespace(constants.names)
    for statement in function.body:
        if isinstance(statement, ast.Return) and isinstance(statement.value, ast.List | ast.Tuple):
            return scope.items(statement.value.elts)
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            raise Unsupported.at(statement, "does not return a plain list")
        scope.execute(statement)
    raise Unsupported(f"{name}() returns nothing")


def _inputs(items: Items) -> tuple[TensorInput | ModelArgument, ...]:
    inputs: list[TensorInput | ModelArgument] = []
    for position, (name, value) in enumerate(items, 1):
        if isinstance(value, InferredTensor):
            name = name.lower() if name else f"input_{value.ordinal}"
            inputs.append(TensorInput(name=name, shape=value.shape, axes=value.axes, dtype=value.dtype))
        elif is_number(value):
            inputs.append(ModelArgument(name=name.lower() if name else f"number_{position}", value=value))
        else:
            raise Unsupported(f"input {position} is neither a tensor nor a number")
    if len({item.name for item in inputs}) < len(inputs):
        raise Unsupported("two inputs have one name in lower case")
    return tuple(inputs)


def _axis_names(inputs: tuple[TensorInput | ModelArgument, ...]) -> set[str]:
    """Return the names of the tensors' axes. Raise `Unsupported` if one name has two sizes."""
    sizes: dict[str, int] = {}
    for tensor in inputs:
        if isinstance(tensor, TensorInput):
            for axis, size in zip(tensor.axes, tensor.shape, strict=True):
                if axis and sizes.setdefault(axis, size) != size:
                    raise Unsupported(f"two different sizes are named {axis} in lower case")
    return set(sizes)


def _arguments(module: ast.Module, given: Items, constants: Namespace) -> tuple[ModelArgument, ...]:
    """Return the arguments given to the model's constructor, followed by the defaults of its other parameters.

    Each is named after the parameter that receives it, which is not always the variable's name.
    """
    models = [node for node in module.body if isinstance(node, ast.ClassDef) and node.name == "Model"]
    constructor = _function(models[-1].body, "__init__") if models else None
    parameters = [parameter.arg for parameter in constructor.args.args[1:]] if constructor else []
    arguments = [
        ModelArgument(
            name=parameters[index] if index < len(parameters) else variable or f"argument_{index + 1}",
            value=_as_json(value),
        )
        for index, (variable, value) in enumerate(given)
    ]
    defaults = dict(zip(parameters[::-1], constructor.args.defaults[::-1], strict=False)) if constructor else {}
    for name in parameters[len(given) :]:
        with suppress(KeyError, Unsupported):  # a default such as nn.LayerNorm is not a value
            arguments.append(ModelArgument(name=name, value=_as_json(constants.value(defaults[name])), is_default=True))
    return tuple(arguments)


def _as_json(value: Any) -> JsonValue:
    if isinstance(value, InferredTensor):
        raise Unsupported("a model argument is a tensor")
    return [_as_json(item) for item in value] if isinstance(value, tuple) else value
