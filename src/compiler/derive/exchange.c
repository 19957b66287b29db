#include "compiler/derive/steps.h"
opw_program *opw_exchange_loops(opw_program *p) { return p; }
