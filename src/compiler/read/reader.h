/* What the parts of the reader share. It has no syntax tree: it adds instructions as it goes
 * through the tokens, and goes through a helper's again at each call. */
#ifndef OPW_COMPILER_READ_READER_H
#define OPW_COMPILER_READ_READER_H

#include "base/table.h"
#include "compiler/ir/program.h"
#include "compiler/read/tokens.h"

enum { C_MAX_MEMORIES = 4, C_MAX_NESTING = 400 };

typedef enum {
  C_VOID,
  C_SCALAR,
  C_POINTER,
  C_ARRAY,
  C_STRUCT,
  C_ARGUMENTS, /* what `a` points to */
  C_CONTEXT,
  C_ROOM,
} c_kind;

typedef struct c_type {
  c_kind kind;
  opw_number number;
  const struct c_type *to; /* of a pointer or an array */
  opw_inst *length;        /* of an array; NULL if its initialiser tells */
  struct c_member *members;
  int member_count;
  int weight; /* how many scalars a struct has, nested ones too */
  bool constant, is_union;
} c_type;

typedef struct c_member {
  const char *name;
  const c_type *type;
} c_member;

/* A place in one of a few memories. Its offset counts scalars, or bytes for a `void *` to scratch.
 */
typedef struct {
  opw_inst *memories[C_MAX_MEMORIES];
  int count;
  opw_inst *which, *offset;    /* `which` counts from 1, and is 0 for NULL */
  struct c_variable *variable; /* instead, for the address of one, or of one of its structs */
} c_address;

typedef struct c_variable {
  const c_type *type;
  const char *name;
  opw_inst *cell;  /* of a scalar; or the constant that it always is */
  c_address place; /* of an array or a narrow real; for a pointer, with cells for its two numbers */
  struct c_variable *members;
  struct c_variable *overlaid; /* the union that it is a member of */
  bool columns;                /* it is many structs, with a memory for each member */
  const opw_block *home;
  int last_read; /* the program's count then */
  bool assigned;
} c_variable;

typedef struct c_value {
  const c_type *type;
  bool is_place; /* it is what `address` points to, and has not been read */
  bool fails;    /* it is opw_fail's result */
  opw_inst *number;
  c_address address;
  struct c_value *members;
} c_value;

typedef enum { C_VARIABLE, C_TYPE, C_HELPER, C_UNREADABLE } c_meaning;

typedef struct c_binding {
  const char *name;
  c_meaning kind;
  c_variable *variable;
  const c_type *type; /* or a helper's result */
  int parameters, body;
  bool running;
  const char *reason; /* that a declaration at the top could not be read, with its place */
  int function;       /* which call's it is; 0 at the top */
  struct c_binding *hidden, *older;
} c_binding;

/* What a jump can leave. */
typedef struct c_frame {
  enum { C_FUNCTION, C_LOOP, C_SWITCH } kind;
  opw_inst *left, *stop; /* cells: the rest of the body is skipped; the loop ends */
  int jumps, stops;      /* how many statements set each */
  c_variable *result;    /* NULL for the kernel */
  bool returned_at_once; /* the kernel returns whatever this function does */
  struct c_frame *outer;
} c_frame;

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
  int variant;
  opw_program *p;
  const c_token *tokens;
  int at;
  long steps; /* tokens gone through */
  opw_table names;
  c_binding *newest;
  int function, functions, nesting;
  int assigning_loops; /* open ones whose condition, which is read last, assigns */
  c_frame *frame;
  const opw_inst *stale; /* a loop that was read before all that a pointer points to was known */
  bool returning;
  struct c_scratch *scratches;
} reader;

typedef struct {
  const char *name; /* NULL if it has none */
  const c_type *type;
  int parameters; /* where a function's begin; else 0 */
} c_declarator;

typedef struct {
  const c_type *type;
  bool is_typedef, is_static, is_extern;
} c_specifiers;

/* reader.c */
OPW_PRINTF(2) _Noreturn void c_refuse(reader *r, const char *format, ...);
static inline const c_token *c_peek(const reader *r) { return &r->tokens[r->at]; }
const c_token *c_next(reader *r);
bool c_sees(const reader *r, const char *text);
bool c_accept(reader *r, const char *text);
void c_expect(reader *r, const char *text);
const char *c_expect_word(reader *r);
void c_skip(reader *r); /* a token, or all that its bracket holds */
void c_descend(reader *r);
c_binding *c_bind(reader *r, const char *name, c_meaning kind);
c_binding *c_find(const reader *r, const char *name);
void c_unbind_to(reader *r, const c_binding *newest);

/* types.c */
const c_type *c_scalar(reader *r, opw_number number);
const c_type *c_pointer_to(reader *r, const c_type *type);
const c_type *c_type_of_kind(reader *r, c_kind kind);
const c_type *c_innermost(const c_type *type);
opw_inst *c_count_scalars(reader *r, const c_type *type);
opw_inst *c_size_of(reader *r, const c_type *type);
bool c_sees_type(const reader *r);
c_specifiers c_read_specifiers(reader *r);
c_declarator c_read_declarator(reader *r, const c_type *type);
const c_type *c_read_type_name(reader *r);

/* values.c */
c_value c_number(reader *r, opw_inst *number);
c_value c_nothing(reader *r);
opw_number c_moved_as(const reader *r, const c_type *type);
c_variable *c_new_variable(reader *r, const c_type *type, const char *name);
/* Scratch for `count` structs. */
c_variable *c_new_columns(reader *r, const c_type *type, opw_inst *count);
c_value c_place_of(c_variable *variable);
c_value c_member_at(reader *r, c_address whole, int member);
c_value c_fetch(reader *r, c_value value);
opw_inst *c_fetch_number(reader *r, c_value value);
opw_inst *c_truth(reader *r, c_value value);
c_value c_convert(reader *r, const c_type *type, c_value value);
c_value c_assign(reader *r, c_value place, c_value value);

/* pointers.c */
c_value c_point_at(reader *r, const c_type *element, opw_inst *memory);
c_value c_follow(reader *r, c_value pointer);
c_value c_advance(reader *r, c_value pointer, opw_code code, opw_inst *count);
c_value c_cast_pointer(reader *r, const c_type *type, c_value pointer);
c_value c_new_scratch(reader *r, opw_inst *bytes);
opw_inst *c_is_null(reader *r, c_address address);
void c_set_pointer(reader *r, c_variable *variable, c_address address);
opw_inst *c_load(reader *r, c_address address, opw_number type);
/* With `raw` the value has the element's own type, or is a narrow real's bits; else it is
 * converted. */
void c_store(reader *r, c_address address, opw_inst *value, bool raw);
/* Says that memset or memcpy goes over it, and gives it as a pointer to its elements. */
c_value c_as_bulk(reader *r, c_value pointer);

/* arguments.c */
void c_bind_builtins(reader *r);
c_value c_argument(reader *r, const char *name);
c_value c_context_member(reader *r, const char *name);

/* literals.c */
c_value c_read_literal(reader *r);
const char *c_read_string(reader *r);

/* operators.c */
c_value c_operate(reader *r, const char *symbol, c_value x, c_value y);
c_value c_operate_on_one(reader *r, char symbol, c_value x);

/* expressions.c */
enum { C_BINDS_LIKE_BIT_OR = 3, C_BINDS_LIKE_SHIFT = 8 };
c_value c_read_expression(reader *r);
c_value c_read_assignment(reader *r);
c_value c_read_binary(reader *r, int binding);
int64_t c_read_constant(reader *r);
/* Reads without adding anything that would run. */
const c_type *c_type_of(reader *r, c_value read(reader *));

/* calls.c, library.c */
c_value c_read_call(reader *r, const char *name);
void c_run_body(reader *r, int body, c_variable *result);
c_value c_call_library(reader *r, const c_token *name, c_value *arguments, int count);

/* declarations.c */
void c_read_declaration(reader *r);
void c_read_declarators(reader *r, c_specifiers specifiers, c_declarator first);
void c_read_initialiser(reader *r, c_value place);

/* statements.c. Those that give a bool say whether the end is never reached. */
bool c_read_statement(reader *r);
bool c_read_block(reader *r);
c_value c_read_statement_expression(reader *r);
void c_enter_frame(reader *r, c_frame *frame);

/* loops.c */
void c_read_loop(reader *r);

#endif
