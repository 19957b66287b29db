/* The attributes of ONNX's and Caffe's own operators, with their defaults. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "schema/plugins/omitted.h"

enum { LAST_ONNX_OPSET = 29 };

/* As of ONNX 1.24. A row holds from its opset until the operator's next row. */
static const char onnx[] =
    " Abs:1; Acos:7; Acosh:9; Add:1 axis broadcast=0; Add:7; AffineGrid:20 align_corners=0; And:1"
    " axis broadcast=0; And:7; ArgMax:1 axis=0 keepdims=1; ArgMax:12 axis=0 keepdims=1"
    " select_last_index=0; ArgMin:1 axis=0 keepdims=1; ArgMin:12 axis=0 keepdims=1"
    " select_last_index=0; Asin:7; Asinh:9; Atan:7; Atanh:9; Attention:23 is_causal=0"
    " kv_num_heads q_num_heads qk_matmul_output_mode=0 scale softcap=0.0 softmax_precision;"
    " Attention:25 is_causal=0 kv_num_heads left_window_size=-1 q_num_heads"
    " qk_matmul_output_mode=0 right_window_size=-1 scale softcap=0.0 softmax_precision;"
    " AveragePool:1 auto_pad='NOTSET' kernel_shape pads strides; AveragePool:7 auto_pad='NOTSET'"
    " count_include_pad=0 kernel_shape pads strides; AveragePool:10 auto_pad='NOTSET' ceil_mode=0"
    " count_include_pad=0 kernel_shape pads strides; AveragePool:19 auto_pad='NOTSET' ceil_mode=0"
    " count_include_pad=0 dilations kernel_shape pads strides; BatchNormalization:1 epsilon=1e-05"
    " is_test=0 momentum=0.9 spatial=1; BatchNormalization:7 epsilon=1e-05 momentum=0.9"
    " spatial=1; BatchNormalization:9 epsilon=1e-05 momentum=0.9; BatchNormalization:14"
    " epsilon=1e-05 momentum=0.9 training_mode=0; Bernoulli:15 dtype seed; BitCast:26 to;"
    " BitShift:11 direction; BitwiseAnd:18; BitwiseNot:18; BitwiseOr:18; BitwiseXor:18;"
    " BlackmanWindow:17 output_datatype=1 periodic=1; Cast:1 to; Cast:19 saturate=1 to; Cast:24"
    " round_mode='up' saturate=1 to; CastLike:15; CastLike:19 saturate=1; CastLike:24"
    " round_mode='up' saturate=1; CausalConvWithState:27 activation='none';"
    " CausalConvWithState:29 activation='none' dilation=1; Ceil:1; Celu:12 alpha=1.0;"
    " CenterCropPad:18 axes; Clip:1 max min; Clip:6 max=3.4028235e+38 min=-3.4028235e+38;"
    " Clip:11; Col2Im:18 dilations pads strides; Compress:9 axis; Concat:1 axis;"
    " ConcatFromSequence:11 axis new_axis=0; Constant:1 value; Constant:11 sparse_value value;"
    " Constant:12 sparse_value value value_float value_floats value_int value_ints value_string"
    " value_strings; ConstantOfShape:9 value; Conv:1 auto_pad='NOTSET' dilations group=1"
    " kernel_shape pads strides; ConvInteger:10 auto_pad='NOTSET' dilations group=1 kernel_shape"
    " pads strides; ConvTranspose:1 auto_pad='NOTSET' dilations group=1 kernel_shape"
    " output_padding output_shape pads strides; Cos:7; Cosh:9; CumProd:26 exclusive=0 reverse=0;"
    " CumSum:11 exclusive=0 reverse=0; DFT:17 axis=1 inverse=0 onesided=0; DFT:20 inverse=0"
    " onesided=0; DeformConv:19 dilations group=1 kernel_shape offset_group=1 pads strides;"
    " DepthToSpace:1 blocksize; DepthToSpace:11 blocksize mode='DCR'; DequantizeLinear:10;"
    " DequantizeLinear:13 axis=1; DequantizeLinear:21 axis=1 block_size=0; DequantizeLinear:23"
    " axis=1 block_size=0 output_dtype=0; DequantizePacked:29 format output_dtype=1 shape;"
    " Det:11; Div:1 axis broadcast=0; Div:7; Dropout:1 is_test=0 ratio=0.5; Dropout:7 ratio=0.5;"
    " Dropout:12 seed; DynamicQuantizeLinear:11; Einsum:12 equation; Elu:1 alpha=1.0; Equal:1"
    " axis broadcast=0; Equal:7; Erf:9; Exp:1; Expand:8; Expm1:29; EyeLike:9 dtype k=0; Flatten:1"
    " axis=1; Floor:1; GRU:1 activation_alpha activation_beta activations clip direction='foward'"
    " hidden_size output_sequence=0; GRU:3 activation_alpha activation_beta activations clip"
    " direction='forward' hidden_size linear_before_reset=0 output_sequence=0; GRU:7"
    " activation_alpha activation_beta activations clip direction='forward' hidden_size"
    " linear_before_reset=0; GRU:14 activation_alpha activation_beta activations clip"
    " direction='forward' hidden_size layout=0 linear_before_reset=0; Gather:1 axis=0;"
    " GatherElements:11 axis=0; GatherND:11; GatherND:12 batch_dims=0; GeGLU:29"
    " approximate='none'; Gelu:20 approximate='none'; Gemm:1 alpha=1.0 beta=1.0 broadcast=0"
    " transA=0 transB=0; Gemm:7 alpha=1.0 beta=1.0 transA=0 transB=0; GlobalAveragePool:1;"
    " GlobalLpPool:1 p=2.0; GlobalLpPool:2 p=2; GlobalMaxPool:1; Greater:1 axis broadcast=0;"
    " Greater:7; GreaterOrEqual:12; GridSample:16 align_corners=0 mode='bilinear'"
    " padding_mode='zeros'; GridSample:20 align_corners=0 mode='linear' padding_mode='zeros';"
    " GroupNormalization:18 epsilon=1e-05 num_groups; GroupNormalization:21 epsilon=1e-05"
    " num_groups stash_type=1; GroupedMatMul:29 transB=0; HammingWindow:17 output_datatype=1"
    " periodic=1; HammingWindow:29 alpha=0.54 beta=0.46 output_datatype=1 periodic=1;"
    " HannWindow:17 output_datatype=1 periodic=1; HardSigmoid:1 alpha=0.2 beta=0.5; HardSwish:14;"
    " Hardmax:1 axis=1; Hardmax:13 axis=-1; Identity:1; If:1 else_branch then_branch;"
    " ImageDecoder:20 pixel_format='RGB'; InstanceNormalization:1 epsilon=1e-05; IsInf:10"
    " detect_negative=1 detect_positive=1; IsNaN:9; LRN:1 alpha=1e-04 beta=0.75 bias=1.0 size;"
    " LSTM:1 activation_alpha activation_beta activations clip direction='forward' hidden_size"
    " input_forget=0 output_sequence=0; LSTM:7 activation_alpha activation_beta activations clip"
    " direction='forward' hidden_size input_forget=0; LSTM:14 activation_alpha activation_beta"
    " activations clip direction='forward' hidden_size input_forget=0 layout=0;"
    " LayerNormalization:17 axis=-1 epsilon=1e-05 stash_type=1; LeakyRelu:1 alpha=0.01; Less:1"
    " axis broadcast=0; Less:7; LessOrEqual:12; LinearAttention:27 chunk_size=64 kv_num_heads"
    " q_num_heads scale=0.0 update_rule='gated_delta'; LinearAttention:29 chunk_size=64"
    " kv_num_heads q_num_heads scale=0.0 update_rule='gated_delta' v_num_heads=0; Log:1;"
    " Log1p:29; LogCumSumExp:29 axis=0; LogSoftmax:1 axis=1; LogSoftmax:13 axis=-1; Loop:1 body;"
    " LpNormalization:1 axis=-1 p=2; LpPool:1 auto_pad='NOTSET' kernel_shape p=2.0 pads strides;"
    " LpPool:2 auto_pad='NOTSET' kernel_shape p=2 pads strides; LpPool:18 auto_pad='NOTSET'"
    " ceil_mode=0 dilations kernel_shape p=2 pads strides; MatMul:1; MatMulInteger:10; Max:1;"
    " MaxPool:1 auto_pad='NOTSET' kernel_shape pads strides; MaxPool:8 auto_pad='NOTSET'"
    " kernel_shape pads storage_order=0 strides; MaxPool:10 auto_pad='NOTSET' ceil_mode=0"
    " dilations kernel_shape pads storage_order=0 strides; MaxRoiPool:1 pooled_shape"
    " spatial_scale=1.0; MaxUnpool:9 kernel_shape pads strides; Mean:1;"
    " MeanVarianceNormalization:9 axes=[0,2,3]; MeanVarianceNormalization:29 axes=[0,2,3]"
    " epsilon=1e-09; MelWeightMatrix:17 output_datatype=1; Min:1; Mish:18; Mod:10 fmod=0; Mul:1"
    " axis broadcast=0; Mul:7; Multinomial:7 dtype=6 sample_size=1 seed; Neg:1;"
    " NegativeLogLikelihoodLoss:12 ignore_index reduction='mean'; NonMaxSuppression:10"
    " center_point_box=0; NonZero:9; Not:1; OneHot:9 axis=-1; Optional:15 type;"
    " OptionalGetElement:15; OptionalHasElement:15; Or:1 axis broadcast=0; Or:7; PRelu:1; Pack:29"
    " axis=-1 bits group_size output_type=2 radix; Pad:1 mode='constant' paddings value=0.0;"
    " Pad:2 mode='constant' pads value=0.0; Pad:11 mode='constant'; Pow:1 axis broadcast=0;"
    " Pow:7; QLinearConv:10 auto_pad='NOTSET' dilations group=1 kernel_shape pads strides;"
    " QLinearMatMul:10; QuantizeLinear:10; QuantizeLinear:13 axis=1; QuantizeLinear:19 axis=1"
    " saturate=1; QuantizeLinear:21 axis=1 block_size=0 output_dtype=0 saturate=1;"
    " QuantizeLinear:23 axis=1 block_size=0 output_dtype=0 precision=0 saturate=1;"
    " RMSNormalization:23 axis=-1 epsilon=1e-05 stash_type=1; RNN:1 activation_alpha"
    " activation_beta activations clip direction='forward' hidden_size output_sequence=0; RNN:7"
    " activation_alpha activation_beta activations clip direction='forward' hidden_size; RNN:14"
    " activation_alpha activation_beta activations clip direction='forward' hidden_size layout=0;"
    " RandomNormal:1 dtype=1 mean=0.0 scale=1.0 seed shape; RandomNormalLike:1 dtype mean=0.0"
    " scale=1.0 seed; RandomUniform:1 dtype=1 high=1.0 low=0.0 seed shape; RandomUniformLike:1"
    " dtype high=1.0 low=0.0 seed; Range:11; Range:27 stash_type=1; Reciprocal:1; ReduceL1:1 axes"
    " keepdims=1; ReduceL1:18 keepdims=1 noop_with_empty_axes=0; ReduceL2:1 axes keepdims=1;"
    " ReduceL2:18 keepdims=1 noop_with_empty_axes=0; ReduceLogSum:1 axes keepdims=1;"
    " ReduceLogSum:18 keepdims=1 noop_with_empty_axes=0; ReduceLogSumExp:1 axes keepdims=1;"
    " ReduceLogSumExp:18 keepdims=1 noop_with_empty_axes=0; ReduceMax:1 axes keepdims=1;"
    " ReduceMax:18 keepdims=1 noop_with_empty_axes=0; ReduceMean:1 axes keepdims=1; ReduceMean:18"
    " keepdims=1 noop_with_empty_axes=0; ReduceMin:1 axes keepdims=1; ReduceMin:18 keepdims=1"
    " noop_with_empty_axes=0; ReduceProd:1 axes keepdims=1; ReduceProd:18 keepdims=1"
    " noop_with_empty_axes=0; ReduceSum:1 axes keepdims=1; ReduceSum:13 keepdims=1"
    " noop_with_empty_axes=0; ReduceSumSquare:1 axes keepdims=1; ReduceSumSquare:18 keepdims=1"
    " noop_with_empty_axes=0; RegexFullMatch:20 pattern; Relu:1; Reshape:1 shape; Reshape:5;"
    " Reshape:14 allowzero=0; Resize:10 mode='nearest'; Resize:11"
    " coordinate_transformation_mode='half_pixel' cubic_coeff_a=-0.75 exclude_outside=0"
    " extrapolation_value=0.0 mode='nearest' nearest_mode='round_prefer_floor'; Resize:18"
    " antialias=0 axes coordinate_transformation_mode='half_pixel' cubic_coeff_a=-0.75"
    " exclude_outside=0 extrapolation_value=0.0 keep_aspect_ratio_policy='stretch' mode='nearest'"
    " nearest_mode='round_prefer_floor'; ReverseSequence:10 batch_axis=1 time_axis=0; RoiAlign:10"
    " mode='avg' output_height=1 output_width=1 sampling_ratio=0 spatial_scale=1.0; RoiAlign:16"
    " coordinate_transformation_mode='half_pixel' mode='avg' output_height=1 output_width=1"
    " sampling_ratio=0 spatial_scale=1.0; RotaryEmbedding:23 interleaved=0 num_heads"
    " rotary_embedding_dim=0; Round:11; STFT:17 onesided=1; Scan:8 body directions"
    " num_scan_inputs; Scan:9 body num_scan_inputs scan_input_axes scan_input_directions"
    " scan_output_axes scan_output_directions; Scatter:9 axis=0; ScatterElements:11 axis=0;"
    " ScatterElements:16 axis=0 reduction='none'; ScatterND:11; ScatterND:16 reduction='none';"
    " Selu:1 alpha=1.6732 gamma=1.0507; Selu:6 alpha=1.6732632 gamma=1.050701; SequenceAt:11;"
    " SequenceConstruct:11; SequenceEmpty:11 dtype; SequenceErase:11; SequenceInsert:11;"
    " SequenceLength:11; SequenceMap:17 body; Shape:1; Shape:15 end start=0; Shrink:9 bias=0.0"
    " lambd=0.5; Sigmoid:1; Sign:9; Sin:7; Sinh:9; Size:1; Slice:1 axes ends starts; Slice:10;"
    " Softmax:1 axis=1; Softmax:13 axis=-1; SoftmaxCrossEntropyLoss:12 ignore_index"
    " reduction='mean'; Softplus:1; Softsign:1; SpaceToDepth:1 blocksize; SpaceToDepth:28"
    " blocksize mode='DCR'; Split:1 axis split; Split:2 axis=0 split; Split:13 axis=0; Split:18"
    " axis=0 num_outputs; SplitToSequence:11 axis=0 keepdims=1; Sqrt:1; Squeeze:1 axes;"
    " Squeeze:13; StringConcat:20; StringNormalizer:10 case_change_action='NONE'"
    " is_case_sensitive=0 locale stopwords; StringSplit:20 delimiter maxsplit; Sub:1 axis"
    " broadcast=0; Sub:7; Sum:1; SwiGLU:28 alpha=1.0; Swish:24 alpha=1.0; Tan:7; Tanh:1;"
    " TensorScatter:24 axis=-2 mode='linear'; TfIdfVectorizer:9 max_gram_length max_skip_count"
    " min_gram_length mode ngram_counts ngram_indexes pool_int64s pool_strings weights;"
    " ThresholdedRelu:10 alpha=1.0; Tile:1; TopK:1 axis=-1 k; TopK:10 axis=-1; TopK:11 axis=-1"
    " largest=1 sorted=1; Transpose:1 perm; Trilu:14 upper=1; Unique:11 axis sorted=1; Unpack:29"
    " axis=-1 bits group_size radix; Unsqueeze:1 axes; Unsqueeze:13; Upsample:1 height_scale"
    " mode='nearest' width_scale; Upsample:7 mode='nearest' scales; Upsample:9 mode='nearest';"
    " Where:9; Xor:1 axis broadcast=0; Xor:7;";

/* What a layer computes with in the TEST phase. A field that falls back on another, as pad_h does
 * on pad, has no default. Layers that read data are left out. */
static const char caffe[] =
    " AbsVal:; Accuracy: top_k=1 axis=1 ignore_label; ArgMax: out_max_val=false top_k=1 axis;"
    " BNLL:; BatchNorm: use_global_stats=true moving_average_fraction=0.999 eps=1e-5;"
    " BatchReindex:; Bias: axis=1 num_axes=1; Clip: min max; Concat: axis=1 concat_dim;"
    " ContrastiveLoss: margin=1.0 legacy_version=false; Convolution: num_output bias_term=true"
    " pad=0 kernel_size stride=1 dilation=1 pad_h pad_w kernel_h kernel_w stride_h stride_w"
    " group=1 axis=1 force_nd_im2col=false; Crop: axis=2 offset; Deconvolution: num_output"
    " bias_term=true pad=0 kernel_size stride=1 dilation=1 pad_h pad_w kernel_h kernel_w stride_h"
    " stride_w group=1 axis=1 force_nd_im2col=false; Dropout: dropout_ratio=0.5; ELU: alpha=1.0;"
    " Eltwise: operation='SUM' coeff stable_prod_grad=true; Embed: num_output input_dim"
    " bias_term=true; EuclideanLoss:; Exp: base=-1.0 scale=1.0 shift=0.0; Filter:; Flatten: axis=1"
    " end_axis=-1; HingeLoss: norm='L1'; Im2col: num_output bias_term=true pad=0 kernel_size"
    " stride=1 dilation=1 pad_h pad_w kernel_h kernel_w stride_h stride_w group=1 axis=1"
    " force_nd_im2col=false; InfogainLoss: source axis=1 loss_param.ignore_label"
    " loss_param.normalization loss_param.normalize; InnerProduct: num_output bias_term=true"
    " axis=1 transpose=false; LRN: local_size=5 alpha=1.0 beta=0.75 norm_region='ACROSS_CHANNELS'"
    " k=1.0; LSTM: num_output=0 debug_info=false expose_hidden=false; LSTMUnit:; Log: base=-1.0"
    " scale=1.0 shift=0.0; MVN: normalize_variance=true across_channels=false eps=1e-9;"
    " MultinomialLogisticLoss:; PReLU: channel_shared=false; Parameter: shape.dim; Pooling:"
    " pool='MAX' pad=0 pad_h pad_w kernel_size kernel_h kernel_w stride=1 stride_h stride_w"
    " global_pooling=false round_mode='CEIL'; Power: power=1.0 scale=1.0 shift=0.0; Python: module"
    " layer param_str='' share_in_parallel=false; RNN: num_output=0 debug_info=false"
    " expose_hidden=false; ReLU: negative_slope=0.0; Reduction: operation='SUM' axis=0 coeff=1.0;"
    " Reshape: shape.dim axis=0 num_axes=-1; SPP: pyramid_height pool='MAX'; Scale: axis=1"
    " num_axes=1 bias_term=false; Sigmoid:; SigmoidCrossEntropyLoss: loss_param.ignore_label"
    " loss_param.normalization loss_param.normalize; Silence:; Slice: axis=1 slice_point"
    " slice_dim; Softmax: axis=1; SoftmaxWithLoss: axis=1 loss_param.ignore_label"
    " loss_param.normalization loss_param.normalize; Split:; Swish: beta=1.0; TanH:; Threshold:"
    " threshold=0.0; Tile: axis=1 tiles;";

/* Both frameworks keep a float in 32 bits. */
static opw_value read_default(opw_scope *scope, const char *text) {
  if (*text == '\'') return opw_string(opw_copy(scope, text + 1, strlen(text) - 2));
  if (isalpha((unsigned char)*text)) return opw_flag(*text == 't');
  if (strpbrk(text, ".e")) return opw_float(strtof(text, NULL));
  if (*text != '[') return opw_int(strtoll(text, NULL, 10));
  const opw_words items = opw_split(scope, text, "[,]");
  int64_t *ints = OPW_NEW(scope, int64_t, items.count);
  for (int i = 0; i < items.count; i++) ints[i] = strtoll(items.items[i], NULL, 10);
  return opw_ints(ints, items.count);
}

/* What follows the opset in each of the type's rows, and the last of them that holds at `opset`. */
static opw_words find_rows(opw_scope *scope, const char *table, const char *type, int64_t opset,
                           int *out_holding) {
  const char *key = opw_format(scope, " %s:", type);
  opw_words rows = {0};
  for (const char *row = table; opw_is_identifier(type) && (row = strstr(row, key));) {
    row += strlen(key);
    if (!isdigit((unsigned char)*row) || strtol(row, NULL, 10) <= opset) *out_holding = rows.count;
    row += strspn(row, "0123456789");
    opw_words_add(scope, &rows, opw_copy(scope, row, strcspn(row, ";")));
  }
  return rows;
}

static void add_row(opw_scope *scope, opw_attrs *attrs, const char *row, bool with_defaults) {
  const opw_words words = opw_split(scope, row, " ");
  for (int i = 0; i < words.count; i++) {
    const char *word = words.items[i];
    const size_t length = strcspn(word, "=");
    opw_named attr = {opw_copy(scope, word, length)};
    if (opw_find_attr(*attrs, attr.name)) continue;
    if (with_defaults && word[length]) attr.value = read_default(scope, word + length + 1);
    *(opw_named *)OPW_PUSH(scope, attrs->items, attrs->count) = attr;
  }
}

opw_declared opw_standard_attrs(opw_scope *scope, opw_framework framework, opw_origin origin) {
  opw_words rows = {0};
  int holding = OPW_NO_INDEX;
  if (framework == OPW_CAFFE) {
    const char *type = opw_starts_with(origin.type, "Python.") ? "Python" : origin.type;
    rows = find_rows(scope, caffe, type, 0, &holding);
  } else if (strcmp(origin.domain, "ai.onnx") == 0 && origin.first <= LAST_ONNX_OPSET) {
    rows = find_rows(scope, onnx, origin.type, origin.first, &holding);
  }
  opw_declared declared = {holding != OPW_NO_INDEX};
  if (!declared.known) return declared;
  add_row(scope, &declared.attrs, rows.items[holding], true);
  /* What is an attribute at another opset is here an input or a fixed choice, as Clip's min is. */
  for (int i = 0; i < rows.count; i++) add_row(scope, &declared.attrs, rows.items[i], false);
  return declared;
}
