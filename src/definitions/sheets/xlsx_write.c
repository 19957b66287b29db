#include <string.h>

#include "definitions/sheets/workbook.h"
#include "support/formats/zip.h"

#define HEAD "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n"
#define SCHEMAS "http://schemas.openxmlformats.org/"
#define RELATIONSHIPS SCHEMAS "officeDocument/2006/relationships"
#define MAIN "xmlns=\"" SCHEMAS "spreadsheetml/2006/main\""
#define TYPE "application/vnd.openxmlformats-"
#define ONE_RELATIONSHIP(type, target)                           \
  HEAD "<Relationships xmlns=\"" SCHEMAS                         \
       "package/2006/relationships\"><Relationship Id=\"rId1\" " \
       "Type=\"" RELATIONSHIPS "/" type "\" Target=\"" target "\"/></Relationships>"

static void add_escaped(opw_text *xml, const char *text) {
  for (const char *c = text; *c; c++) {
    if (strchr("<>&\"", *c)) {
      opw_text_add(xml, "&#%d;", *c);
    } else if (((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') ||
               opw_starts_with(c, "_x00")) {
      opw_text_add(xml, "_x%04X_", *c);
    } else {
      opw_text_add_bytes(xml, c, 1);
    }
  }
}

/* Excel calls a workbook with a longer cell damaged. It counts in UTF-16. */
static void check_length(opw_scope *scope, const char *path, const opw_row *row, const char *text) {
  enum { LONGEST_CELL = 32767 };
  size_t length = 0;
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    length += (size_t)((*c & 0xc0) != 0x80) + (*c >= 0xf0);
  if (length <= LONGEST_CELL) return;
  opw_raise(
      scope, (opw_place){.file = path},
      "a cell of row %d would have more than Excel's %d characters; convert to another format",
      row->number, LONGEST_CELL);
}

static void add_row(opw_text *xml, const char *path, const opw_row *row) {
  opw_text_add(xml, "<row r=\"%d\">", row->number);
  for (int column = 0; column <= 'Z' - 'A'; column++) {
    const char *text = opw_cell(row, column);
    if (!text) continue;
    check_length(xml->scope, path, row, text);
    opw_text_add(xml, "<c r=\"%c%d\" ", 'A' + column, row->number);
    if (opw_is_among(text, "TRUE FALSE")) {
      opw_text_add(xml, "t=\"b\"><v>%d</v></c>", *text == 'T');
      continue;
    }
    opw_text_add(xml, "t=\"inlineStr\"><is><t xml:space=\"preserve\">");
    add_escaped(xml, text);
    opw_text_add(xml, "</t></is></c>");
  }
  opw_text_add(xml, "</row>\n");
}

static opw_zip_entry part(const char *path, const char *xml) {
  return (opw_zip_entry){path, {xml, strlen(xml)}};
}

void opw_write_xlsx(opw_scope *scope, const char *path, const opw_sheet *sheet) {
  opw_text book = opw_text_new(scope);
  opw_text_add(&book,
               HEAD "<workbook " MAIN " xmlns:r=\"" RELATIONSHIPS "\"><sheets><sheet name=\"");
  add_escaped(&book, sheet->name);
  opw_text_add(&book, "\" sheetId=\"1\" r:id=\"rId1\"/></sheets></workbook>");
  opw_text cells = opw_text_new(scope);
  opw_text_add(&cells, HEAD
               "<worksheet " MAIN
               "><sheetFormatPr defaultColWidth=\"20\" defaultRowHeight=\"15\"/><sheetData>\n");
  for (int i = 0; i < sheet->row_count; i++) add_row(&cells, path, &sheet->rows[i]);
  opw_text_add(&cells, "</sheetData></worksheet>");
  const opw_zip_entry parts[] = {
      part("[Content_Types].xml",
           HEAD "<Types xmlns=\"" SCHEMAS "package/2006/content-types\">"
                "<Default Extension=\"rels\" ContentType=\"" TYPE "package.relationships+xml\"/>"
                "<Override PartName=\"/xl/workbook.xml\" ContentType=\"" TYPE
                "officedocument.spreadsheetml.sheet.main+xml\"/>"
                "<Override PartName=\"/xl/worksheets/sheet1.xml\" ContentType=\"" TYPE
                "officedocument.spreadsheetml.worksheet+xml\"/></Types>"),
      part("_rels/.rels", ONE_RELATIONSHIP("officeDocument", "xl/workbook.xml")),
      part("xl/_rels/workbook.xml.rels", ONE_RELATIONSHIP("worksheet", "worksheets/sheet1.xml")),
      part("xl/workbook.xml", book.chars),
      part("xl/worksheets/sheet1.xml", cells.chars),
  };
  opw_write_zip(scope, path, parts, OPW_COUNT(parts));
}
