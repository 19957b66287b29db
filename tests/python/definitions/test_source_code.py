"""C++ and Python: what can be read is, and each operator that cannot is named."""

import json
import subprocess

import pytest
import torch
from support import opwright, write

IO = '.Input("x: float").Output("y: float")'


def show(folder, name, text, status=0):
    """Each operator, by name, and standard error."""
    done = opwright("show", write(folder, {name: text}) / name, "--json", status=status)
    return {op["name"]: op for op in json.loads(done.stdout)["ops"]}, done.stderr


def rules(op):
    return [f"{x['name']}: {x['rule']}" for key in ("inputs", "attrs", "outputs") for x in op[key]]


def unread(said):
    ending = " is not read)"
    lines = [line.removesuffix(ending) for line in said.splitlines() if line.endswith(ending)]
    return [line.rpartition(" (")[2] for line in lines]


MACROS = r"""
    #define LEVEL 3
    #define TEXT_(x) #x
    #define TEXT(x) TEXT_(x)
    #define JOIN(a, b) a##b
    #define IO(type) .Input("x: " #type) \
                     .Output("y: " #type)
    #define OP(name, ...) REGISTER_OP(TEXT(JOIN(My, name))) IO(float) __VA_ARGS__
    #define EACH(f) f(Gelu); f(Mish, .Attr("k: int = " TEXT(LEVEL)).SetIsStateful());
    #undef ABSENT
    EACH(OP)
    OP(Chosen)
    #if LEVEL * 2 > 6 || defined(ABSENT)
        .Attr("high: int")
    #elif defined LEVEL && !(LEVEL & 4)
    #  ifndef LEVEL
        .Attr("never: int")
    #  endif
        .Attr("middle: int")
    #else
        .Attr("low: int")
    #endif
    ;
    #undef LEVEL
    #define LEVEL 4
    OP(Later, .Attr("k: int = " TEXT(LEVEL)));
    constexpr char kName[] = "Named";
    REGISTER_OP(kName) IO(double).Attr(GetPaddingAttrString());
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_files_own_macros_mean_what_they_do_to_a_compiler(tmp_path, newline):
    ops, said = show(tmp_path, "a.cc", MACROS.replace("\n", newline))
    assert not said
    assert list(ops) == ["MyGelu", "MyMish", "MyChosen", "MyLater", "Named"]
    assert rules(ops["MyMish"]) == ["x: f32", "k: int = 3", "y: f32"]
    expanded = subprocess.check_output(["cc", "-E", "-P", "-xc", tmp_path / "a.cc"], text=True)
    assert show(tmp_path, "b.cc", expanded)[0] == ops


def test_each_register_op_that_cannot_be_read_is_named(tmp_path):
    source = f"""
        REGISTER_OP("First"){IO};
        REGISTER_OP("Shared"){IO}.SHARED_ATTRS.Attr("k: int");
        REGISTER_OP("Default"){IO}.Attr("k: int = kPage");
        REGISTER_OP("Quote").Input("x: float);
        REGISTER_OP(PREFIXED(Name)){IO};
        REGISTER_OP("Branches")
        #if GOOGLE_CUDA
            .Input("gpu: float")
        #else
            .Input("cpu: float")
        #endif
            .Output("y: float");
        REGISTER_OP("Included")
        #include "operands.h"
            ;
        #ifdef WIDE
        #define TYPE "double"
        REGISTER_OP("Twice").Input("x: double");
        #else
        #define TYPE "float"
        REGISTER_OP("Twice").Input("x: float");
        #endif
        REGISTER_OP("Typed").Input("x: " TYPE);
        UNARY("Gelu");
        #include "more.inc"
        void Compute(OpKernelContext *c) {{ OP_REQUIRES(c, true, "Fine"); }}
        REGISTER_KERNEL_BUILDER(Name("First").Device(DEVICE_CPU), FirstOp);
        REGISTER_OP("Last"){IO};
    """
    ops, said = show(tmp_path, "a.cc", source, status=1)
    assert list(ops) == ["First", "Last"]
    assert unread(said) == [
        *["Shared", "Default", "Quote", "REGISTER_OP(PREFIXED(Name))", "Branches", "Included"],
        *["Twice", "Typed", 'UNARY("Gelu")', '#include "more.inc"'],
    ]
    assert "'#if GOOGLE_CUDA' on line 7" in said


def test_a_whole_operator_under_an_undecided_if_is_read_with_a_warning(tmp_path):
    source = f"""
        #ifdef GPU
        REGISTER_OP("A"){IO}; REGISTER_OP("Both"){IO};
        #else
        REGISTER_OP("Both"){IO};
        #endif
        TORCH_LIBRARY(my, m) {{ m.def("b(Tensor x) -> Tensor"); }}
    """
    ops, said = show(tmp_path, "a.cc", source)
    assert set(ops) == {"A", "Both", "b"}
    assert said.count("does not decide '#ifdef GPU'") == 1
    opwright("new", tmp_path / "made", "--from", tmp_path / "a.cc")
    assert (tmp_path / "made/ops.yaml").read_text().count("framework: tensorflow") == 2


def test_each_torch_binding_that_cannot_be_read_is_named(tmp_path):
    source = """
        #define BITS(n) m.def("pack" #n "(Tensor x, int bits=" #n ") -> Tensor")
        static void define_here(torch::Library &lib) { lib.def("here() -> ()"); }
        TORCH_LIBRARY(my, m) {
          BITS(4); BITS(8);
          m.def("paged(Tensor x, int page=" TEXT(PAGE) ") -> Tensor");
          m.def("inferred", &inferred);
          m.def("split(Tensor x"
        #ifdef USE_ROCM
                ", int wave"
        #endif
                ") -> Tensor");
          MORE_OPS(m);
          define_here(m); other::define_elsewhere(1, m);
          m.def("odd(Tensor x, ScalarType to=39) -> Tensor").def("last() -> ()");
          m.impl("last", torch::kCPU, TORCH_FN(last));
        }
        EXECUTORCH_LIBRARY(my, "last.out", last_out);
        PYBIND11_MODULE(_C, m) { m.def("version", &version); }
        static auto c = torch::class_<Cache>("my", "Cache").def("size", &Cache::size);
    """
    ops, said = show(tmp_path, "a.cpp", source, status=1)
    assert list(ops) == ["here", "pack4", "pack8", "odd", "last"]
    assert rules(ops["pack8"])[1] == "bits: int = 8"
    assert unread(said) == ["paged", "inferred", "split", "MORE_OPS(m)", "define_elsewhere(1, m)"]
    assert "given the library" not in said.partition("define_elsewhere(1, m)")[2]


def test_a_faulty_line_of_schemas_loses_no_other(tmp_path):
    text = "a(Tensor x -> Tensor\nb(\nTensor(a!) x\n) -> ()\nc(int k=K) -> ()\n/ d\ne() -> ()\n"
    ops, said = show(tmp_path, "a.txt", text, status=1)
    assert (list(ops), unread(said)) == (["b", "e"], ["a", "c"])
    assert "a.txt:6:1: '/ d' is not" in said


def test_a_command_fails_if_and_only_if_it_lacks_what_was_asked_for(tmp_path):
    write(tmp_path, {"a.cc": f'REGISTER_OP("Good"){IO}; REGISTER_OP("Bad").X; UNARY("Gelu");'})

    def said(*words, status=1):
        return opwright(*words, cwd=tmp_path, status=status).stderr

    gen = ["gen", "-i", "a.cc", "-c", "aicpu", "-out", "g"]
    assert "-op" in said(*gen)
    assert unread(said(*gen, "-op", "Bad")) == ["Bad"]
    assert unread(said(*gen, "-op", "Gelu")) == ['UNARY("Gelu")']
    assert not (tmp_path / "g").exists()
    assert not unread(said(*gen, "-op", "Good", status=0))
    assert "only those" in said("new", "made", "--from", "a.cc")
    assert "good:" in (tmp_path / "made/ops.yaml").read_text()
    convert = ["convert", "a.cc", "--to", "yaml", "-o", "a.yaml"]
    assert "only those" in said(*convert)
    assert "Good:" in (tmp_path / "a.yaml").read_text()
    (tmp_path / "a.yaml").write_text("all of them")
    assert "left as it was" in said(*convert)
    assert (tmp_path / "a.yaml").read_text() == "all of them"


@pytest.mark.parametrize(
    ("name", "text", "to", "written"),
    [
        ("a.txt", "step(Tensor(a!)[] xs) -> ()", "torch", "Tensor(a!)[] xs"),
        (
            "a.cc",
            'REGISTER_OP("Step").Input("xs: Ref(N * float)").Attr("N: int");',
            "tensorflow",
            "xs: Ref(N * float)",
        ),
    ],
)
def test_a_list_that_is_written_in_place_stays_so(tmp_path, name, text, to, written):
    opwright("new", tmp_path / "made", "--from", write(tmp_path, {name: text}) / name)
    assert "xs: mut " in (tmp_path / "made/ops.yaml").read_text()
    assert "no shape rule" in opwright("build", tmp_path / "made", status=1).stderr
    opwright("convert", tmp_path / "made", "--to", to, "-o", tmp_path / "back")
    assert written in (tmp_path / "back").read_text()


PYTHON = r'''
    """lib.define("in_a_docstring() -> ()")"""
    from collections.abc import Sequence
    from typing import Optional
    import torch
    from torch.library import Library, define

    NS = "read_by_opwright"
    COMMON = "Tensor x, int k=2"
    RANDOM = (torch.Tag.nondeterministic_seeded,)
    lib = Library(NS, "DEF")
    # lib.define("in_a_comment() -> ()")
    lib.define('single(Tensor x, str mode="a\\tb") -> Tensor')
    lib.define(
        "joined(Tensor(a!) x, "  # a comment
        f"{COMMON[:0]}float by=1.5) -> ()",
    ) if False else None
    lib.define(f"formatted({COMMON}) -> Tensor", tags=RANDOM)
    lib.define(schema="""triple(
        Tensor x) -> Tensor""")
    torch.library.define(NS + "::apart", "(" + COMMON + ") -> Tensor[]", lib=lib)
    define(f"{NS}::bare", "(Tensor x, Generator? g=None) -> Tensor", lib=lib)

    @torch.library.custom_op(f"{NS}::decorated", mutates_args={"out"})
    def decorated(
        x: torch.Tensor, out: torch.Tensor, w: Optional[torch.Tensor] = None, *,
        sizes: Sequence[int], eps: float = 1e-6, to: torch.dtype = torch.float16,
        on: bool | None = None,
    ) -> tuple[torch.Tensor, torch.Tensor]: ...

    def register(name):
        lib.define(name + "(Tensor x) -> Tensor")
'''


def test_python_is_read_as_pytorch_runs_it(tmp_path):
    ops, said = show(tmp_path, "ops.py", PYTHON, status=1)
    assert list(ops) == ["single", "formatted", "triple", "apart", "bare", "decorated"]
    assert unread(said) == ["joined", 'name + "(Tensor x) -> Tensor"']
    assert [name for name in ops if ops[name]["stateful"]] == ["formatted", "bare"]
    opwright("convert", "ops.py", "--to", "torch", "-o", "a.txt", cwd=tmp_path, status=1)
    names = {}
    exec((tmp_path / "ops.py").read_text(), names)
    for name, line in zip(
        ops, (tmp_path / "a.txt").read_text().split("read_by_opwright::")[1:], strict=True
    ):
        theirs = getattr(torch.ops.read_by_opwright, name).default._schema
        assert str(torch._C.parse_schema(f"read_by_opwright::{line}")) == str(theirs)


def test_a_function_that_is_registered_as_in_vllm(tmp_path):
    source = """
        def add(x: torch.Tensor, y: torch.Tensor) -> None: ...
        direct_register_custom_op(op_name="add_", op_func=add, mutates_args=["x"])
    """
    assert rules(show(tmp_path, "a.py", source)[0]["add_"]) == ["x: mut untyped", "y: untyped"]


def test_pytorch_says_stateful_with_a_tag_a_generator_or_an_alias_analysis(tmp_path):
    source = """
        TORCH_LIBRARY(my, m) {
          m.def("pure(Tensor x) -> Tensor", {at::Tag::pt2_compliant_tag});
          m.def("tagged(Tensor x) -> Tensor", {at::Tag::nondeterministic_seeded});
          m.def("drawn(Tensor x, *, Generator? generator=None) -> Tensor");
          m.def(torch::schema("logs(Tensor x) -> ()", c10::AliasAnalysisKind::CONSERVATIVE));
        }
    """
    ops, _ = show(tmp_path, "a.cpp", source)
    assert [name for name in ops if ops[name]["stateful"]] == ["tagged", "drawn", "logs"]
    done = opwright("convert", "a.cpp", "--to", "torch", "-o", "a.txt", cwd=tmp_path)
    assert [line.split()[2] for line in done.stderr.splitlines() if "stateful:" in line] == [
        "tagged:",
        "logs:",
    ]


def test_python_may_rename_what_defines(tmp_path):
    (tmp_path / "a.py").write_text("""
from torch.library import Library, define as declare
lib = Library("my", "DEF")
add = lib.define
if new:
    wrapper = torch.library.custom_op
else:
    wrapper = nothing
declare("my::a", "(Tensor x) -> Tensor")
add("b(Tensor x) -> Tensor")
names.add("no(Tensor x) -> Tensor")
@wrapper("my::c", mutates_args=())
def c(x: torch.Tensor) -> torch.Tensor: ...
list(map(lib.define, schemas))
""")
    done = opwright("show", tmp_path / "a.py", "--json", status=1)
    assert [op["name"] for op in json.loads(done.stdout)["ops"]] == ["a", "b", "c"]
    assert "a.py:14:14: lib.define is not called here" in done.stderr
