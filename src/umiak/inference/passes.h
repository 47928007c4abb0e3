#pragma once

// What a predictor does to a model when it loads it. A pass changes nothing that it is not sure
// of, so an operator that is at fault is left to raise when it runs.

#include "umiak/formats/saved_model.h"
#include "umiak/inference/draft.h"

namespace umiak::inference {

/// Rewrites the program for one place, and drops the parameters that it no longer reads.
void optimize(SavedModel& model, Place place);

/// Drops the outputs that nothing reads, and a batch norm's claim to write its statistics.
void trim_outputs(Draft& draft);

/// Gives each quantiser's result a variable of its own.
void rename_levels(Draft& draft);

/// Removes the operators of a quantised model that only watched a value.
void skip_observers(Draft& draft);

/// Computes what depends on constants alone.
void fold_constants(Draft& draft);

/// Makes a `Rounding` of each quantiser with one constant scale, and of its way back.
void join_quantizers(Draft& draft);

/// Packs the weights of convolutions and products, and joins to each the scales, shifts, activation
/// and residual that follow it. Its images then have their channels last in memory. One
/// with quantised weights takes in the rounding before it, and multiplies in int8.
void fuse_products(Draft& draft);

/// Has a sum or a concatenation enlarge those of its images that are enlarged only for it.
void join_enlargings(Draft& draft);

/// Has the operators between those keep that layout.
void keep_channels_last(Draft& draft);

/// Removes the folded constants and the roundings that nothing reads.
void drop_unread(Draft& draft);

}  // namespace umiak::inference
