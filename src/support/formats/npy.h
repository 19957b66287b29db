/* NumPy's .npy files. */
#ifndef OPW_SUPPORT_FORMATS_NPY_H
#define OPW_SUPPORT_FORMATS_NPY_H

#include "base/text.h"
#include "base/value.h"

/* In either order of axes or of bytes. Two raw bytes, which is how ml_dtypes saves it, are bf16.
 * One raw byte may be either 8-bit real, so `declared` must say which. */
opw_tensor opw_read_npy(opw_scope *scope, const char *path, opw_dtype declared);

opw_bytes opw_npy_bytes(opw_scope *scope, const opw_tensor *dense);

#endif
