/* The values of TensorFlow's attributes, and those that one cannot hold as they are.
 * python/opwright/tensorflow/_attributes.py does the same for the nodes that Python makes. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/exact.h"
#include "runtime/mapping/tensorflow.h"

static const int64_t no_ints = INT64_MIN;
static const double no_floats = -FLT_MAX;
static const double default_floats = -9.87654e-38;
static const char default_text[] = "\0default"; /* no real text has a NUL */

opw_value opw_tf_plain_item(opw_scope *scope, const opw_tf_items *items, int64_t index) {
  const uint64_t *numbers = items->numbers.items;
  switch (items->field) {
    case TF_INT: return opw_int((int64_t)numbers[index]);
    case TF_FLOAT: return opw_float(opw_wire_real(numbers[index]));
    case TF_BOOL: return opw_flag(numbers[index] != 0);
    case TF_TYPE: return (opw_value){OPW_DTYPE, .integer = opw_tf_dtype(numbers[index])};
    default: break;
  }
  const opw_bytes text = items->messages[index];
  return (opw_value){OPW_STRING, .list = {.text = opw_copy(scope, text.data, text.size),
                                          .count = (int64_t)text.size}};
}

opw_value opw_tf_number_list(opw_scope *scope, const opw_tf_items *items, opw_kind kind) {
  const opw_repeated numbers = items->numbers;
  if (kind == OPW_INTS) return opw_ints((const int64_t *)numbers.items, numbers.count);
  double *floats = OPW_NEW(scope, double, numbers.count);
  for (int64_t i = 0; i < numbers.count; i++) floats[i] = opw_wire_real(numbers.items[i]);
  return opw_floats(floats, numbers.count);
}

typedef struct {
  const double *items;
  int64_t count;
} reals;

static bool has_reals(const opw_value *value) {
  return value->kind == OPW_FLOAT || value->kind == OPW_FLOATS;
}

static reals reals_of(const opw_value *value) {
  return value->kind == OPW_FLOAT ? (reals){&value->real, 1}
                                  : (reals){value->list.floats, value->list.count};
}

static bool same_real(double a, double b) { return a == b && !signbit(a) == !signbit(b); }

static bool round_alike(reals a, reals b) {
  bool alike = a.count == b.count;
  for (int64_t i = 0; alike && i < a.count; i++)
    alike = same_real((float)a.items[i], (float)b.items[i]);
  return alike;
}

opw_value opw_tf_absent_list(const opw_attr *attr) {
  if (attr->kind == OPW_INTS) return opw_ints(&no_ints, 1);
  return attr->kind == OPW_FLOATS ? opw_floats(&no_floats, 1) : (opw_value){OPW_NONE};
}

/* TensorFlow writes each default into the source of a Python wrapper: text as Latin-1, a float with
 * six digits, a negative zero as the integer -0, and an infinity in a list as a bare name. */
static bool survives_wrappers(opw_scope *scope, const opw_value *value) {
  for (int64_t i = 0; value->kind == OPW_STRING && i < value->list.count; i++) {
    if ((unsigned char)value->list.text[i] > 127) return false;
  }
  const reals given = has_reals(value) ? reals_of(value) : (reals){0};
  for (int64_t i = 0; i < given.count; i++) {
    const float real = (float)given.items[i];
    if (same_real(real, -0.0)) return false;
    if (value->kind == OPW_FLOATS && !isfinite(real)) return false;
    if (value->kind == OPW_FLOAT && isfinite(real) &&
        (float)strtod(opw_format(scope, "%.6g", (double)real), NULL) != real)
      return false;
  }
  return true;
}

opw_value opw_tf_default(opw_scope *scope, const opw_attr *attr) {
  if (attr->optional) return opw_tf_absent_list(attr);
  if (survives_wrappers(scope, &attr->fallback)) return attr->fallback;
  if (attr->kind == OPW_STRING)
    return (opw_value){OPW_STRING,
                       .list = {.text = default_text, .count = sizeof default_text - 1}};
  return attr->kind == OPW_FLOAT ? opw_float(default_floats) : opw_floats(&default_floats, 1);
}

const char *opw_tf_exact_name(opw_scope *scope, const opw_attr *attr) {
  const bool has_one = attr->kind == OPW_FLOAT || attr->kind == OPW_FLOATS ||
                       (attr->kind == OPW_INTS && attr->optional);
  return has_one ? opw_exact_name(scope, attr->entry->name) : NULL;
}

/* Whether the host's own attribute, with this value, says that none was given. */
static bool is_marker(const opw_attr *attr, const opw_value *value) {
  if (value->kind == OPW_INTS)
    return attr->optional && value->list.count == 1 && *value->list.ints == no_ints;
  if (value->kind == OPW_STRING) {
    return attr->fallback.kind && value->list.count == sizeof default_text - 1 &&
           memcmp(value->list.text, default_text, sizeof default_text - 1) == 0;
  }
  if (!has_reals(value)) return false;
  const reals given = reals_of(value);
  if (attr->optional)
    return value->kind == OPW_FLOATS && round_alike(given, (reals){&no_floats, 1});
  return has_reals(&attr->fallback) && (round_alike(given, reals_of(&attr->fallback)) ||
                                        round_alike(given, (reals){&default_floats, 1}));
}

static const char *all_bits(opw_scope *scope, const opw_value *value) {
  opw_text digits = opw_text_new(scope);
  opw_tensor numbers;
  opw_as_tensor(value, &numbers);
  for (int64_t i = 0; i < opw_elements(&numbers); i++) {
    uint64_t bits = 0;
    memcpy(&bits, (const uint64_t *)numbers.data + i, sizeof bits);
    opw_text_add(&digits, "%016" PRIx64, bits);
  }
  return digits.chars;
}

const char *opw_tf_exact_digits(opw_scope *scope, const opw_attr *attr, const opw_value *value) {
  if (!value->kind || !opw_tf_exact_name(scope, attr)) return NULL;
  if (is_marker(attr, value)) {
    const char *digits = all_bits(scope, value);
    if (!attr->fallback.kind || strcmp(digits, all_bits(scope, &attr->fallback)) != 0)
      return digits;
  }
  return has_reals(value) ? opw_exact_digits(scope, reals_of(value).items, reals_of(value).count)
                          : NULL;
}

opw_value opw_tf_meant_value(opw_scope *scope, const opw_attr *attr, opw_value own,
                             opw_bytes digits) {
  if (digits.size && has_reals(&own)) {
    const reals rounded = reals_of(&own);
    double *exact = OPW_NEW(scope, double, rounded.count);
    for (int64_t i = 0; i < rounded.count; i++) exact[i] = rounded.items[i];
    opw_exact_restore(scope, attr->entry->name, digits, exact, rounded.count);
    own = own.kind == OPW_FLOAT ? opw_float(*exact) : opw_floats(exact, rounded.count);
  }
  if (!is_marker(attr, &own)) return own;
  const bool literal =
      digits.size && strcmp(opw_copy(scope, digits.data, digits.size), all_bits(scope, &own)) == 0;
  return literal ? own : (opw_value){OPW_NONE};
}
