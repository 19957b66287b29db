/* The header that a kernel includes. */
#include <string.h>

#include "build/c_text.h"
#include "build/fields.h"
#include "build/generate.h"
#include "support/embedded.h"

static bool has_complex(const opw_schema *schema) {
  for (int variant = 0; variant < schema->variant_count; variant++) {
    for (int i = 0; i < schema->input_count + schema->output_count; i++) {
      const opw_operand *operand = opw_operand_of(schema, i);
      if (opw_dtype_is_complex(opw_operand_type(schema, variant, operand))) return true;
    }
  }
  return false;
}

/* C lets a program take these two back from <complex.h>. */
static void reclaim(opw_text *includes, const char *name) {
  if (includes->length && (strcmp(name, "I") == 0 || strcmp(name, "complex") == 0)) {
    opw_text_add(includes, "#undef %s\n", name);
  }
}

opw_bytes opw_generate_header(opw_scope *scope, const opw_schema *schema) {
  opw_text includes = opw_text_new(scope);
  opw_text defaults = opw_text_new(scope);
  opw_text types = opw_text_new(scope);
  opw_text members = opw_text_new(scope);
  if (has_complex(schema))
    opw_text_add(&includes, "#ifndef __CUDACC__\n#include <complex.h>\n#endif\n");
  for (int i = 0; i < schema->type_count; i++) {
    const char *name = schema->types[i].entry->name;
    opw_text_add(&defaults, "#define OPW_TYPE_%d opw_%s\n", i,
                 opw_dtypes[schema->types[i].choices[0]].name);
    opw_text_add(&types, "OPW_TYPE_VARIABLE(%s, OPW_TYPE_%d);\n", name, i);
    reclaim(&includes, name);
  }
  const opw_field *fields = opw_kernel_fields(scope, schema);
  for (int i = 0; i < schema->slot_count; i++) {
    const opw_field *field = &fields[i];
    if (!field->name) {
      opw_text_add(&members, "  int64_t opw_reserved_%d;\n", i);
      continue;
    }
    opw_text_add(&members, "  %s%s%s;", field->type, field->name,
                 field->length ? opw_format(scope, "[%d]", field->length) : "");
    if (field->length) i += field->length - 1;
    if (field->note) opw_text_add(&members, " /* %s */", opw_c_comment(scope, field->note));
    opw_text_add(&members, "\n");
    reclaim(&includes, field->name);
  }
  return OPW_RENDER(scope, "native/op.h.in", {"name", schema->name}, {"includes", includes.chars},
                    {"complex", has_complex(schema) ? "#define OPW_HAS_COMPLEX\n" : ""},
                    {"defaults", defaults.chars}, {"types", types.chars}, {"fields", members.chars},
                    {"slots", opw_format(scope, "%d", schema->slot_count)},
                    {"callbacks", opw_callback_declarations(scope, schema->definition)});
}
