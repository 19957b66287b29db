#include "models/caffe/caffe_layers.h"

#include "base/text.h"

bool opw_is_caffe_layer(const char *type) {
  return opw_is_among(type,
                      "AbsVal Accuracy ArgMax BNLL BatchNorm BatchReindex Bias Clip Concat "
                      "ContrastiveLoss Convolution Crop Data "
                      "Deconvolution Dropout DummyData ELU Eltwise Embed EuclideanLoss Exp Filter "
                      "Flatten HDF5Data HDF5Output "
                      "HingeLoss Im2col ImageData InfogainLoss InnerProduct Input LRN LSTM "
                      "LSTMUnit Log MVN MemoryData "
                      "MultinomialLogisticLoss PReLU Parameter Pooling Power Python RNN ReLU "
                      "Reduction Reshape SPP Scale Sigmoid "
                      "SigmoidCrossEntropyLoss Silence Slice Softmax SoftmaxWithLoss Split Swish "
                      "TanH Threshold Tile WindowData");
}

bool opw_is_caffe_parameter(const char *name) {
  return opw_is_caffe_layer(name) ||
         opw_is_among(name,
                      "Filler Layer Loss Net Recurrent Solver Transform Transformation V0Layer "
                      "V1Layer Relu Prelu Tanh Argmax "
                      "DetectionOutput Normalize PSROIPooling Permute PriorBox Proposal ROIAlign "
                      "ROIPooling Reorg Reverse "
                      "ShuffleChannel Upsample Yolo");
}
