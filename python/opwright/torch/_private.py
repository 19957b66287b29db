"""Every name of PyTorch's that is not public, each with the reason that no public one will do."""

import contextlib
import copy
import functools
import importlib
import operator
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._functorch.pyfunctorch import retrieve_current_functorch_interpreter
from torch._functorch.utils import enable_single_level_autograd_function
from torch._higher_order_ops import auto_functionalize
from torch._library.effects import EffectType
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils._python_dispatch import _disable_current_modes

from opwright import _process

_C: Any = torch._C

# A loop in Python would cost more than a call, and transforms have no public test at all.
any_requires_grad = _C._any_requires_grad
transforms_active = _C._are_functorch_transforms_active
any_autocast = _C._is_any_autocast_enabled
in_function_mode = _C._is_torch_function_mode_enabled
# What the dispatcher does first to a tensor that has outlived a transform.
unwrap_if_dead = _C._functorch.unwrap_if_dead

# No call has this dispatch key, so a kernel waits there for the library's gate to call it.
PARKING_KEY = "TESTING_ONLY_GenericWrapper"


class Defaults(torch.library.Library):
    """Registrations that give way to a user's, whether those come earlier or later."""

    def __init__(self, library: str) -> None:
        super().__init__(library, "FRAGMENT")  # type: ignore[no-untyped-call]

    def has(self, name: str, key: str) -> bool:
        return bool(_C._dispatch_has_kernel_for_dispatch_key(f"{self.ns}::{name}", key))

    def impl(self, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        name = op_name.rpartition("::")[2]
        # A decomposition is a Meta kernel too, and PyTorch allows no other beside it.
        rivals = [dispatch_key, *["CompositeImplicitAutograd"] * (dispatch_key == "Meta")]
        if not any(self.has(name, key) for key in rivals):
            super().impl(name, fn, dispatch_key, **options)  # type: ignore[no-untyped-call]
            # Older versions refuse a second kernel for whatever is listed here.
            torch.library._impls.discard(f"{self.ns}/{name}/{dispatch_key}")

    def autocast(self, name: str, key: str, kernel: Callable[..., Any]) -> None:
        """register_autocast can replace only a kernel that is the Python dispatcher's too."""
        if not self.has(name, key):
            overload = getattr(getattr(torch.ops, self.ns), name).default
            overload.py_impl(getattr(_C.DispatchKey, key))(kernel)
            self.impl(name, kernel, key)

    def fake(self, name: str, kernel: Callable[..., Any], watch: Callable[..., None]) -> None:
        """`watch` is given the arguments whenever a user's fake kernel runs in place of this."""
        qualified = f"{self.ns}::{name}"
        holder: Any = torch._library.simple_registry.singleton.find(qualified).fake_impl
        register = holder.register

        def watched(theirs: Callable[..., Any], *arguments: Any) -> Any:
            watch(*arguments)
            return theirs(*arguments)

        def register_theirs(
            theirs: Any, *rest: Any, allow_override: bool = True, **named: Any
        ) -> Any:
            allowed = allow_override or len(holder.kernels) == 1
            return register(
                functools.partial(watched, theirs), *rest, allow_override=allowed, **named
            )

        for earlier in holder.kernels:
            earlier.func = functools.partial(watched, earlier.func)
        torch.library.register_fake(qualified, kernel, lib=self, allow_override=True)
        holder.kernels.insert(0, holder.kernels.pop())  # the last is the one that runs
        holder.register = register_theirs


def has_users_rule(overload: Any) -> bool:
    """For autograd or autocast, or a decomposition. Only this listing says whose a kernel is."""
    listed = _C._dispatch_dump(overload.name())
    places = re.findall(r"^(?:Auto|CompositeImplicit)\S*: registered at (.*?):\d", listed, re.M)
    return not all(place == __file__ or place.endswith("hosts/torch/private.c") for place in places)


def in_dual_level() -> bool:
    return forward_ad._current_level >= 0


def entry_of(overload: Any) -> Any:
    """The dispatcher's own function. Calling the overload adds a Python frame."""
    entry = overload._op
    return entry.entry if isinstance(entry, _Intercepted) else entry


def schema_of(overload: Any) -> Any:
    """An overload has no public signature."""
    return overload._schema


class _Intercepted:
    def __init__(self, entry: Any, call: Callable[..., Any]) -> None:
        self.entry, self.call = entry, call

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self.call(self.entry, arguments, named)

    def __hash__(self) -> int:  # which is the operator's too
        return hash(self.entry)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.entry, name)


def intercept(overload: Any, call: Callable[..., Any]) -> None:
    """Has torch.ops give `call` its entry and arguments. No kernel or hook sees an attribute until
    the dispatcher has made a number of it."""
    for function in (overload, overload.overloadpacket):
        function._op = _Intercepted(function._op, call)
    torch.jit._builtins._register_builtin(overload.overloadpacket._op, overload.name())


BELOW_AUTOGRAD = _C._after_autograd_keyset


def redispatch_of(overload: Any) -> Any:
    """The same as overload.redispatch, less a Python frame."""
    return overload._handle.redispatch_boxed


def below_autograd(overload: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    """register_autograd refuses an operator that writes in place, and torch.func refuses what it
    makes. So operators have autograd kernels of their own, which go on like this."""
    with _C._AutoDispatchBelowAutograd():
        return overload.redispatch(keys & BELOW_AUTOGRAD, *arguments)


def on_backend(overload: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    """How a kernel for BackendSelect goes on. Dispatch keys have no public names."""
    return overload.redispatch(keys.remove(_C.DispatchKey.BackendSelect), *arguments)


class InDispatcher(_SingleLevelFunction):
    """An autograd function for such a kernel. A public one is applied above torch.func's
    transforms, and a kernel is below them."""

    # Compiled autograd asks this of every function.
    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)

    @classmethod
    def run(cls, *arguments: Any) -> Any:
        if not transforms_active():
            return cls.apply(*arguments)  # type: ignore[attr-defined]
        with enable_single_level_autograd_function():
            return cls.apply(*arguments)  # type: ignore[attr-defined]


def function_of(name: str, forward: Any, backward: Any, traceable_backward: Any) -> Any:
    """The `apply` of such a function, for use outside transforms. The engine calls its node's
    `apply`, which would look for `backward` each time. Compiled autograd traces the other."""
    methods = {"forward": staticmethod(forward), "backward": staticmethod(traceable_backward)}
    function: Any = type(name, (InDispatcher,), methods)
    function._backward_cls.apply = backward
    return function.apply


# Such a function turns forward mode off, and the transforms below it need it back.
forward_mode_enabled = _C._is_fwd_grad_enabled
set_forward_mode = forward_ad._set_fwd_grad_enabled


@functools.cache
def _key_set(*keys: str) -> Any:
    sets = (_C.DispatchKeySet(getattr(_C.DispatchKey, key)) for key in keys)
    return functools.reduce(operator.or_, sets)


def without_key(*keys: str) -> Any:
    """How a kernel for autocast or vmap calls on without reaching itself again."""
    return _C._ExcludeDispatchKeyGuard(_key_set(*keys))


def keys_guard(key: str) -> Callable[[], Any]:
    """The same, made ready for a kernel that is in a hurry."""
    return functools.partial(_C._ExcludeDispatchKeyGuard, _key_set(key))


def base_of(tensor: torch.Tensor) -> torch.Tensor:
    """Nothing public says what a view is a view of."""
    return tensor if tensor._base is None else tensor._base


def in_checkpoint_replay() -> bool:
    """torch.utils.checkpoint does not tell a function that it is being run again."""
    if _C._current_graph_task_id() < 0:
        return False
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "torch.utils.checkpoint":
        frame = frame.f_back
    return frame is not None


# A rule for vmap is not called if no input is batched. A kernel that is must do this by itself.
current_vmap: Callable[[], Any] = retrieve_current_functorch_interpreter
level_of = _C._functorch.maybe_get_level
add_batch_dim = _C._functorch._add_batch_dim
unwrap_batched = _C._functorch._unwrap_batched
vmap_level = _C._functorch.current_level


def _choose_rules(overload: Any, choose: Callable[[type, Any], Any]) -> None:
    """`choose` is given each mode or subclass that a call meets, and the rule for it so far.
    register_torch_dispatch needs the class imported, and allows no later rule of the user's."""
    holder: Any = torch._library.simple_registry.singleton.find(
        overload.name()
    ).torch_dispatch_rules
    if "find" not in vars(holder):
        theirs = copy.copy(holder)
        holder.find, holder.register = theirs.find, theirs.register
    earlier = holder.find
    holder.find = lambda kind: choose(kind, earlier(kind))


def _imported(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)


def on_dtensors(overload: Any, rule: str, subject: Any) -> None:
    """Calls that function of _dtensor.py, unless a user has registered a rule of any kind.
    The public ways need DTensor's slow import, and do not give way to what is registered later."""

    def dispatch(_: Any, __: Any, ___: Any, arguments: Any, named: Any) -> Any:
        return getattr(importlib.import_module("._dtensor", __package__), rule)(subject, arguments)

    def choose(kind: type, found: Any) -> Any:
        is_ours = not found and is_dtensor(kind) and not _has_strategy(kind, overload)
        return dispatch if is_ours else found

    _choose_rules(overload, choose)


def on_counting_flops(overload: Any, formula: Callable[..., int]) -> None:
    """For a counter that has no formula. register_flop_formula would refuse a user's later one."""

    def dispatch(mode: Any, function: Any, types: Any, arguments: Any, named: Any) -> Any:
        mode.counter.flop_registry.setdefault(overload.overloadpacket, formula)
        return mode.__torch_dispatch__(function, types, arguments, named)

    def choose(kind: type, found: Any) -> Any:
        counts = kind is _imported("torch.utils.flop_counter", "_FlopCounterMode")
        return dispatch if counts and not found else found

    _choose_rules(overload, choose)


def _onnx_export() -> dict[str, Any] | None:
    """The `exported_program` and `registry` with which this thread is in the ONNX exporter's second
    trace. Every program has that one, however it was made."""
    trace = _imported("torch.onnx._internal.exporter._fx_passes", "decompose_with_registry")
    frame: Any = trace and sys._getframe()
    while frame and frame.f_code is not trace.__code__:
        frame = frame.f_back
    return frame.f_locals if frame else None


@functools.cache
def _unwrapped_for_onnx() -> set[Any]:
    """After run_decompositions, a call that writes is inside a wrapper that the exporter cannot
    translate. For the operators in this set, it traces the call itself, on copies."""
    module: Any = auto_functionalize
    table, overloads = module.auto_functionalized_v2.python_key_table, set[Any]()
    as_usual = table[FunctionalTensorMode]

    def dispatch(mode: Any, overload: Any, /, **named: Any) -> Any:
        if overload not in overloads or not _onnx_export():
            return as_usual(mode, overload, **named)
        with mode:
            # Its own copies keep their strides, which ONNX cannot say.
            named["_all_bases"] = [base.clone() for base in named["_all_bases"]]
            return module.auto_functionalized_v2_dense(overload, (), **named)

    table[FunctionalTensorMode] = dispatch
    return overloads


def on_onnx_export(overload: Any, rule: Callable[[Sequence[Any]], Any]) -> None:
    """Traces `rule` in place of a call, unless the user has given the exporter a translation. That
    argument is the only public way, and would be needed in every export."""

    def dispatch(mode: Any, _: Any, __: Any, arguments: Any, ___: Any) -> Any:
        with mode:
            return rule(arguments)

    def choose(kind: type, found: Any) -> Any:
        export = kind is FunctionalTensorMode and _onnx_export()
        return dispatch if export and not export["registry"].is_registered(overload) else found

    _choose_rules(overload, choose)
    _unwrapped_for_onnx().add(overload)


def is_dtensor(kind: type) -> bool:
    return kind is _imported("torch.distributed.tensor", "DTensor")


def _has_strategy(dtensor: Any, overload: Any) -> bool:
    known = vars(dtensor._op_dispatcher.sharding_propagator)
    tables = ("op_strategy_funcs", "op_single_dim_strategy_funcs", "op_to_rules")
    return overload in dtensor._op_dispatcher._custom_op_handlers or any(
        overload in known.get(table, ()) for table in tables
    )


def replicates_plain_tensors() -> bool:
    """Inside implicit_replication(), which has no public test."""
    return bool(
        sys.modules["torch.distributed.tensor"].DTensor._op_dispatcher._allow_implicit_replication
    )


def keep_in_order(registry: Any, name: str) -> None:
    """The one way to stop torch.compile from merging, dropping and moving calls."""
    registry._register_effectful_op(f"{registry.ns}::{name}", EffectType.ORDERED)


def add_tags(overload: Any, *tags: torch.Tag) -> None:
    """The stable ABI cannot give tags before 2.12, and Python gives them only as it defines."""
    overload._tags = [*overload.tags, *tags]


def on_functionalizing(registry: Any, overload: Any, rule: Callable[..., Any]) -> None:
    """Where torch.compile takes writes out of a graph, `rule` is given the arguments and a function
    that does what it would have. The mode that does this has no public name."""

    def dispatch(mode: Any, function: Any, types: Any, arguments: Any, named: Any) -> Any:
        return rule(
            mode, arguments, lambda: mode.__torch_dispatch__(function, types, arguments, named)
        )

    torch.library.register_torch_dispatch(overload, FunctionalTensorMode, dispatch, lib=registry)


def traced_base_of(tensor: torch.Tensor) -> torch.Tensor:
    """What that mode takes for a view's base. In inference mode a tensor does not know."""
    base: torch.Tensor | None = auto_functionalize.get_base(tensor)
    return tensor if base is None else base


def _copy_at_offset(tensor: torch.Tensor) -> torch.Tensor:
    """The graph goes on to view it as it would the tensor, so it keeps the offset too."""
    layout: Any = tensor.shape, tensor.stride(), tensor.storage_offset()
    room = tensor.new_empty(torch._prims_common.compute_required_storage_length(*layout))
    return room.as_strided(*layout).copy_(tensor)


def place_copies_of_bases(prefix: str) -> bool:
    """Inductor copies a tensor that it cannot write in place from the start of its storage, and
    takes the tensor's own start for that. For operators whose names have this prefix, only the
    tensor is read. Returns whether that is so for the graph being traced. There is no hook."""
    module: Any = auto_functionalize
    generate = getattr(module, "_generate_new_op_kwargs_from_bases", None)
    config = importlib.import_module("torch._inductor.config")
    if not generate or torch.compiler.is_exporting() or not config.enable_auto_functionalized_v2:
        return False

    def placing(schema: Any, named: Any, bases: Any, copied: Any, *rest: Any, **more: Any) -> Any:
        if f"::{prefix}" in schema.name:
            bases = [_copy_at_offset(base) if i in copied else base for i, base in enumerate(bases)]
            copied = ()
        return generate(schema, named, bases, copied, *rest, **more)

    _process.once(prefix, lambda: setattr(module, "_generate_new_op_kwargs_from_bases", placing))
    return True


def lower_offsets() -> None:
    """Inductor has no rule for a symbolic storage offset, and may take it for 0."""
    lowering = importlib.import_module("torch._inductor.lowering")

    def as_traced(_: Any) -> Any:
        offset = lowering.V.graph.current_node.meta["val"]
        return expression_of(offset) if isinstance(offset, torch.SymInt) else offset

    lowering.lowerings[torch.ops.aten.sym_storage_offset.default] = as_traced


def dynamo_graph() -> Any:
    """The graph that Dynamo is making, or None. A fake kernel is not told."""
    with contextlib.suppress(KeyError, AttributeError):
        tracer = sys.modules["torch._dynamo"].symbolic_convert.InstructionTranslator
        return tracer.current_tx().output
    return None


def is_compiling_now() -> bool:
    """In any stage of torch.compile. In older versions is_compiling() holds only in the first."""
    return torch._guards.CompileContext.try_get() is not None


def is_traced_plainly(tensor: torch.Tensor) -> bool:
    """Whether it stands for a tensor of no subclass. The tracers' own have no public names."""
    return type(tensor) in (FakeTensor, FunctionalTensor)


def skip_precompile_cache(graph: Any) -> None:
    """That cache is keyed by a function's name and line alone, and only this keeps a graph out."""
    if torch._dynamo.config.caching_precompile:
        graph.bypass_package("an opwright library may be rebuilt")


def storage_of(tensor: torch.Tensor) -> int | None:
    """A number that just the tensors with this one's storage share, even if they are fake."""
    return tensor.untyped_storage()._cdata if _C._has_storage(tensor) else None


def inputs_behind(graph: Any, tensors: Sequence[torch.Tensor]) -> dict[Any, torch.Tensor]:
    """The inputs of Dynamo's graph whose storage these have, by where Dynamo found each."""
    storages = set(map(storage_of, tensors)) - {None}
    return {
        tracked.source: tracked.fake
        for tracked in graph.tracked_fakes
        if isinstance(tracked.fake, FakeTensor)
        and storage_of(tracked.fake) in storages
        # It also tracks the base of each view, which is no input unless the function reads it.
        and (
            getattr(tracked.source, "member", "") != "_base"
            or tracked.source in graph.input_source_to_var
        )
    }


def compiled_as_one(left: torch.Tensor, right: torch.Tensor) -> bool:
    """Whether torch.compile would pass two inputs of one storage as their base, and view that."""
    fake = isinstance(left, FakeTensor)
    with left.fake_mode.shape_env.suppress_guards() if fake else contextlib.nullcontext():  # type: ignore[attr-defined]
        return bool(_C._dynamo.guards.compute_overlapping_tensors([left, right], symbolic=fake))


def _build_guard(sources: Sequence[Any], holds: Callable[..., bool], builder: Any, _: Any) -> None:
    names = ", ".join(builder.arg_ref(source.make_guard(_build_guard)) for source in sources)
    scope = {**torch._dynamo.guards._get_closure_vars(), "lie_as_before": holds}
    code = [f"lie_as_before({names})"]
    builder.add_python_lambda_leaf_guard_to_root(code, code, closure_vars=scope)


def guard(graph: Any, sources: Sequence[Any], holds: Callable[..., bool]) -> None:
    """Has Dynamo compile again unless `holds` is true of those inputs. It has no public guards."""
    graph.guards.add(sources[0].make_guard(functools.partial(_build_guard, sources, holds)))


def keep_onnx_nodes() -> None:
    """The exporter's first passes drop an unused symbolic node, whose operator is not public."""
    torch.fx.node.has_side_effect(torch.ops.onnx_symbolic._symbolic_multi_out.default)


# What a fake kernel does with a symbolic size. torch._check is documented, despite its name.
check = torch._check


def hint_of(size: torch.SymInt) -> int | None:
    """Its value in the example, if it has one. int() would fix it to that."""
    return None if size.node.hint is None else int(size.node.hint)


def real_hint_of(number: Any) -> float | None:
    return None if number.node.hint is None else float(number.node.hint)


def reads_a_float(number: torch.SymFloat) -> bool:
    return not all(symbol.is_integer for symbol in number.node.expr.free_symbols)


def stays_exact(number: Any) -> bool:
    """Where an integer meets a symbolic float, the compiler works it out in f32. So this guards
    that each one fits in 24 bits."""
    if not isinstance(number, torch.SymFloat) or not reads_a_float(number):
        return True
    parts = [number.node.expr]
    for part in parts:
        parts += part.args
    integers = [part for part in parts if part.is_integer and part.free_symbols]
    holds = number.node.shape_env.evaluate_expr  # type: ignore[union-attr]
    return all(holds(part <= 2**24) and holds(part >= -(2**24)) for part in integers)


def expression_of(size: torch.SymInt) -> Any:
    return size.node.expr


def constant_of(tensor: torch.Tensor) -> torch.Tensor | None:
    """In the ONNX exporter's second trace, a tensor's data if it is a constant of the program."""
    export: Any = _onnx_export()
    fake = tensor.from_functional()  # type: ignore[attr-defined]
    with outside_export():
        for real in export["exported_program"].constants.values():
            if (
                torch.is_tensor(real)
                and fake.fake_mode.from_tensor(real, static_shapes=True) is fake
            ):
                return real
    return getattr(fake, "constant", None)


@contextlib.contextmanager
def outside_export() -> Iterator[None]:
    """For reading such a constant, which export would otherwise record or fake."""
    with _disable_current_modes(), _C.DisableTorchFunction():
        yield


# torch.jit.trace has no public way to ask how a value came about, or to record a number.
traced_value = _C._get_value_trace


def traced_graph() -> Any:
    return _C._get_tracing_state().graph()


@contextlib.contextmanager
def outside_trace() -> Iterator[None]:
    state = _C._get_tracing_state()
    _C._set_tracing_state(None)
    try:
        yield
    finally:
        _C._set_tracing_state(state)


def traced_list(graph: Any, items: Sequence[Any]) -> Any:
    made = graph.insertNode(graph.create("prim::ListConstruct", items)).output()
    return made.setType(_C.ListType(items[0].type()))
