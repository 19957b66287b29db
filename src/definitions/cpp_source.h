/* What the two readers of C++ share: saying what of a file is not followed. */
#ifndef OPW_DEFINITIONS_CPP_SOURCE_H
#define OPW_DEFINITIONS_CPP_SOURCE_H

#include "definitions/import.h"

/* For a token where a statement could define operators. Reports a header's macro or an #include
 * there, and gives the token after it; gives `token` if it is neither. `surely` says that the place
 * is for little else. */
const opw_code_token *opw_report_unfollowed(opw_import *import, const opw_code_token *token,
                                            bool surely);

/* Warns, once for each #if, that the operator at `token` may not be compiled. */
void opw_report_branch(opw_import *import, const opw_code_token *token);

#endif
