"""What a library and its wheel keep: the shared libraries that they need, and CUDA kernels."""

import shutil
import zipfile

import pytest
from support import build, constant_project, opwright, python, run, stand_in_cuda, write

SHARED = "cc -shared -fPIC"
DEEP = f"{SHARED} deep.c -Wl,-soname,libdeep.so.2 -o"
SOURCES = {
    "lib/alone.c": "float helper(void) { return 7; }",
    "lib/helper.c": "float deep(void);\nfloat helper(void) { return deep(); }",
    "lib/deep.c": "float deep(void) { return 7; }",
}
ALONE = f"{SHARED} alone.c -Wl,-soname,libh.so.1 -o"
BY_PATH = "libraries: lib/libh.so"
HELPERS = {
    "links": (f"{ALONE} libh.so.1 && ln -s libh.so.1 libh.so", BY_PATH, ["libh.so.1"]),
    "no file of its soname": (f"{ALONE} libh.so", BY_PATH, ["libh.so.1"]),
    "by name": (f"{ALONE} libh.so", "libraries: h, ldflags: -Llib", ["libh.so.1"]),
    "another beside it": (
        f"{DEEP} libdeep.so.2 && {SHARED} helper.c libdeep.so.2 -o libh.so",
        BY_PATH,
        ["libdeep.so.2", "libh.so"],
    ),
    "another on its run path": (
        f"mkdir d && {DEEP} d/libdeep.so.2 && "
        f"{SHARED} helper.c d/libdeep.so.2 -Wl,-rpath,$PWD/d -o libh.so",
        BY_PATH,
        ["libdeep.so.2", "libh.so"],
    ),
}


def project_with(folder, commands, settings):
    project = write(constant_project(folder, "helper()", head=f"build: {{{settings}}}"), SOURCES)
    run("sh", "-c", commands, cwd=project / "lib")
    return project


@pytest.mark.parametrize("case", HELPERS)
def test_helpers_are_found_in_the_project_and_in_the_wheel(tmp_path, case):
    commands, settings, names = HELPERS[case]
    project = project_with(tmp_path / "p", commands, settings)
    opwright("pack", project)
    assert "not found" not in run("ldd", project / "build/libconstant.so").stdout
    (wheel,) = project.glob("build/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    shutil.rmtree(project)
    assert sorted(path.name for path in tmp_path.glob("constant/lib*"))[1:] == names
    use = "import numpy, constant.numpy as c; print(c.f(numpy.zeros(1, 'f4')))"
    assert python(use, cwd=tmp_path) == "[7.]\n"


@pytest.mark.parametrize(
    ("commands", "settings", "message"),
    [
        (f"{ALONE.replace('libh', '/x/libh')} libh.so", BY_PATH, "give it a soname with no folder"),
        (f"{SHARED} alone.c -o libconstant.so", "libraries: lib/libconstant.so", "rename one"),
        (
            f"mkdir d && {SHARED} alone.c -o libh.so && {SHARED} deep.c -o d/libh.so",
            "libraries: [lib/libh.so, lib/d/libh.so]",
            "are both loaded as libh.so",
        ),
    ],
)
def test_a_helper_that_could_not_be_loaded_is_refused(tmp_path, commands, settings, message):
    assert message in opwright("pack", project_with(tmp_path, commands, settings), status=1).stderr
    assert not list(tmp_path.glob("build/*.whl"))


def test_only_build_takes_cuda_kernels_away(tmp_path):
    kernel = '#include "f.h"\nOPW_KERNEL(f) { return CHOSEN; }\n'
    write(constant_project(tmp_path, 1), {"kernels/f.cu": kernel})
    chosen = {"NVCCFLAGS": "-DCHOSEN=OPW_OK", "OPWRIGHT_CUDA_ARCHS": "89"}
    library = build(tmp_path, "--cuda", env=stand_in_cuda() | chosen)
    whole = library.read_bytes()
    for words in (["check"], ["bench", "--size", "N=8", "--time", "0.001"], ["pack"]):
        done = opwright(*words, cwd=tmp_path)
        assert "up to date" in done.stdout + done.stderr
    (wheel,) = tmp_path.glob("build/*.whl")
    assert zipfile.ZipFile(wheel).read("constant/libconstant.so") == whole

    refusal = opwright("check", tmp_path, env={"NVCC": "absent"}, status=1).stderr
    assert "has CUDA kernels; `opwright build` makes it without them" in refusal
    assert library.read_bytes() == whole
    constant_project(tmp_path, 2)
    assert "(4 compiled)" in opwright("pack", tmp_path).stdout
    assert b"opw_copy_f_cuda" in library.read_bytes()

    assert "its CUDA kernels need --cuda" in opwright("build", tmp_path).stdout
    assert "up to date" in opwright("pack", tmp_path).stdout
    assert b"opw_copy_f_cuda" not in library.read_bytes()
