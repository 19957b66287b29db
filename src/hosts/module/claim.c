#include "hosts/module/claim.h"

#include <stdatomic.h>
#include <string.h>

#include "hosts/module/module.h"

OPW_SHARED_POINTER(opw_claim, opwright_claims);

static bool same_build(const opw_claim *a, const opw_claim *b) {
  return a->build_id_size && a->build_id_size == b->build_id_size &&
         memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

/* Without the "/." and "//" that runtime/api/load.c puts in it. */
static void add_path(opw_error *error, const char *path) {
  for (; *path; path++) {
    if (strncmp(path, "/./", 3) == 0) {
      path++;
    } else if (strncmp(path, "//", 2) != 0) {
      opw_error_add(error, "%c", *path);
    }
  }
}

static opw_status describe_self(opw_claim *own, opw_error *error) {
  const opw_loaded_file self = opw_loaded_file_of(&opw_built);
  if (!self.path) return opw_error_set(error, OPW_FAILED, "%s cannot find itself", opw_built.name);
  *own = (opw_claim){own->host, opwright_claims,    opw_built.name,
                     self.path, self.build_id.data, self.build_id.size};
  return OPW_OK;
}

const char *opw_build_id(opw_scope *scope) {
  opw_claim own = {0};
  opw_scope_check(scope, describe_self(&own, scope->error));
  char *digits = OPW_NEW(scope, char, 2 * own.build_id_size + 1);
  opw_write_hex((opw_bytes){own.build_id, own.build_id_size}, digits);
  return digits;
}

/* Among the claims that follow `own`. */
static opw_status find_holder(const opw_claim *own, const opw_claim **out_holder,
                              opw_error *error) {
  const opw_claim *other = own->next;
  while (other && (strcmp(other->name, own->name) != 0 || strcmp(other->host, own->host) != 0))
    other = other->next;
  *out_holder = other;
  if (!other || same_build(other, own)) return OPW_OK;
  opw_error_set(error, OPW_FAILED, "%s already has a library named '%s', from ", own->host,
                own->name);
  add_path(error, other->path);
  opw_error_add(error, ", and ");
  add_path(error, own->path);
  opw_error_add(error,
                " is a different build of it; restart the process to use that in %s, or give it "
                "another library: name",
                own->host);
  return OPW_FAILED;
}

opw_status opw_find_claim(const char *host, const opw_claim **out_holder, opw_error *error) {
  opw_claim own = {host};
  OPW_TRY(describe_self(&own, error));
  return find_holder(&own, out_holder, error);
}

opw_status opw_stake_claim(opw_claim *own, const opw_claim **out_holder, opw_error *error) {
  OPW_TRY(describe_self(own, error));
  do {
    OPW_TRY(find_holder(own, out_holder, error));
    if (*out_holder) return OPW_OK;
  } while (!atomic_compare_exchange_strong(&opwright_claims, &own->next, own));
  *out_holder = own;
  return OPW_OK;
}
