#include "listed.h"

OPW_KERNEL(listed) { return OPW_OK; }
