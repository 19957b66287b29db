#include "build/wheel/wheel.h"

#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <string.h>

#include "base/file.h"
#include "reports/markdown.h"
#include "support/embedded.h"
#include "support/formats/zip.h"
#include "support/machine.h"

typedef struct {
  opw_scope *scope;
  const char *name;
  opw_zip_entry *entries;
  int count;
  opw_text record;
} packer;

static void add(packer *p, const char *path, opw_bytes contents) {
  uint8_t digest[SHA256_DIGEST_SIZE];
  struct sha256_ctx hash;
  sha256_init(&hash);
  sha256_update(&hash, contents.size, (const uint8_t *)contents.data);
  sha256_digest(&hash, sizeof digest, digest);
  char digits[BASE64_ENCODE_LENGTH(sizeof digest) + BASE64_ENCODE_FINAL_LENGTH];
  struct base64_encode_ctx base64;
  base64url_encode_init(&base64);
  size_t length = base64_encode_update(&base64, digits, sizeof digest, digest);
  length += base64_encode_final(&base64, digits + length);
  opw_text_add(&p->record, "%s,sha256=%.*s,%zu\n", path, (int)length - 1, digits,
               contents.size); /* less its = */
  *OPW_PUSH(p->scope, p->entries, p->count) = (opw_zip_entry){path, contents};
}

static void add_to_package(packer *p, const char *path, opw_bytes contents) {
  add(p, opw_format(p->scope, "%s/%s", p->name, path), contents);
}

/* The package goes in whole, under the library's name, so that no other version can disturb it. */
static void add_python_package(packer *p) {
  static const char prefix[] = "python/";
  static const char import[] = "\nfrom opwright";
  for (const opw_embedded *file = opw_embedded_files; file->name; file++) {
    if (strncmp(file->name, prefix, strlen(prefix)) != 0) continue;
    opw_text text = opw_text_new(p->scope);
    const char *rest = file->start;
    for (const char *at; (at = strstr(rest, import)); rest = at + strlen(import)) {
      opw_text_add(&text, "%.*s\nfrom %s._opwright", (int)(at - rest), rest, p->name);
    }
    opw_text_add(&text, "%s", rest);
    add_to_package(p, opw_format(p->scope, "_opwright/%s", file->name + strlen(prefix)),
                   opw_text_bytes(text));
  }
}

/* Returns whether some library that it needs is left to the system. */
static bool add_libraries(packer *p, const opw_project *project, opw_helpers helpers) {
  const char *own = opw_format(p->scope, "build/lib%s.so", p->name);
  add_to_package(p, opw_name_of(own), opw_read_file(p->scope, own, UINT32_MAX));
  const bool needs_more = opw_add_needed(p->scope, &helpers, own);
  for (const opw_helper *helper = helpers.items; helper && helper < helpers.items + helpers.count;
       helper++) {
    const opw_place at = {.file = helper->path};
    if (strchr(helper->name, '/')) {
      opw_raise(p->scope, at,
                "it is loaded by the path %s, which a wheel cannot have; give it a soname with no "
                "folder, and list it under build: libraries:",
                helper->name);
    }
    if (strpbrk(helper->name, ",\"\n"))
      opw_raise(p->scope, at, "a wheel's file cannot have a comma or a quote in its name");
    add_to_package(p, helper->name, opw_read_file(p->scope, helper->path, UINT32_MAX));
  }
  return needs_more || project->libraries.count || project->ldflags.count;
}

const char *opw_pack_wheel(opw_scope *scope, const opw_project *project, opw_helpers helpers) {
  static const char *const hosts[] = {"numpy", "torch", "tensorflow", "jax"};
  const opw_library *library = &project->library;
  packer p = {scope, library->name, .record = opw_text_new(scope)};
  if (opw_words_find(OPW_WORDS(hosts), p.name) >= 0 || opw_ends_with(p.name, "_")) {
    opw_raise(scope, library->at, "'%s' cannot name a Python package; choose another name", p.name);
  }
  const char *tag = opw_format(scope, "py3-none-%s",
                               opw_platform_tag(scope, !add_libraries(&p, project, helpers)));
  add_python_package(&p);
  add_to_package(
      &p, "__init__.py",
      OPW_RENDER(scope, "wheel/init.py.in", {"name", p.name}, {"version", project->version}));
  add_to_package(&p, "py.typed", (opw_bytes){"", 0});
  for (int i = 0; i < OPW_COUNT(hosts); i++) {
    add_to_package(&p, opw_format(scope, "%s.py", hosts[i]),
                   OPW_RENDER(scope, "wheel/host.py.in", {"name", p.name}, {"host", hosts[i]}));
    add_to_package(&p, opw_format(scope, "%s.pyi", hosts[i]),
                   opw_generate_stub(scope, library, hosts[i]));
  }
  const char *release = opw_format(scope, "%s-%s", p.name, project->version);
  add(&p, opw_format(scope, "%s.dist-info/METADATA", release),
      OPW_RENDER(scope, "wheel/METADATA.in", {"name", p.name}, {"version", project->version},
                 {"manual", opw_markdown_library(scope, library)}));
  add(&p, opw_format(scope, "%s.dist-info/WHEEL", release),
      OPW_RENDER(scope, "wheel/WHEEL.in", {"generator", OPW_VERSION}, {"tag", tag}));
  const char *record = opw_format(scope, "%s.dist-info/RECORD", release);
  opw_text_add(&p.record, "%s,,\n", record);
  *OPW_PUSH(scope, p.entries, p.count) = (opw_zip_entry){record, opw_text_bytes(p.record)};
  const char *path = opw_format(scope, "build/%s-%s.whl", release, tag);
  opw_write_zip(scope, path, p.entries, p.count);
  return path;
}
