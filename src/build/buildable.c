/* What a valid definition may still lack for a build. */
#include <string.h>
#include <strings.h>

#include "base/keywords.h"
#include "base/table.h"
#include "build/fields.h"
#include "build/generate.h"
#include "schema/rules/foreign.h"

/* Each gives the reason why the name cannot be used, or NULL. */
static const char *c_name_fault(const char *name) {
  if (opw_is_c_keyword(name)) return "it is a keyword of C";
  if (*name == '_') return "names that start with _ are reserved";
  return strncasecmp(name, "opw_", 4) == 0 ? "names that start with opw_ are reserved" : NULL;
}

static const char *host_name_fault(const char *name, opw_words taken) {
  if (opw_is_python_keyword(name)) return "it is a keyword of Python";
  return opw_words_find(taken, name) >= 0 ? "PyTorch has a use for it" : c_name_fault(name);
}

const char *opw_library_name_fault(const char *name) {
  static const char *const taken[] = {
      "aten", "prim", "prims", "higher_order", "import_module", "load_library", "loaded_libraries"};
  return host_name_fault(name, OPW_WORDS(taken));
}

static void refuse_if(opw_scope *scope, const char *fault, const char *name, const char *what,
                      opw_place at) {
  if (fault) opw_raise(scope, at, "'%s' cannot be %s: %s; choose another name", name, what, fault);
}

/* Every name that a kernel of this operator sees. Type names have no `type`. */
typedef struct {
  opw_field *items;
  int count;
} kernel_names;

static kernel_names names_of(opw_scope *scope, const opw_schema *schema) {
  static const char *const suffixes[] = {"", "_acc", "_vec", "_lanes"};
  kernel_names names = {0};
  for (int i = 0; i < schema->type_count; i++) {
    const opw_entry *type = schema->types[i].entry;
    for (int j = 0; j < OPW_COUNT(suffixes); j++) {
      *OPW_PUSH(scope, names.items, names.count) =
          (opw_field){.name = opw_format(scope, "%s%s", type->name, suffixes[j]),
                      .what = j ? opw_format(scope, "a name that comes with type %s", type->name)
                                : "a type variable",
                      .at = type->name_at};
    }
  }
  const opw_field *fields = opw_kernel_fields(scope, schema);
  for (int i = 0; i < schema->slot_count; i++) {
    if (fields[i].what) *OPW_PUSH(scope, names.items, names.count) = fields[i];
  }
  return names;
}

static void check_apart(opw_scope *scope, const opw_field *a, const opw_field *b) {
  const size_t length = strlen(a->name);
  if (strncmp(a->name, b->name, length) != 0) return;
  if (!b->name[length]) {
    opw_raise(scope, a->at.line > b->at.line ? a->at : b->at,
              "'%s' is both %s and %s; give one another name", a->name, a->what, b->what);
  }
  if (strcmp(b->name + length, "_") == 0 && opw_is_python_keyword(a->name)) {
    opw_raise(scope, b->at, "'%s' is how Python must spell '%s'; give one another name", b->name,
              a->name);
  }
}

static void check_names(opw_scope *scope, const opw_schema *schema) {
  const kernel_names names = names_of(scope, schema);
  for (int i = 0; i < names.count; i++) {
    const opw_field *name = &names.items[i];
    refuse_if(scope, c_name_fault(name->name), name->name, name->what, name->at);
    if (!name->type && (strcmp(name->name, "a") == 0 || strcmp(name->name, "ctx") == 0)) {
      opw_raise(scope, name->at, "'%s' cannot be a type variable: it is the kernel's parameter",
                name->name);
    }
    for (int j = 0; j < names.count; j++) {
      if (j != i) check_apart(scope, name, &names.items[j]);
    }
  }
}

static void check_operand(opw_scope *scope, const opw_schema *schema, const opw_operand *operand) {
  const opw_entry *entry = operand->entry;
  const char *type_name = opw_operand_type_name(scope, schema, operand);
  if (operand->has_shape || operand->any || opw_has_shape_callback(operand)) return;
  opw_raise(scope, entry->rule_at,
            "'%s' of %s has no shape rule, which a build needs; write its axes, as in %s[*rows, "
            "D], or %s[] for a scalar",
            entry->name, schema->name, type_name, type_name);
}

static void check_callback(opw_scope *scope, const char *name, opw_place at) {
  if (name) refuse_if(scope, c_name_fault(name), name, "a callback", at);
}

static void check_operator(opw_scope *scope, const opw_schema *schema) {
  static const char *const taken[] = {"name"};
  const opw_definition *definition = schema->definition;
  refuse_if(scope, host_name_fault(schema->name, OPW_WORDS(taken)), schema->name,
            "an operator's name", definition->at);
  opw_refuse_foreign(scope, schema);
  check_names(scope, schema);
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    check_operand(scope, schema, operand);
    check_callback(scope, operand->entry->shape_name, operand->entry->name_at);
    if (operand->any)
      refuse_if(scope, c_name_fault(operand->entry->name), operand->entry->name, "an operand",
                operand->entry->name_at);
  }
  for (int i = 0; i < definition->callback_names.count; i++) {
    check_callback(scope, definition->callback_names.items[i].rule,
                   definition->callback_names.items[i].rule_at);
  }
  for (int i = 0; i < definition->plugins.count; i++)
    check_callback(scope, definition->plugins.items[i].map_name, definition->plugins.items[i].at);
  opw_check_runnable(scope, schema);
  if (schema->output_count + schema->mut_count) return;
  opw_raise(scope, definition->at, "%s has no result; give it outputs:, or mark an input 'mut'",
            schema->name);
}

void opw_check_buildable(opw_scope *scope, const opw_library *library) {
  refuse_if(scope, opw_library_name_fault(library->name), library->name, "a library's name",
            library->at);
  opw_table types = {0};
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = library->ops[i];
    check_operator(scope, schema);
    const char *type = opw_camel_case(scope, library->name, schema->name);
    const char *other = opw_table_get(&types, type);
    if (other)
      opw_raise(scope, schema->definition->at,
                "'%s' and '%s' are both %s in TensorFlow; give one another name", other,
                schema->name, type);
    opw_table_put(scope, &types, type, schema->name);
  }
}

opw_bytes opw_generate_name_probe(opw_scope *scope, const opw_library *library) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "#include <opwright/kernel.h>\n");
  opw_words types = {0};
  for (int i = 0; i < library->count; i++) {
    const kernel_names names = names_of(scope, library->ops[i]);
    for (const opw_field *name = names.items; name < names.items + names.count; name++) {
      opw_text_add(&text,
                   "#ifdef %s\n#line %d \"ops.yaml\"\n"
                   "#error \"'%s' cannot be %s: it is a macro in C; choose another name\"\n",
                   name->name, name->at.line, name->name, name->what);
      if (!name->type && opw_words_find(types, name->name) < 0) {
        opw_words_add(scope, &types, name->name);
        opw_text_add(&text, "#else\n#line %d \"ops.yaml\"\ntypedef struct opw_type %s;\n",
                     name->at.line, name->name);
      }
      opw_text_add(&text, "#endif\n");
    }
  }
  return opw_text_bytes(text);
}
