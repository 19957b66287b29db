"""Libraries, runtimes and programs of different releases: earlier ones, today's and a later one."""

import re

import numpy as np
import pytest
from later_release import Later
from support import ROOT, SANITIZED, build, opwright, run, write

from opwright import Error, Graph
from opwright.numpy import load

FIXTURES = ROOT / "tests/fixtures"
TODAY = [f"-I{ROOT}/include", f"-L{SANITIZED.parent}", f"-Wl,-rpath,{SANITIZED.parent}"]
KERNEL = """
    #include "{0}.h"
    int opw_novelty(const opw_context *);
    OPW_KERNEL({0}) {{
      if (a->by < 0) opw_novelty(ctx);
      for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = a->x[i] + a->by;
      return OPW_OK;
    }}
"""
PROJECT = {
    "ops.yaml": """
        library: grown
        ops:
          novel:
            inputs: {x: "f32[M]"}
            attrs: {by: float = 2}
            outputs: {y: "f32[M]"}
            parallel: M
            flops: 3 * M
            from: [{framework: onnx, origin: "acme::1::Novel", attrs: {by: beta}}]
          plain:
            doc: It has something in every part of a definition.
            types: {T: [f32]}
            inputs: {x: {rule: "T[N]", doc: Some.}}
            attrs: {by: float = 1}
            outputs: {y: "T[N]"}
            let: {twice: 2 * N}
            require: [N < 9]
            counts: inputs == 1
            in_place: allow 0 -> 0
            batch: N
            flops: twice
            grad: plain_grad
            callbacks: {validate: not_seven}
            from:
              - {framework: tensorflow, origin: Plain, inputs: {x: 0}, constants: {by: 5}}
              - {framework: onnx, origin: "acme::1::Plain", attrs: {by: alpha}, callback: mapped}
          plain_grad:
            inputs: {d_y: "f32[N]"}
            outputs: {d_x: "f32[N]"}
        build: {sources: [callbacks.c, novelty.c]}
    """,
    "kernels/novel.c": KERNEL.format("novel"),
    "kernels/plain.c": KERNEL.format("plain"),
    "kernels/plain_grad.c": '#include "plain_grad.h"\nOPW_KERNEL(plain_grad) { return OPW_OK; }',
    "callbacks.c": """
        #include "plain.h"
        int opw_mapping_novelty(opw_mapping *);
        opw_status not_seven(const opw_context *ctx) {
          return opw_attribute(ctx, "by").real == 7 ? opw_fail(ctx, "seven") : OPW_OK;
        }
        opw_status mapped(opw_mapping *mapping) {
          if (opw_take_attribute(mapping, "alpha").real < 0) opw_mapping_novelty(mapping);
          return OPW_OK;
        }
    """,
    "novelty.c": "int opw_novelty() { return 0; }\nint opw_mapping_novelty() { return 0; }",
    "survey.c": """
        #include <opwright/opwright.h>
        #include <stdio.h>

        static opw_error error;

        static void try_with(double by) {
          const opw_request request = {
              OPW_VALUES(opw_dense(OPW_F32, 1, (int64_t[]){1}, (float[]){10})),
              OPW_ATTRS({"by", opw_float(by)})};
          for (int i = 0; i < 2; i++) {
            const opw_op *op = opw_find(NULL, i ? "grown::novel" : "grown::plain", &error);
            opw_results results;
            if (!op || opw_execute(op, &request, &results, &error)) puts(error.message);
            else printf("%s gives %g\\n", opw_op_name(op), *(float *)results.items[0].tensor.data);
          }
          const opw_node theirs = {"acme::1::Plain", OPW_NAMES("x"), OPW_NAMES("y"),
                                   OPW_ATTRS({"alpha", opw_float(by)})};
          opw_node *ours;
          if (opw_map_node(NULL, "onnx", &theirs, (opw_attrs){0}, &ours, &error))
            puts(error.message);
          else if (ours) printf("mapped with %g\\n", ours->attrs.items[0].value.real);
        }

        int main(int count, char **words) {
          for (int i = 0; i < 2 * (count - 1); i++) {
            if (opw_load_library(NULL, words[1 + i / 2], &error)) return puts(error.message);
          }
          const opw_op *ops[16];
          static char text[4096];
          for (size_t i = 0; i < opw_list_ops(NULL, ops, 16); i++) {
            opw_print(ops[i], text, sizeof text);
            puts(text);
          }
          try_with(3), try_with(7), try_with(-1);
        }
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return build(write(tmp_path_factory.mktemp("grown"), PROJECT)).parents[1]


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return Later(tmp_path_factory.mktemp("later"))


@pytest.fixture(scope="module")
def survey(project):
    """What today's runtime makes of some libraries."""
    run("cc", "survey.c", *TODAY, "-lopwright", "-o", "survey", cwd=project)
    return lambda *libraries: run(project / "survey", *libraries).stdout


def test_a_later_runtime_reads_every_library_as_todays_does(project, later, survey):
    libraries = [project / "build/libgrown.so", *FIXTURES.glob("format*/lib*.so")]
    seen = survey(*libraries)
    for part in "grown::plain gives 13", "plain: seven", "mapped with 3", "frozen::shift":
        assert part in seen
    assert run(later.program(project / "survey.c"), *libraries).stdout == seen


def test_only_a_call_of_a_later_service_fails(project, later, survey, tmp_path):
    library = later.library(project, tmp_path, {".op_count": '.novelty = "ignored", .op_count'})
    today = project / "build/libgrown.so"
    known = survey(today).replace(str(today), str(library)).splitlines()
    lacks = ": it needs a newer opwright than the one that runs it; upgrade opwright to have opw_"
    wanted = [f"plain{lacks}novelty", f"novel{lacks}novelty", f"plain{lacks}mapping_novelty"]
    assert survey(library).splitlines() == known[:-3] + wanted
    assert load(library).plain(np.float32([1]), by=-1).tolist() == [0]  # in its own runtime


SETS = "it sets a field that this one does not know"
NOVELTIES = {
    "definition": ('.name = "novel",', '.name = "novel", .novelty = "x",', SETS),
    "entry": ('.rule = "float = 2"', '.rule = "float = 2", .novelty = "x"', SETS),
    "held entry": ('.rule = "3 * M"', '.rule = "3 * M", .novelty = "x"', SETS),
    "callbacks": ('.name = "novel",', '.name = "novel", .callbacks.novelty = "x",', SETS),
    "plugin": ('OPW_NAMES("acme::1::Novel")', 'OPW_NAMES("acme::1::Novel"), .novelty = "x"', SETS),
    "plugin's entry": ('.rule = "beta"', '.rule = "beta", .novelty = "x"', SETS),
    "row": ("opw_kernels_0, NULL, 1, 4", 'opw_kernels_0, NULL, 1, 4, "x"', SETS),
    "notation": ('.rule = "float = 2"', '.rule = "float = 2 or so"', "liblater.so(ops.yaml):3"),
    "slots": ("opw_kernels_0, NULL, 1, 4", "opw_kernels_0, NULL, 1, 5", "meant other kernels"),
    "variants": ("opw_kernels_0, NULL, 1, 4", "opw_kernels_0, NULL, 2, 4", "meant other kernels"),
}


@pytest.mark.parametrize("case", NOVELTIES)
def test_an_operator_with_something_new_is_refused_by_name(project, later, survey, tmp_path, case):
    old, new, cause = NOVELTIES[case]
    seen = survey(later.library(project, tmp_path, {old: new}))
    (refusal,) = {line for line in seen.splitlines() if "grown::novel" in line}
    assert refusal.startswith("'grown::novel' needs a newer opwright")
    assert cause in refusal
    assert "grown::plain gives 13" in seen


def test_the_command_runs_a_later_library(project, later, tmp_path):
    graph = Graph()
    plain = load(project / "build/libgrown.so").plain
    graph.output(graph.call(plain, graph.input("x", "f32[1]")), "y")
    graph.save(tmp_path / "graph.onnx")
    np.save(tmp_path / "x.npy", np.float32([1]))
    library = later.library(project, tmp_path, dict([NOVELTIES["entry"][:2]]))
    opwright("run", "graph.onnx", "--lib", library, "--input=x=x.npy", "-o", ".", cwd=tmp_path)
    assert np.load(tmp_path / "y.npy").tolist() == [2]


def test_the_package_refuses_by_name_what_it_cannot_drive(project, later, tmp_path):
    name = r"\"name\": \"plain_grad\""
    ops = load(later.library(project, tmp_path, {name: rf"\"needs\": [\"wings\"], {name}"}))
    assert ops.novel(np.float32([1])).tolist() == [3]
    for op in "plain_grad", "plain":
        with pytest.raises(Error, match=f"'grown::{op}' needs a newer.*to have wings"):
            getattr(ops, op)


def test_the_reader_knows_every_entry_of_a_definition():
    """One that it missed would be misread only in the release in which opw_entry grows."""
    header = (ROOT / "include/opwright/definition.h").read_text()
    lines = re.findall(r"^  opw_(?:entry|entries|callbacks|plugins) ([\w, ]+);", header, re.M)
    read = re.findall(
        r"&(?:to->|items\[i\]\.)(\w+)", (ROOT / "src/runtime/abi/stored.c").read_text()
    )
    assert sorted(read) == sorted(", ".join(lines).split(", "))


PRINTED = {
    "square": "9 81\n",
    "topk": "9 at 1\n7 at 3\n5 at 4\n",
    "positional": "6 4 demo::scale 4 scale_f32 Mul 1\nscale: one is too few\n14 15\n",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", PRINTED)
def test_programs_for_the_first_headers_compile_and_agree(tmp_path, name, compiler):
    flags = ["-std=c11", "-Wall", "-Wpedantic", "-Werror"]
    run(compiler, *flags, FIXTURES / f"programs1/{name}.c", *TODAY, "-lopwright", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == PRINTED[name]


def test_the_soname_stands_for_the_sizes_of_public_structs(tmp_path):
    """A program that was compiled with other sizes must not find this library."""
    sizes = {"descriptor": 824, "entry": 72, "plugin": 128, "request": 96, "graph_parts": 64}
    sizes |= {"node": 72, "value": 56, "context": 72, "shape": 264, "results": 24, "cost": 32}
    checks = [f'_Static_assert(sizeof(opw_{k}) == {size}, "");' for k, size in sizes.items()]
    write(tmp_path, {"sizes.c": "\n".join(["#include <opwright/opwright.h>", *checks])})
    run("cc", "-fsyntax-only", f"-I{ROOT}/include", tmp_path / "sizes.c")
    library = (SANITIZED.parent / "libopwright.so").resolve()
    assert library.name == "libopwright.so.2"
    assert f"soname: [{library.name}]" in run("readelf", "-d", library).stdout


def test_gdb_finds_a_library_that_was_loaded_from_another_folder(project, survey):
    steps = [f"set cwd {project}/build", "set breakpoint pending on", "break not_seven", "run"]
    words = [word for step in steps for word in ("-ex", step)]
    shown = run("gdb", "-nx", "-batch", *words, "--args", project / "survey", "libgrown.so").stdout
    assert re.search(r"Breakpoint 1, .*not_seven", shown)
