/* Plugins: which nodes of ONNX, TensorFlow and Caffe models mean which operators. */
#ifndef OPWRIGHT_PLUGIN_H
#define OPWRIGHT_PLUGIN_H

#include "opwright/registry.h"

/* What a plugin's callback is given, once the rest of the plugin has been applied. */
struct opw_mapping {
  const opw_node *source;          /* its `op` is the origin, as in "ai.onnx::11::Add" */
  opw_names inputs;                /* of the new node */
  const struct opw_mapper *mapper; /* the runtime's own */
};

/* Gives an attribute of the source node, which then counts as mapped. If the node lacks it, this
 * gives the framework's default, or OPW_NONE if none is known. Do not keep the value after the
 * callback returns. */
OPW_API opw_value opw_take_attribute(opw_mapping *mapping, const char *name);

/* Sets an attribute of the new node. The value is converted to the kind that the operator declares,
 * and is copied unless it is a graph. If the name is not declared or the value does not convert,
 * the mapping fails, whatever the callback returns. */
OPW_API opw_status opw_set_attribute(opw_mapping *mapping, const char *name, opw_value value);

/* Replaces the new node's inputs with a copy of these names, where "" or NULL is an absent input.
 * If this fails, so does the mapping, whatever the callback returns. */
OPW_API opw_status opw_set_inputs(opw_mapping *mapping, const char *const *names, int count);

/* Makes the mapping fail, with a message that is formatted as printf does. Return the result from
 * the callback. */
OPW_API __attribute__((format(printf, 2, 3))) opw_status opw_refuse_node(opw_mapping *mapping,
                                                                         const char *format, ...);

/* Adds a plugin to the registered operator that is named `op`. The plugins in the operator's schema
 * were added with it. It fails if another plugin has one of the same origins. The plugin is copied,
 * but what it points to must last as long as the registry. */
OPW_API opw_status opw_register_plugin(opw_registry *registry, const char *op,
                                       const opw_plugin *plugin, opw_error *error);

/* Maps a node of "onnx", "tensorflow" or "caffe" to a verified node of a registered operator. That
 * node lasts until you call opw_node_free, and must not be used once the registry is freed. If no
 * plugin has the source's origin, this returns OPW_OK and `*out_node` is NULL.
 *
 * `source->op` is the origin, such as "ai.onnx::11::Add". `constants` has the values of the
 * source's constant inputs, by name. */
OPW_API opw_status opw_map_node(opw_registry *registry, const char *framework,
                                const opw_node *source, opw_attrs constants, opw_node **out_node,
                                opw_error *error);

/* Frees a node that opw_map_node gave, and no other. It does nothing with NULL. */
OPW_API void opw_node_free(opw_node *node);

#endif
