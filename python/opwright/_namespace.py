"""What `load` returns: one real Python function for each operator."""

import difflib
import functools
import importlib
import inspect
import keyword
import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, cast

from opwright import _saved
from opwright._errors import Error
from opwright._library import Library, Operator

Function = Callable[..., Any]


class Operators(ModuleType):
    """The module that `load` and `inline` return, with a function for each operator.

    `__all__` lists the operators, and `__file__` is the library's path. `__name__` is the name
    under which the host knows this build, and `__isa__` is the instruction set that its kernels
    use.
    """

    def __init__(self, library: Library, host: str, define: Callable[[Operator], Function]) -> None:
        super().__init__(library.name, f"The operators of {library.path}.")
        self.__file__ = str(library.path)
        self.__all__ = list(library.ops)
        self.__refusals__ = library.refusals
        self.__isa__ = library.level
        self.__saved_as__ = _saved.remember(self, host, library)
        for op in library.ops.values():
            function: Any = define(op)
            function.__opwright__, function.__module__ = op, self.__saved_as__
            setattr(self, op.name, function)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__saved_as__,)

    def __getattr__(self, name: str) -> Function:
        if name in self.__refusals__:
            raise Error(self.__refusals__[name])
        near = difflib.get_close_matches(name, self.__all__, 1)
        advice = f"; did you mean '{near[0]}'?" if near else ""
        raise AttributeError(f"library {self.__name__} has no operator '{name}'{advice}")

    def __repr__(self) -> str:
        return (
            f"<opwright library {self.__name__} at level {self.__isa__}: {', '.join(self.__all__)}>"
        )


def _docstring(op: Operator) -> str:
    lines = [op.doc or f"{op.library.declared_name}::{op.name}"]
    for title, parameters in (("Args", op.parameters), ("Returns", op.outputs)):
        lines += ["", f"{title}:"] if parameters else []
        lines += [f"    {p.name}: {p.rule}" + (f". {p.doc}" if p.doc else "") for p in parameters]
    return "\n".join(lines)


def _accepting_keywords(function: Function) -> Function:
    """`lambda` is declared as `lambda_`, and may still come by its own name in a ** dict."""

    @functools.wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        return function(*args, **{k + "_" * keyword.iskeyword(k): v for k, v in named.items()})

    return call


def _is_literal(default: Any) -> bool:
    return isinstance(default, int) or (isinstance(default, float) and math.isfinite(default))


def define_function(
    op: Operator, body: str, helpers: Mapping[str, Any], options: Sequence[str] = ()
) -> Function:
    """A function with the operator's signature. In `body`, {inputs}, {arguments} and {0} are names.
    `options` are the host's own arguments, which can only be named, and default to None.

    It is compiled, and not a closure over *args, so that Python itself binds the arguments and
    torch.compile keeps a cache for each operator. Helpers start with _, as no parameter does.
    """
    names = [p.name + "_" * keyword.iskeyword(p.name) for p in op.parameters]
    if not all(name.isidentifier() for name in (op.name, *names, *options)):
        raise Error(f"{op.library.path} is damaged: {op.name!r} has a name that is no identifier")
    arguments = "".join(f"{name}, " for name in names)
    inputs = "".join(f"{name}, " for name in names[: len(op.inputs)])
    # Numbers in the code are constants to torch.compile, where those in __defaults__ would be
    # inputs of the graph. The library supplies every other default itself.
    lines = [
        f"if {name} is None: {name} = {p.default!r}"
        for name, p in zip(names, op.parameters, strict=True)
        if _is_literal(p.default)
    ]
    lines += body.format(*names, inputs=inputs, arguments=arguments).splitlines()
    # The attributes of an operator that takes `any` can only be named.
    by_position = len(op.inputs) - 1 if op.takes_any else len(names)
    declared = ["*" * (i == by_position) + name for i, name in enumerate(names)]
    declared += ["*"] * bool(options and not op.takes_any) + list(options)
    source = "\n    ".join([f"def {op.name}({', '.join(declared)}):", *lines])
    scope = dict(helpers)
    exec(compile(source, f"<opwright {op.name}>", "exec"), scope)
    function = scope[op.name]

    # After the first default, a required argument defaults to None, which the library refuses.
    skippable = [p.optional or p.default is not None for p in op.parameters]
    first = skippable.index(True) if any(skippable) else len(skippable)
    named = [i for i in range(by_position + 1, len(names)) if skippable[i]]
    function.__defaults__ = tuple(p.default for p in op.parameters[first:by_position])
    function.__kwdefaults__ = {names[i]: op.parameters[i].default for i in named}
    function.__kwdefaults__ |= dict.fromkeys(options)
    function.__signature__ = inspect.signature(function)
    function.__defaults__ = (None,) * len(function.__defaults__)
    function.__kwdefaults__ = dict.fromkeys(function.__kwdefaults__) or None
    function.__doc__ = _docstring(op)
    has_keyword = any(keyword.iskeyword(p.name) for p in op.parameters)
    return _accepting_keywords(function) if has_keyword else cast(Function, function)
