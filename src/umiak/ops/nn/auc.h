#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The area under the ROC curve, and the int64 counts from which it was computed.
struct Auc {
  Tensor area;
  Tensor positives;
  Tensor negatives;
};

/// Adds a batch to the counts of positive and negative samples in `buckets` ranges of score. The
/// score is the last column of `predictions`, and a negative label counts for neither.
///
/// With a `window` of 0, the counts cover all batches. Otherwise they hold a row for each of the
/// last `window` batches, then the sum of those rows, then the number of batches so far.
Auc update_auc(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
               const Tensor& negatives, int64_t buckets, int64_t window);

/// The same as other ops, of those four inputs, for an export. A score outside [0, 1] makes
/// `bincount` throw.
Tensors auc_by_parts(TensorList inputs, int64_t buckets, int64_t window);

}  // namespace umiak
