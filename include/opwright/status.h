/* How every opwright function and kernel reports its outcome. */
#ifndef OPWRIGHT_STATUS_H
#define OPWRIGHT_STATUS_H

typedef enum {
  OPW_OK = 0,
  OPW_INVALID = 1, /* the request was refused, and nothing was changed */
  OPW_FAILED = 2,  /* work began and did not finish */
  OPW_NO_MEMORY = 3,
} opw_status;

#endif
