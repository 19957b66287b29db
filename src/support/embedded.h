/* Files that the command carries inside itself: templates, kernel headers and the runtime. */
#ifndef OPW_SUPPORT_EMBEDDED_H
#define OPW_SUPPORT_EMBEDDED_H

#include "base/text.h"

typedef struct {
  const char *name, *start, *end;
} opw_embedded;

/* Made by cmake/Embed.cmake. The last has no name. */
extern const opw_embedded opw_embedded_files[];

typedef struct {
  const char *key, *text;
} opw_blank;

/* The named file, with each @key@ filled in. What is filled in is not searched again. */
opw_bytes opw_render(opw_scope *scope, const char *name, const opw_blank *blanks, int count);
#define OPW_RENDER(scope, name, ...)                        \
  opw_render(scope, name, (const opw_blank[]){__VA_ARGS__}, \
             OPW_COUNT(((const opw_blank[]){__VA_ARGS__})))

/* Writes each file whose name starts with `prefix` into `folder`, under the rest of its name. */
void opw_unpack(opw_scope *scope, const char *prefix, const char *folder);

#endif
