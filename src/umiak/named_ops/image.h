#pragma once

// How the operators on images read their attributes, for `rank` spatial axes.

#include "umiak/graph/operator_context.h"
#include "umiak/ops/image/convolution.h"
#include "umiak/ops/image/pooling.h"

namespace umiak::operators {

ConvOptions conv_options(const OperatorContext& op, int rank);
PoolOptions pool_options(const OperatorContext& op, int rank);

}  // namespace umiak::operators
