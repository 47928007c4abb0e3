#pragma once

// Each of these draws new values from the process's generator whenever it runs.

#include "umiak/ops/operand.h"

namespace umiak {

/// Values spread evenly over [low, high). A `seed` other than 0 gives the same ones every time.
Tensor uniform(const Spec& spec, double low = 0, double high = 1, int64_t seed = 0);

/// Normal values. The two parts of a complex one share its variance.
Tensor normal(const Spec& spec, double mean = 0, double std = 1);

/// A normal value for each mean and deviation, which broadcast and of which one is a tensor.
Tensor normal(const Operand& mean, const Operand& std);

/// Normal values, given that they lie in [low, high].
Tensor truncated_normal(const Spec& spec, double mean, double std, double low, double high);

/// Integers spread evenly over [low, high).
Tensor randint(const Spec& spec, int64_t low, int64_t high);
Tensor randint_like(const Tensor& x, int64_t low, int64_t high, std::optional<DType> dtype = {});

/// The integers below `count` in random order.
Tensor randperm(int64_t count, DType dtype = DType::Int64);

/// Ones with the given probabilities, and zeros otherwise.
Tensor bernoulli(const Tensor& probabilities);

/// `count` positions of the last axis for each row of `weights`, drawn in proportion to them.
Tensor multinomial(const Tensor& weights, int64_t count, bool replacement);

/// `x` with its rows, the vectors of its last axis, in random order. `seed` is as for `uniform`.
Tensor shuffle_rows(const Tensor& x, const Tensor& seed);

}  // namespace umiak
