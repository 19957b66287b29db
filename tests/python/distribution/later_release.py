"""The runtime as a later release might have it: each struct that may grow has one more field."""

import re
import shutil

from support import ROOT, run, write

GROWN = "callbacks entry plugin definition built_op tables value_check accelerator"
FUNCTIONS = {
    "src/runtime/novelty.c": """
        #include "runtime/abi/services.h"

        int opw_novelty(const opw_context *ctx) {
          const struct opw_services *services = ctx->services;
          if (OPW_OFFERS(services, novelty)) return services->novelty;
          return services->lack(ctx->slice, __func__);
        }

        int opw_mapping_novelty(opw_mapping *mapping) {
          const struct opw_mapper *mapper = mapping->mapper;
          return OPW_OFFERS(mapper, novelty) ? mapper->novelty : mapper->lack(mapping, __func__);
        }
    """,
    "src/hosts/module/other_hosts.c": """
        void opw_torch_call(void) {}
        void opw_tensorflow_infer(void) {}
        void opw_xla_handle(void) {}
    """,
}
CORE = ["base", "proto", "schema", "runtime"]
MODULE = ["hosts/module", "hosts/python"]


def replace_once(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


class Later:
    def __init__(self, folder):
        self.folder = folder
        for name in ["include", *(f"src/{name}" for name in CORE + MODULE)]:
            shutil.copytree(ROOT / name, folder / name)
        headers = {path: path.read_text() for path in folder.glob("**/*.h")}
        for end in (f"}} opw_{name};" for name in GROWN.split()):
            (path,) = (path for path, text in headers.items() if end in text)
            path.write_text(path.read_text().replace(end, f"const char *novelty; {end}"))
        (services,) = (path for path, text in headers.items() if "struct opw_services {" in text)
        services.write_text(re.sub(r"^};", "int novelty; };", services.read_text(), flags=re.M))
        write(folder, FUNCTIONS)
        self.cc = ["cc", "-w", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE"]
        self.cc += [f"-I{folder}/include", f"-I{folder}/src"]
        self.core, self.module = self.compile(CORE), self.compile(MODULE)

    def compile(self, folders):
        sources = [path for name in folders for path in self.folder.glob(f"src/{name}/**/*.c")]
        for source in sources:
            run(*self.cc, "-c", source, "-o", source.with_suffix(".o"))
        return [source.with_suffix(".o") for source in sources]

    def program(self, source):
        run(*self.cc, source, *self.core, "-lm", "-o", self.folder / source.stem)
        return self.folder / source.stem

    def library(self, project, folder, edits):
        """That of a built project, with these changes to its tables, but without novelty.c."""
        tables = (project / "build/objects/tables.c").read_text()
        for old, new in edits.items():
            tables = replace_once(tables, old, new)
        (folder / "tables.c").write_text(tables)
        objects = [o for o in project.glob("build/objects/*/**/*.o") if o.name != "novelty.c.o"]
        flags = ["-shared", "-Wl,-z,nodelete,-z,defs,-Bsymbolic-functions", "-o", "liblater.so"]
        run(*self.cc, *flags, "tables.c", *objects, *self.core, *self.module, "-lm", cwd=folder)
        return folder / "liblater.so"
