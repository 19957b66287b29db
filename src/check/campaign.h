/* Chooses the cases for one operator, and gathers what they show. */
#ifndef OPW_CHECK_CAMPAIGN_H
#define OPW_CHECK_CAMPAIGN_H

#include "check/locate.h"

typedef struct {
  opw_ruling ruling;
  const char *op, *message;
  const char *arguments; /* NULL if it is about no one case; otherwise the case is this: */
  opw_case smallest;
  opw_lines lines;     /* where the kernel was stopped, if it was */
  const char *details; /* a sanitizer's report; may be NULL */
} opw_finding;

typedef struct {
  opw_finding *findings;
  int finding_count;
  opw_words notes;     /* on what was left out */
  const char *skipped; /* why nothing was tried, or NULL */
  int cases, refused, compared, slopes, host_gradients, on_gpu;
  /* For trying a finding's case again, or the one that was replayed. */
  const opw_subject *subject;
  const opw_case *replayed;
} opw_report;

typedef struct {
  uint64_t seed;
  opw_locator locator;
  /* For just one case. */
  bool replays;
  opw_words pins;
  opw_data_style data;
  void (*progress)(const char *op, int cases); /* may be NULL */
} opw_campaign;

opw_report opw_check_operator(opw_scope *scope, const opw_subject *subject,
                              const opw_campaign *plan);

/* As --json spells it. */
const char *opw_ruling_name(opw_ruling ruling);

#endif
