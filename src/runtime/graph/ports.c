/* The types of a graph's values, as text: f32[batch, 4]. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/graph/graph.h"

static const char *trimmed(opw_scope *scope, const char *start, size_t length) {
  for (; length && *start == ' '; length--) start++;
  while (length && start[length - 1] == ' ') length--;
  return opw_copy(scope, start, length);
}

int64_t opw_symbol_for(opw_scope *scope, opw_symbols *symbols, const char *name) {
  const int64_t *known = opw_table_get(&symbols->indices, name);
  if (known) return *known;
  if (strcmp(name, "?") == 0 || symbols->names.count + 2 >= OPW_MAX_SYMBOLS) return OPW_UNKNOWN;
  int64_t *symbol = OPW_NEW(scope, int64_t, 1);
  opw_table_put(scope, &symbols->indices, name, symbol);
  opw_words_add(scope, &symbols->names, name);
  return *symbol = opw_symbol(symbols->names.count - 1);
}

const char *opw_symbol_name(const opw_symbols *symbols, int64_t size) {
  const bool named = size > OPW_UNKNOWN && size < opw_symbol(symbols->names.count);
  return named ? symbols->names.items[size - opw_symbol(0)] : NULL;
}

static _Noreturn void refuse(opw_scope *scope, const opw_port *port) {
  opw_raise(scope, OPW_NOWHERE,
            "'%s' has the type '%.200s'; write one as in f32[batch, 4], with at most %d axes",
            port->name, port->type, OPW_MAX_RANK);
}

opw_tensor opw_parse_port(opw_scope *scope, const opw_port *port, opw_symbols *symbols) {
  opw_tensor tensor = {.rank = OPW_UNKNOWN_RANK, .dtype = OPW_UNKNOWN_TYPE};
  if (!port->type) return tensor;
  const char *at = port->type + strcspn(port->type, "[");
  tensor.dtype = opw_dtype_named(trimmed(scope, port->type, (size_t)(at - port->type)));
  if (!*at) return tensor;
  int64_t *shape = NULL;
  for (tensor.rank = 0; *at != ']';) {
    const size_t length = strcspn(++at, ",[]");
    const char *dim = trimmed(scope, at, length);
    at += length;
    if (!*dim && *at == ']') break;
    char *end = NULL;
    errno = 0;
    const int64_t size = strtoll(dim, &end, 10);
    if (!*dim || !*at || *at == '[' || tensor.rank == OPW_MAX_RANK || (!*end && errno))
      refuse(scope, port);
    const int64_t known = size < 0 ? OPW_UNKNOWN : size;
    *OPW_PUSH(scope, shape, tensor.rank) = *end ? opw_symbol_for(scope, symbols, dim) : known;
  }
  if (at[1 + strspn(at + 1, " ")]) refuse(scope, port);
  tensor.shape = shape;
  return tensor;
}

opw_tensor opw_tensor_of_type(opw_scope *scope, const char *name, const opw_tensor_type *type,
                              opw_symbols *symbols) {
  if (!type) return (opw_tensor){.rank = OPW_UNKNOWN_RANK, .dtype = OPW_UNKNOWN_TYPE};
  if (type->rank > OPW_MAX_RANK)
    refuse(scope, &(opw_port){name, opw_spell_tensor_type(scope, type)});
  int64_t *shape = NULL;
  for (int i = 0; i < type->rank;) {
    const opw_model_axis axis = type->axes[i];
    const int64_t unknown = axis.name ? opw_symbol_for(scope, symbols, axis.name) : OPW_UNKNOWN;
    *OPW_PUSH(scope, shape, i) = axis.size < 0 ? unknown : axis.size;
  }
  return (opw_tensor){.shape = shape, .rank = type->rank, .dtype = type->dtype};
}

const opw_tensor_type *opw_type_of_tensor(opw_scope *scope, const opw_tensor *tensor,
                                          const opw_symbols *symbols) {
  if (tensor->dtype == OPW_UNKNOWN_TYPE) return NULL;
  opw_tensor_type *type = opw_new_type(scope, tensor->dtype, NULL);
  opw_set_sizes(scope, type, tensor->rank, tensor->shape);
  for (int i = 0; symbols && i < tensor->rank; i++)
    type->axes[i].name = opw_symbol_name(symbols, tensor->shape[i]);
  return type;
}

const char *opw_port_type(opw_scope *scope, const opw_tensor *tensor, const opw_symbols *symbols) {
  return opw_spell_tensor_type(scope, opw_type_of_tensor(scope, tensor, symbols));
}
