/* The fields of opw_callbacks, for the code that reads and writes their names. */
#ifndef OPW_SCHEMA_RULES_CALLBACKS_H
#define OPW_SCHEMA_RULES_CALLBACKS_H

/* field, type */
#define OPW_CALLBACKS(X)              \
  X(validate, opw_context_function)   \
  X(infer, opw_context_function)      \
  X(cost, opw_cost_function)          \
  X(fill, opw_fill_function)          \
  X(devices, opw_devices_function)    \
  X(allows_inputs, opw_count_test)    \
  X(allows_outputs, opw_count_test)   \
  X(allows_counts, opw_pair_test)     \
  X(output_count, opw_count_function) \
  X(allows_in_place, opw_pair_test)   \
  X(enforces_in_place, opw_pair_test)

#endif
