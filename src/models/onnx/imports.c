#include "models/onnx/imports.h"

#include <inttypes.h>
#include <string.h>

#include "models/onnx/fields.h"

enum { OUR_OPSET = 1 };

typedef struct {
  int64_t opset;
  bool imported, kept, left, entered;
} domain_use;

static domain_use *use_of(opw_scope *scope, opw_imports *imports, const char *domain) {
  domain_use *use = opw_table_get(&imports->domains, domain);
  if (!use) opw_table_put(scope, &imports->domains, domain, use = OPW_NEW(scope, domain_use, 1));
  return use;
}

opw_imports opw_read_imports(opw_scope *scope, opw_bytes message, int field, opw_imports *model) {
  opw_imports imports = {model, message, field};
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field != (uint64_t)field) continue;
    const opw_bytes import = opw_wire_bytes(&wire);
    *use_of(scope, &imports, opw_onnx_domain(scope, import, ONNX_OPSET_DOMAIN)) = (domain_use){
        (int64_t)opw_wire_find_number(scope, import, ONNX_OPSET_VERSION), .imported = true};
  }
  return imports;
}

int64_t opw_imported_opset(const opw_imports *imports, const char *domain) {
  for (; imports; imports = imports->model) {
    const domain_use *use = opw_table_get(&imports->domains, domain);
    if (use && use->imported) return use->opset;
  }
  return 1;
}

void opw_note_domain(opw_scope *scope, opw_imports *imports, const char *domain,
                     const char *library) {
  for (; imports; imports = imports->model) {
    domain_use *use = use_of(scope, imports, domain);
    *(library ? &use->left : &use->kept) = true;
    if (!library) continue;
    use = use_of(scope, imports, library);
    if (!use->entered) opw_words_add(scope, &imports->libraries, library);
    use->entered = true;
  }
}

static bool is_stale(opw_scope *scope, const char *domain, const domain_use *use) {
  /* The default domain stays, for the nodes that a runtime's optimiser adds. */
  if (!use->entered) return use->left && !use->kept && strcmp(domain, OPW_ONNX_DOMAIN) != 0;
  if (use->opset != OUR_OPSET && use->kept) {
    opw_raise(scope, OPW_NOWHERE,
              "the model has other nodes of the domain '%s', at opset %" PRId64
              "; map them too, or give the library another name",
              domain, use->opset);
  }
  return use->opset != OUR_OPSET;
}

void opw_edit_imports(opw_scope *scope, opw_imports *imports, opw_edits *edits) {
  for (opw_wire at = opw_wire_open(scope, imports->message); opw_wire_next(&at);) {
    if (at.field != (uint64_t)imports->field) continue;
    const char *domain = opw_onnx_domain(scope, at.bytes, ONNX_OPSET_DOMAIN);
    if (is_stale(scope, domain, use_of(scope, imports, domain)))
      opw_edit_remove(scope, edits, at.bytes);
  }
  opw_text added = opw_text_new(scope);
  for (int i = 0; i < imports->libraries.count; i++) {
    if (use_of(scope, imports, imports->libraries.items[i])->opset == OUR_OPSET) continue;
    const size_t import = opw_put_open(&added, imports->field);
    opw_put_text(&added, ONNX_OPSET_DOMAIN, imports->libraries.items[i]);
    opw_put_varint(&added, ONNX_OPSET_VERSION, OUR_OPSET);
    opw_put_close(&added, import);
  }
  opw_edit_append(scope, edits, imports->message, opw_text_bytes(added));
}
