#include <string.h>
#include <strings.h>

#include "definitions/ir_sheet.h"

const opw_ir_field opw_sheet_columns[COLUMN_COUNT] = {
    {"Op", "op optype opname operator"},
    {"Classify", "classify"},
    {"Name", "name"},
    {"Type", "type", "attrtype"},
    {"TypeRange", "typerange typerangeall", "types dtype dtypes datatype"},
    {"Required", "required", "optional isrequired"},
    {"Doc", "doc description"},
    {"Attr_Default_value", "attrdefaultvalue attrdefault defaultvalue default", ""},
    {"Format", "format formats", "layout dataformat"},
};

static const char kinds[] =
    "input output attr dynamicinput dynamicoutput optionalinput optionaloutput requiredattr "
    "optionalattr attribute";

typedef struct {
  opw_import *import;
  opw_scope *scope;
  const char *file;
  const opw_row *headers, *row;
  int columns[COLUMN_COUNT];
  bool *accounted; /* for each column: it is read, or the user has been told that it is not */
  const char *cells[COLUMN_COUNT]; /* of the row; NULL if empty, or just a dash */
  const char *classify;            /* of the last row that said */
  opw_prototype op;
  bool wanted;
} reader;

/* With the wide and unbreakable characters that Chinese keyboards and pasted text bring made plain.
 */
static const char *plain(opw_scope *scope, const char *text) {
  static const char *const signs[][2] = {{"\u3001", ","}, {"\uff0c", ","},  {"\u3000", " "},
                                         {"\u00a0", " "}, {"\ufeff", ""},   {"\uff08", "("},
                                         {"\uff09", ")"}, {"\u201c", "\""}, {"\u201d", "\""},
                                         {"\u2018", "'"}, {"\u2019", "'"}};
  const char *wide = text;
  while (*wide && (unsigned char)*wide < 0x80) wide++;
  if (!*wide) return opw_trim(scope, text);
  opw_text made = opw_text_new(scope);
  while (*text) {
    int sign = (unsigned char)*text < 0x80 ? OPW_COUNT(signs) : 0;
    while (sign < OPW_COUNT(signs) && !opw_starts_with(text, signs[sign][0])) sign++;
    const bool found = sign < OPW_COUNT(signs);
    opw_text_add_bytes(&made, found ? signs[sign][1] : text, found ? strlen(signs[sign][1]) : 1);
    text += found ? strlen(signs[sign][0]) : 1;
  }
  return opw_trim(scope, made.chars);
}

static const char *read_cell(const reader *r, int index, bool verbatim) {
  const char *raw = opw_cell(r->row, index);
  const char *text = raw ? plain(r->scope, raw) : "";
  if (!*text || opw_is_among(text, "- -- \u2013 \u2014")) return NULL;
  return verbatim || *opw_trim(r->scope, raw) == '"' ? opw_trim(r->scope, raw) : text;
}

static opw_place place(const reader *r, int column) {
  return (opw_place){r->file, r->row->number, r->columns[column] + 1};
}

/* Without a remark or a translation after it, as in "Format (optional)". */
static const char *header_word(opw_scope *scope, const char *text) {
  const char *word = opw_ir_keyword(scope, plain(scope, text));
  word += *word == '*';
  size_t length = 0;
  while ((unsigned char)word[length] < 0x80 && !strchr("(*:", word[length])) length++;
  return opw_copy(scope, word, length);
}

/* Spares most rows the work of being tried as headers. */
static bool mentions_classify(const opw_row *row) {
  for (int i = 0; i < row->width; i++) {
    if (row->cells[i] && strcasestr(row->cells[i], "class")) return true;
  }
  return false;
}

/* The headers may be repeated, in another order too. */
static bool take_as_headers(reader *r) {
  const opw_row *row = r->row;
  if (!mentions_classify(row)) return false;
  int columns[COLUMN_COUNT];
  for (int column = 0; column < COLUMN_COUNT; column++) columns[column] = -1;
  for (int i = row->width - 1; i >= 0; i--) {
    if (!row->cells[i]) continue;
    const int column =
        opw_find_ir_field(opw_sheet_columns, COLUMN_COUNT, header_word(r->scope, row->cells[i]));
    if (column >= 0) columns[column] = i;
  }
  if (columns[OP] < 0 || columns[CLASSIFY] < 0 || columns[NAME] < 0) return false;
  memcpy(r->columns, columns, sizeof columns);
  r->headers = row;
  r->accounted = OPW_NEW(r->scope, bool, row->width);
  for (int column = 0; column < COLUMN_COUNT; column++) {
    if (columns[column] >= 0) r->accounted[columns[column]] = true;
  }
  return true;
}

static const char *column_letters(opw_scope *scope, int index) {
  return opw_format(scope, "%s%c", index < 26 ? "" : column_letters(scope, index / 26 - 1),
                    'A' + index % 26);
}

/* Refuses a slip for a header that is missing, and warns of any other column that is not read. */
static void check_other_cell(reader *r, int index) {
  opw_scope *scope = r->scope;
  const char *header = opw_cell(r->headers, index);
  const char *word = header ? header_word(scope, header) : "";
  const opw_place at = {r->file, header ? r->headers->number : r->row->number, index + 1};
  const bool known = opw_find_ir_field(opw_sheet_columns, COLUMN_COUNT, word) >= 0;
  for (int column = 0; !known && column < COLUMN_COUNT; column++) {
    if (r->columns[column] < 0 && opw_nearly_names(scope, word, &opw_sheet_columns[column]))
      opw_raise(scope, at, "unknown column '%.100s'; did you mean '%s'?", header,
                opw_sheet_columns[column].name);
  }
  if (index < r->headers->width) r->accounted[index] = true;
  const char *which =
      header ? opw_format(scope, "column %s, '%.100s',", column_letters(scope, index), header)
             : opw_format(scope, "column %s has no header, and", column_letters(scope, index));
  if (opw_import_first_mention(r->import, opw_format(scope, "%s %s", r->file, which)))
    opw_warn(r->import->warnings, at, "%s is not read", which);
}

static void check_other_cells(reader *r) {
  for (int i = 0; i < r->row->width; i++) {
    if (!(i < r->headers->width && r->accounted[i]) && read_cell(r, i, false))
      check_other_cell(r, i);
  }
}

static void warn_of_cell(const reader *r, int column, const char *reason) {
  if (!r->cells[column]) return;
  opw_warn(r->import->warnings, place(r, column), "the %s '%.100s' is not read: %s",
           opw_sheet_columns[column].name, r->cells[column], reason);
}

static opw_words list_cell(const reader *r, int column) {
  return r->cells[column] ? opw_split(r->scope, r->cells[column], ",;/| \t\r\n[]{}\"'")
                          : (opw_words){0};
}

static bool starts_with_type(const reader *r, int column) {
  const opw_words words = list_cell(r, column);
  return words.count && opw_spell_type(words.items[0]);
}

static bool required_says(const reader *r, bool required) {
  return r->cells[REQUIRED] &&
         opw_is_among(opw_lower_case(r->scope, r->cells[REQUIRED]),
                      required ? "true 1 yes y required \u662f" : "false 0 no n optional \u5426");
}

static void read_tensor(reader *r) {
  opw_tensor_spec *tensor = opw_add_tensor_spec(
      r->scope, strstr(r->classify, "input") ? &r->op.inputs : &r->op.outputs, place(r, NAME));
  tensor->name = r->cells[NAME];
  tensor->doc = r->cells[DOC];
  if (r->cells[REQUIRED] && !required_says(r, true) && !required_says(r, false))
    opw_raise(r->scope, place(r, REQUIRED), "Required is TRUE or FALSE, not '%.100s'",
              r->cells[REQUIRED]);
  const bool optional = required_says(r, false) || opw_starts_with(r->classify, "optional");
  tensor->arity = opw_starts_with(r->classify, "dynamic") ? OPW_VARIADIC
                  : optional                              ? OPW_OPTIONAL
                                                          : OPW_ONE;
  const bool typed = !r->cells[TYPE_RANGE] && starts_with_type(r, TYPE);
  opw_read_ir_forms(r->import, tensor, list_cell(r, typed ? TYPE : TYPE_RANGE),
                    list_cell(r, FORMAT), true);
  if (!typed && r->cells[TYPE] && strcasecmp(r->cells[TYPE], "tensor") != 0)
    warn_of_cell(r, TYPE, "a tensor's types are its TypeRange");
  warn_of_cell(r, DEFAULT, "a tensor has no default");
}

static void read_attr(reader *r) {
  opw_attr_spec *attr = opw_add_attr_spec(r->scope, &r->op, place(r, NAME));
  attr->name = r->cells[NAME];
  attr->doc = r->cells[DOC];
  const char *type = r->cells[TYPE] ? r->cells[TYPE] : r->cells[TYPE_RANGE];
  attr->type = opw_read_ir_attr_type(r->import, attr, type ? type : "");
  if (r->cells[DEFAULT] && strcmp(r->cells[DEFAULT], OPW_UNSAVED_FORMULA) == 0)
    opw_raise(r->scope, place(r, DEFAULT), "this formula has no saved value; write the value");
  if (r->cells[DEFAULT])
    attr->fallback = opw_read_literal(r->scope, r->cells[DEFAULT], attr->type, place(r, DEFAULT));
  static const char by_default[] = "an attribute is optional if, and only if, it has a default";
  if (!required_says(r, !r->cells[DEFAULT])) warn_of_cell(r, REQUIRED, by_default);
  if (r->cells[TYPE_RANGE] && strcasecmp(r->cells[TYPE_RANGE], type) != 0)
    warn_of_cell(r, TYPE_RANGE, "an attribute has only its Type");
  warn_of_cell(r, FORMAT, "an attribute has no format");
}

static void read_row(opw_scope *scope, void *data) {
  reader *r = data;
  check_other_cells(r);
  const char *classify = r->cells[CLASSIFY] ? opw_ir_keyword(scope, r->cells[CLASSIFY]) : NULL;
  if (classify) r->classify = classify;
  if (!r->cells[NAME]) {
    if (r->cells[TYPE] || r->cells[TYPE_RANGE] || r->cells[DEFAULT] || r->cells[FORMAT])
      opw_raise(scope, place(r, NAME), "this row has no Name");
    if (classify && !opw_is_among(classify, kinds))
      warn_of_cell(r, CLASSIFY, "its row has no Name");
    warn_of_cell(r, REQUIRED, "its row has no Name");
    warn_of_cell(r, DOC, "its row has no Name");
    return;
  }
  if (!r->classify || !opw_is_among(r->classify, kinds)) {
    opw_raise(scope, place(r, CLASSIFY),
              "Classify is INPUT, DYNAMIC_INPUT, OUTPUT, DYNAMIC_OUTPUT, ATTR or REQUIRED_ATTR, "
              "not '%.100s'",
              classify ? r->cells[CLASSIFY] : "");
  }
  (strstr(r->classify, "attr") ? read_attr : read_tensor)(r);
}

static void add_operator(opw_scope *scope, void *data) {
  (void)scope;
  reader *r = data;
  opw_import_add(r->import, &r->op);
}

static void finish_operator(reader *r) {
  if (r->wanted) opw_import_try(r->import, add_operator, r);
  r->wanted = false;
  r->op = (opw_prototype){0};
  r->classify = NULL;
}

static bool has_kind(const reader *r, const char *cell) {
  return cell && opw_is_among(opw_ir_keyword(r->scope, cell), kinds);
}

/* The row under the headers may explain them, and one with only a sentence is a remark. */
static bool is_remark(const reader *r) {
  if (has_kind(r, r->cells[CLASSIFY]) || starts_with_type(r, TYPE_RANGE)) return false;
  const bool named = r->cells[NAME] && opw_is_identifier(r->cells[NAME]);
  if (!r->op.name && named && r->cells[CLASSIFY])
    opw_warn(r->import->warnings, place(r, CLASSIFY), "this row is taken as notes on the headers");
  if (!r->op.name) return !named || r->cells[CLASSIFY];
  for (int column = OP + 1; column < COLUMN_COUNT; column++) {
    if (r->cells[column]) return false;
  }
  if (!r->cells[OP] || opw_is_identifier(r->cells[OP])) return false;
  warn_of_cell(r, OP, "it is taken as a remark");
  return true;
}

static void refuse_orphan(opw_scope *scope, void *data) {
  const reader *r = data;
  if (!r->op.name) opw_raise(scope, place(r, OP), "the first row must name its operator under Op");
  opw_raise(scope, place(r, OP), "'%.100s' is '%.100s' in the row above; spell them alike",
            r->cells[OP], r->op.name);
}

static void follow_row(reader *r) {
  for (int column = 0; column < COLUMN_COUNT; column++)
    r->cells[column] = read_cell(r, r->columns[column], column == DOC);
  if (is_remark(r)) return;
  const char *name = r->cells[OP];
  if (name && (!r->op.name || strcasecmp(name, r->op.name) != 0)) {
    finish_operator(r);
    r->op = (opw_prototype){name, .at = place(r, OP)};
    r->wanted = opw_import_wants(r->import, name);
  }
  if (!r->op.name) {
    opw_import_one(r->import, refuse_orphan, r);
    r->op.name = "";
  } else if (r->wanted) {
    r->wanted = opw_import_try(r->import,
                               name && strcmp(name, r->op.name) != 0 ? refuse_orphan : read_row, r);
  }
}

/* Above the headers there is usually a title. */
static bool seems_an_operand(const reader *r) {
  for (int i = 0; i < r->row->width; i++) {
    if (has_kind(r, r->row->cells[i])) return true;
  }
  return false;
}

static bool read_sheet(opw_import *import, const opw_sheet *sheet, bool named) {
  reader r = {
      import, import->scope,
      named ? opw_format(import->scope, "%s[%s]", import->path, sheet->name) : import->path};
  int first = 0;
  for (; first < sheet->row_count && !r.headers; first++) {
    r.row = &sheet->rows[first];
    take_as_headers(&r);
  }
  for (int i = 0; r.headers && i < sheet->row_count; i++) {
    r.row = &sheet->rows[i];
    if (i < first && seems_an_operand(&r))
      opw_warn(import->warnings, (opw_place){r.file, r.row->number},
               "this row is above the headers, and is not read");
    if (i >= first && !take_as_headers(&r)) follow_row(&r);
  }
  finish_operator(&r);
  return r.headers;
}

void opw_read_ir_sheets(opw_import *import, opw_workbook workbook) {
  opw_scope *scope = import->scope;
  const opw_sheet *chosen = NULL;
  for (int i = 0; i < workbook.count && !chosen; i++) {
    if (strcmp(opw_ir_keyword(scope, workbook.sheets[i].name), "op") == 0 &&
        read_sheet(import, &workbook.sheets[i], false))
      chosen = &workbook.sheets[i];
  }
  bool found = chosen;
  const opw_place at = {.file = import->path};
  for (int i = 0; i < workbook.count; i++) {
    const opw_sheet *sheet = &workbook.sheets[i];
    if (sheet == chosen || !sheet->row_count) continue;
    const bool read = !chosen && read_sheet(import, sheet, found);
    found |= read;
    if (!read)
      opw_warn(
          import->warnings, at, "the sheet '%.100s' is not read, since %s", sheet->name,
          chosen ? "another is named Op" : "it lacks one of the headers Op, Classify and Name");
  }
  if (!found) opw_raise(scope, at, "no sheet has a row with the headers Op, Classify and Name");
}
