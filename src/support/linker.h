/* How GNU ld is asked for things. Each function adds words to a compiler's command. */
#ifndef OPW_SUPPORT_LINKER_H
#define OPW_SUPPORT_LINKER_H

#include "base/text.h"

/* Makes a library that hosts load, with the symbols of the version script `exports`. The files that
 * the linker read are listed at `dependencies`. */
void opw_link_as_plugin(opw_scope *scope, opw_words *words, const char *exports,
                        const char *dependencies);

/* With every member, since nothing refers to a host's way in. */
void opw_link_whole_archive(opw_scope *scope, opw_words *words, const char *path);

/* By the name that the loader should look for. */
void opw_link_shared(opw_scope *scope, opw_words *words, const char *path);

/* Libraries that are loaded with this one even if it calls nothing in them. They are sought in its
 * own folder, and then in `folders`, which start from there. */
void opw_link_needed(opw_scope *scope, opw_words *words, opw_words paths, opw_words folders);

#endif
