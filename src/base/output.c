/* A file is written with no name, so that a process that is killed leaves nothing. It is named once
 * its whole set is written. */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/table.h"

enum { MOST_LINKS = 40, BLOCK_BYTES = 1 << 16 };

typedef enum { ABSENT, REGULAR, STREAM, FOLDER } occupant;

typedef struct {
  const char *path;   /* as it was given */
  const char *target; /* with its links followed */
  occupant found;
  struct stat about;
  int inherited;       /* the descriptor that the path stands for, or -1 */
  int written;         /* the descriptor of the new contents, or -1 */
  const char *partial; /* their name until they take the target's, if they have one */
} output;

struct opw_outputs {
  opw_scope *scope;
  mode_t folder_mode;
  output *items;
  int count;
  opw_words made;     /* files and folders, which a failure removes */
  opw_table swept;    /* folders */
  const char *advice; /* if set, no file may be replaced */
  bool holds_signals;
  sigset_t earlier_mask;
};

static output look_at(opw_scope *scope, const char *path) {
  output out = {path, path, .inherited = -1, .written = -1};
  const bool exists = !stat(path, &out.about);
  if (!exists && errno != ENOENT && errno != ENOTDIR) opw_raise_system(scope, path, "write it");
  char link[PATH_MAX];
  for (ssize_t length, hops = 0;
       hops < MOST_LINKS && (length = readlink(out.target, link, sizeof link)) > 0; hops++) {
    const char *folder = opw_folder_of(scope, out.target);
    if (opw_is_descriptor_folder(folder)) {
      out.inherited = (int)strtol(opw_name_of(out.target), NULL, 10);
      break;
    }
    out.target = opw_path(scope, folder, opw_copy(scope, link, (size_t)length));
  }
  if (opw_ends_with(out.target, "/") || (exists && S_ISDIR(out.about.st_mode))) {
    out.found = FOLDER;
  } else if (exists) {
    out.found = S_ISREG(out.about.st_mode) && out.inherited < 0 ? REGULAR : STREAM;
  }
  return out;
}

/* The nearest folder above the target that exists. */
static const char *home_of(opw_scope *scope, const output *out) {
  const char *folder = opw_folder_of(scope, out->target);
  while (!opw_exists(folder) && strcmp(folder, ".") != 0) folder = opw_folder_of(scope, folder);
  if (opw_is_folder(folder)) return folder;
  errno = ENOTDIR;
  opw_raise_system(scope, folder, "make this folder");
}

/* Renaming would get past a file's own permissions, as root gets past any. */
static void check_writable(opw_scope *scope, const output *out) {
  const opw_place at = {.file = out->path};
  if (out->found == FOLDER) opw_raise(scope, at, "cannot write it: it is a folder");
  if (out->found != REGULAR) return;
  if (!(out->about.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)))
    opw_raise(scope, at, "cannot write it: it is read-only; remove it, or make it writable");
  if (access(out->target, W_OK)) opw_raise_system(scope, out->path, "write it");
}

void opw_check_output(opw_scope *scope, const char *path, opw_words inputs) {
  const output out = look_at(scope, path);
  for (int i = 0; S_ISREG(out.about.st_mode) && i < inputs.count; i++) {
    if (opw_same_file(path, inputs.items[i]))
      opw_raise(scope, (opw_place){.file = path},
                "this is a file that is being read; choose another");
  }
  check_writable(scope, &out);
  if (out.found != STREAM && access(home_of(scope, &out), W_OK))
    opw_raise_system(scope, path, "write it");
}

bool opw_is_stream(opw_scope *scope, const char *path) {
  return look_at(scope, path).found == STREAM;
}

static bool holds(opw_scope *scope, const output *out, opw_bytes contents) {
  if (out->found != REGULAR || (size_t)out->about.st_size != contents.size ||
      access(out->target, R_OK))
    return false;
  const opw_bytes held = opw_read_file(scope, out->target, SIZE_MAX);
  return held.size == contents.size && memcmp(held.data, contents.data, held.size) == 0;
}

static _Noreturn void raise_taken(const opw_outputs *outputs, const char *path) {
  opw_raise(outputs->scope, (opw_place){.file = path}, "this file already exists; %s",
            outputs->advice);
}

void opw_only_add(opw_outputs *outputs, opw_words paths, const opw_bytes *contents,
                  const char *advice) {
  outputs->advice = advice;
  for (int i = 0, alike = 0; i < paths.count; i++) {
    const output out = look_at(outputs->scope, paths.items[i]);
    if (holds(outputs->scope, &out, contents[i]) ? ++alike == paths.count
                                                 : out.found != ABSENT || out.target != out.path)
      raise_taken(outputs, out.path);
  }
}

/* While there is a name to clear away, Ctrl-C and its like wait. */
static void hold_signals(opw_outputs *outputs) {
  static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
  if (outputs->holds_signals) return;
  sigset_t held;
  sigemptyset(&held);
  for (int i = 0; i < OPW_COUNT(endings); i++) sigaddset(&held, endings[i]);
  outputs->holds_signals = !pthread_sigmask(SIG_BLOCK, &held, &outputs->earlier_mask);
}

static void clear_away(void *data) {
  opw_outputs *outputs = data;
  for (; outputs->count; outputs->count--) {
    const output *out = &outputs->items[outputs->count - 1];
    if (out->written >= 0) close(out->written);
    if (out->partial) unlink(out->partial);
  }
  while (outputs->made.count) remove(outputs->made.items[--outputs->made.count]);
  if (outputs->holds_signals) pthread_sigmask(SIG_SETMASK, &outputs->earlier_mask, NULL);
  outputs->holds_signals = false;
}

opw_outputs *opw_begin_outputs(opw_scope *scope, mode_t folder_mode) {
  opw_outputs *outputs = OPW_NEW(scope, opw_outputs, 1);
  *outputs = (opw_outputs){scope, folder_mode};
  opw_defer(scope, clear_away, outputs);
  return outputs;
}

static const char *partial_name(opw_scope *scope, const char *folder, uint64_t number) {
  return opw_format(scope, "%s/" OPW_PARTIAL_PREFIX "%016" PRIx64, folder, number);
}

static void create(opw_outputs *outputs, output *out, mode_t mode) {
  opw_scope *scope = outputs->scope;
  if (out->found == STREAM) {
    out->written = opw_open_memory_file();
    return;
  }
  /* A file with no name must stay open. */
  if (outputs->count < sysconf(_SC_OPEN_MAX) / 2)
    out->written = opw_open_unnamed_file(home_of(scope, out), mode);
  if (out->written >= 0) return;
  uint64_t number = 0;
  if (getentropy(&number, sizeof number)) return;
  const char *partial = partial_name(scope, home_of(scope, out), number);
  hold_signals(outputs);
  out->written = open(partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (out->written >= 0) out->partial = partial;
}

/* As far as this user may, and the file system can. */
static void keep_permissions(const output *out) {
  mode_t mode = out->about.st_mode & ACCESSPERMS;
  if (fchown(out->written, out->about.st_uid, out->about.st_gid) &&
      fchown(out->written, (uid_t)-1, out->about.st_gid))
    mode &= (mode_t)~S_IRWXG | mode << 3; /* another group has only what everyone had */
  opw_copy_access_list(out->target, out->written);
  fchmod(out->written, mode);
}

static void stage(opw_outputs *outputs, output found, mode_t mode, opw_file_writer *fill,
                  void *data) {
  opw_scope *scope = outputs->scope;
  if (outputs->advice && found.found != ABSENT) raise_taken(outputs, found.path);
  check_writable(scope, &found);
  output *out = OPW_PUSH(scope, outputs->items, outputs->count);
  *out = found;
  create(outputs, out, out->found == REGULAR ? S_IRUSR | S_IWUSR : mode);
  if (out->written < 0) opw_raise_system(scope, out->path, "write it");
  if (out->found == REGULAR) keep_permissions(out);
  FILE *file = fdopen(fcntl(out->written, F_DUPFD_CLOEXEC, 0), "wb");
  if (!file) opw_raise_system(scope, out->path, "write it");
  const bool filled = fill(file, data) && !ferror(file);
  if (fclose(file) || !filled) opw_raise_system(scope, out->path, "write it");
  if (!out->partial) return;
  close(out->written);
  out->written = -1;
}

static bool fill_with_bytes(FILE *file, void *data) {
  const opw_bytes *bytes = data;
  return fwrite(bytes->data, 1, bytes->size, file) == bytes->size;
}

bool opw_output_bytes(opw_outputs *outputs, const char *path, mode_t mode, opw_bytes contents) {
  const output out = look_at(outputs->scope, path);
  if (holds(outputs->scope, &out, contents)) return false;
  stage(outputs, out, mode, fill_with_bytes, &contents);
  return true;
}

void opw_output_filled(opw_outputs *outputs, const char *path, opw_file_writer *fill, void *data) {
  stage(outputs, look_at(outputs->scope, path), OPW_FILE_MODE, fill, data);
}

static bool pour(int from, FILE *to) {
  char block[BLOCK_BYTES];
  ssize_t count = 0;
  for (off_t at = 0; (count = pread(from, block, sizeof block, at)) > 0; at += count) {
    if (fwrite(block, 1, (size_t)count, to) != (size_t)count) return false;
  }
  return count == 0;
}

static bool fill_with_copy(FILE *file, void *path) {
  const int original = open(path, O_RDONLY | O_CLOEXEC);
  if (original < 0) return false;
  const bool copied = pour(original, file);
  close(original);
  return copied;
}

void opw_output_copy(opw_outputs *outputs, const char *path, const char *original) {
  if (access(original, R_OK)) opw_raise_system(outputs->scope, original, "read it");
  opw_output_filled(outputs, path, fill_with_copy, (void *)original);
}

void opw_output_folder(opw_outputs *outputs, const char *path) {
  *OPW_PUSH(outputs->scope, outputs->items, outputs->count) =
      (output){path, path, FOLDER, .written = -1};
}

/* A descriptor is used as it is, since opening it again would lose its place in a file. */
static void send_to_stream(opw_scope *scope, const output *out) {
  FILE *stream = fdopen(out->inherited >= 0 ? fcntl(out->inherited, F_DUPFD_CLOEXEC, 0)
                                            : open(out->target, O_WRONLY | O_NOCTTY | O_CLOEXEC),
                        "wb");
  if (!stream) opw_raise_system(scope, out->path, "write it");
  const bool sent = pour(out->written, stream);
  if (fclose(stream) || !sent) opw_raise_system(scope, out->path, "write it");
}

static void make_folder(opw_outputs *outputs, const char *path) {
  opw_scope *scope = outputs->scope;
  if (opw_is_folder(path)) return;
  if (strcmp(path, ".") != 0) make_folder(outputs, opw_folder_of(scope, path));
  const char *target = look_at(scope, path).target;
  if (target != path) make_folder(outputs, opw_folder_of(scope, target));
  if (!mkdir(target, outputs->folder_mode)) {
    opw_words_add(scope, &outputs->made, target);
  } else if (errno != EEXIST || !opw_is_folder(path)) {
    opw_raise_system(scope, path, "make this folder");
  }
}

/* Replacing takes two steps, and a process may be killed between them. What it leaves is known by
 * its name, which has its own inode's number, and by the lock that nothing holds any more. */
static void sweep(opw_outputs *outputs, const char *folder) {
  opw_scope *scope = outputs->scope;
  if (opw_table_get(&outputs->swept, folder) || access(folder, R_OK)) return;
  opw_table_put(scope, &outputs->swept, folder, folder);
  const opw_words names = opw_list_folder(scope, folder);
  for (int i = 0; i < names.count; i++) {
    if (!opw_starts_with(names.items[i], OPW_PARTIAL_PREFIX)) continue;
    const char *path = opw_format(scope, "%s/%s", folder, names.items[i]);
    struct stat about;
    if (lstat(path, &about) || strcmp(path, partial_name(scope, folder, about.st_ino)) != 0)
      continue;
    const int left = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (left < 0) continue;
    if (!flock(left, LOCK_EX | LOCK_NB)) unlink(path);
    close(left);
  }
}

static void name_as_partial(opw_outputs *outputs, output *out) {
  opw_scope *scope = outputs->scope;
  const char *folder = opw_folder_of(scope, out->target);
  sweep(outputs, folder);
  struct stat about;
  if (fstat(out->written, &about)) opw_raise_system(scope, out->path, "write it");
  flock(out->written, LOCK_EX);
  const char *partial = partial_name(scope, folder, about.st_ino);
  if (!opw_name_file(out->written, partial)) opw_raise_system(scope, out->path, "write it");
  out->partial = partial;
}

static void rename_partial(opw_scope *scope, output *out) {
  if (rename(out->partial, out->target)) opw_raise_system(scope, out->path, "write it");
  out->partial = NULL;
}

/* All that can run out of room, and all that can be undone. */
static void prepare(opw_outputs *outputs, output *out) {
  opw_scope *scope = outputs->scope;
  make_folder(outputs, out->found == FOLDER ? out->target : opw_folder_of(scope, out->target));
  if (out->found == FOLDER) return;
  const bool vacant = out->found == ABSENT && !opw_exists(out->target);
  if (vacant && (out->partial || opw_name_file(out->written, out->target))) {
    if (out->partial) rename_partial(scope, out);
    opw_words_add(scope, &outputs->made, out->target);
  } else if (outputs->advice && opw_exists(out->target)) {
    raise_taken(outputs, out->path);
  } else if (!out->partial) {
    name_as_partial(outputs, out);
  }
}

void opw_commit_outputs(opw_outputs *outputs) {
  output *items = outputs->items;
  for (int i = 0; i < outputs->count; i++) {
    if (items[i].found == STREAM) send_to_stream(outputs->scope, &items[i]);
  }
  if (outputs->count) hold_signals(outputs);
  for (int i = 0; i < outputs->count; i++) {
    if (items[i].found != STREAM) prepare(outputs, &items[i]);
  }
  for (int i = 0; i < outputs->count; i++) {
    if (items[i].partial) rename_partial(outputs->scope, &items[i]);
  }
  outputs->made.count = 0;
  outputs->advice = NULL;
  clear_away(outputs);
}

void opw_write_files(opw_scope *scope, opw_words paths, const opw_bytes *contents) {
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  for (int i = 0; i < paths.count; i++)
    opw_output_bytes(outputs, paths.items[i], OPW_FILE_MODE, contents[i]);
  opw_commit_outputs(outputs);
}

void opw_write_file(opw_scope *scope, const char *path, opw_bytes contents) {
  opw_write_files(scope, (opw_words){&path, 1}, &contents);
}

void opw_write_filled(opw_scope *scope, const char *path, opw_file_writer *fill, void *data) {
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  opw_output_filled(outputs, path, fill, data);
  opw_commit_outputs(outputs);
}
