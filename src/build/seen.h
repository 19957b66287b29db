/* The files that a build looks at, each as it was when first seen. */
#ifndef OPW_BUILD_SEEN_H
#define OPW_BUILD_SEEN_H

#include <stdint.h>
#include <sys/stat.h>

#include "base/table.h"
#include "base/text.h"

/* Starts with only a scope. */
typedef struct {
  opw_scope *scope;
  opw_table by_path;
  int started; /* how many commands have been */
} opw_seen_files;

typedef struct {
  const char *path;
  bool found; /* as an ordinary file */
  struct stat about;
  int moment;      /* how many commands had started when it was seen */
  int64_t changed; /* if any had: the last time that the path can have come to mean this */
  uint64_t hash;   /* 0 until it is asked for */
} opw_seen;

opw_seen *opw_see(opw_seen_files *files, const char *path);
/* For what a command has just made. */
opw_seen *opw_see_afresh(opw_seen_files *files, const char *path);

/* Of its contents, so that neither a coarse clock nor a restored time can hide a change. */
uint64_t opw_hash_seen(opw_seen *file);
bool opw_is_as_seen(const opw_seen *file);

/* In nanoseconds. Unlike the time of modification, no program can set it. */
int64_t opw_change_time(const struct stat *about);

void opw_mix(uint64_t *hash, uint64_t value);
void opw_mix_text(uint64_t *hash, const char *text);

#endif
