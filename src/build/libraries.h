/* The part of a link that names a project's libraries, and says where to find them later. */
#ifndef OPW_BUILD_LIBRARIES_H
#define OPW_BUILD_LIBRARIES_H

#include "build/recipe.h"

/* The link has the user's flags already. This also fills in the recipe's helpers. */
void opw_link_libraries(opw_scope *scope, opw_recipe *recipe, const opw_project *project);

/* Makes the links that the recipe's aliased helpers need. */
void opw_link_sonames(opw_scope *scope, const opw_recipe *recipe);

#endif
