#include "build/seen.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MOST_READ_OUTSIDE = 1 << 20 };

/* The shift brings down the high bits, which a product alone never does. */
void opw_mix(uint64_t *hash, uint64_t value) {
  *hash = (*hash ^ value) * 0x9e3779b97f4a7c15 + 1;
  *hash = (*hash ^ *hash >> 32) * 0xd6e8feb86659fd93;
  *hash ^= *hash >> 32;
}

static void mix_bytes(uint64_t *hash, const char *bytes, size_t count) {
  for (size_t at = 0; at < count; at += sizeof *hash) {
    uint64_t word = 0;
    memcpy(&word, bytes + at, count - at < sizeof word ? count - at : sizeof word);
    opw_mix(hash, word);
  }
  opw_mix(hash, count);
}

void opw_mix_text(uint64_t *hash, const char *text) { mix_bytes(hash, text, strlen(text)); }

static int64_t nanoseconds(struct timespec time) {
  return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

int64_t opw_change_time(const struct stat *about) { return nanoseconds(about->st_ctim); }

/* A file's own time does not show that a link or a folder on the way to it was exchanged. Renaming
 * a folder leaves its two times unequal, and adding to it does not. The folder of a missing file
 * says when that may have gone. */
static int64_t last_change(const opw_seen *file) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%s", *file->path == '/' ? "" : "./", file->path);
  int64_t latest = file->found ? opw_change_time(&file->about) : 0;
  bool missing = !file->about.st_mode;
  for (char *slash = path + strlen(path); slash && slash > path; slash = strrchr(path, '/')) {
    *slash = '\0';
    struct stat about;
    if (lstat(path, &about)) continue;
    const int64_t time = opw_change_time(&about);
    if (time > latest && (missing || S_ISLNK(about.st_mode) || time != nanoseconds(about.st_mtim)))
      latest = time;
    if (!file->found) break;
    missing = false;
  }
  return latest;
}

opw_seen *opw_see_afresh(opw_seen_files *files, const char *path) {
  opw_seen *file = OPW_NEW(files->scope, opw_seen, 1);
  *file = (opw_seen){opw_copy(files->scope, path, strlen(path)), .moment = files->started};
  file->found = !stat(path, &file->about) && S_ISREG(file->about.st_mode);
  if (files->started) file->changed = last_change(file);
  opw_table_put(files->scope, &files->by_path, file->path, file);
  return file;
}

opw_seen *opw_see(opw_seen_files *files, const char *path) {
  opw_seen *file = opw_table_get(&files->by_path, path);
  return file ? file : opw_see_afresh(files, path);
}

static uint64_t identity(const struct stat *about) {
  uint64_t hash = 1;
  opw_mix(&hash, about->st_ino);
  opw_mix(&hash, (uint64_t)about->st_size);
  opw_mix(&hash, (uint64_t)nanoseconds(about->st_mtim));
  opw_mix(&hash, (uint64_t)opw_change_time(about));
  return hash;
}

/* Reading a compiler would take longer than the rest of a build that has nothing to do. */
uint64_t opw_hash_seen(opw_seen *file) {
  if (file->hash || !file->found) return file->hash;
  const bool large = *file->path == '/' && file->about.st_size > MOST_READ_OUTSIDE;
  FILE *stream = large ? NULL : fopen(file->path, "rbe");
  file->hash = stream ? 1 : identity(&file->about);
  if (!stream) return file->hash;
  char block[1 << 16];
  for (size_t count; (count = fread(block, 1, sizeof block, stream));)
    mix_bytes(&file->hash, block, count);
  fclose(stream);
  return file->hash;
}

bool opw_is_as_seen(const opw_seen *file) {
  struct stat about;
  if (stat(file->path, &about) || !S_ISREG(about.st_mode)) return !file->found;
  return file->found && identity(&about) == identity(&file->about);
}
