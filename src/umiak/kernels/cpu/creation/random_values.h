#pragma once

// Random values, a batch at a time. A batch depends only on the stream and its own number.

#include <array>

#include "umiak/kernels/distributions.h"

namespace umiak::cpu {

template <class T>
using Batch = std::array<T, kRandomBatch>;

void draw_bits(RandomStream stream, int64_t batch, Batch<uint64_t>& out);

/// Uniform in [0, 1).
void draw_uniform(RandomStream stream, int64_t batch, Batch<float>& out);
void draw_uniform(RandomStream stream, int64_t batch, Batch<double>& out);

/// Standard normal.
void draw_normal(RandomStream stream, int64_t batch, Batch<float>& out);
void draw_normal(RandomStream stream, int64_t batch, Batch<double>& out);

}  // namespace umiak::cpu
