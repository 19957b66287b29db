/* The rule language's grammar. Names in the results are still text: resolve.h binds them. */
#ifndef OPW_SCHEMA_RULES_PARSE_H
#define OPW_SCHEMA_RULES_PARSE_H

#include "schema/rules/lexer.h"
#include "schema/rules/schema.h"

/* Arithmetic, which stops before a comparison so that `K <= N` can declare a chosen size. */
opw_formula opw_parse_size(opw_lexer *lexer);
opw_formula opw_parse_condition(opw_lexer *lexer);
opw_expr *opw_expr_new(opw_scope *scope, opw_operation op, opw_place at, opw_expr *left,
                       opw_expr *right);

/* Parses all of an entry's rule. `form` shows the right form, for messages. */
opw_formula opw_parse_rule(opw_scope *scope, const opw_entry *entry, const char *form);

opw_dtype opw_parse_dtype(opw_lexer *lexer);
/* NULL, and nothing is consumed, unless the token is a type that no kernel can take. */
const char *opw_accept_foreign_type(opw_lexer *lexer);
/* "f32, f64" */
opw_type_variable opw_parse_types(opw_scope *scope, const opw_entry *entry, int dtype_limit);
/* "mut T[*rows, D]? in 0..N", with `types` as the type variables */
opw_operand opw_parse_operand(opw_scope *scope, const opw_entry *entry, opw_entries types);
/* A value of the attribute's type, written as a default is. */
opw_value opw_parse_value(opw_scope *scope, const opw_attr *attr, const opw_entry *entry);
/* "float = 1e-6" */
opw_attr opw_parse_attr(opw_scope *scope, const opw_entry *entry, opw_entries types);

#endif
