#include "umiak/kernels/backend.h"

namespace umiak {

using enum Convolution::Role;

// One image at a time, each group's output is its weight times the matrix of its patches.
void convolve_by_patches(const Backend& on, const Convolution& how,
                         const std::array<Array, 3>& arrays, const Array* bias) {
  const auto& [x, weight, y] = arrays;
  const Shape positions = y.shape().slice(2, y.rank());
  const int64_t taps = element_count(how.window.size);
  const int64_t rows = weight.shape(0) / how.groups;
  const int64_t depth = weight.shape(1) * taps;

  const Array patches({positions.splice(0, 0, {1, x.shape(1), taps}), x.dtype()}, x.place());
  const Array columns = on.reshape(patches, {how.groups, depth, element_count(positions)});
  const Array filters = on.reshape(weight, {how.groups, rows, depth});
  const Array term(how.wanted == kWeight ? filters.spec() : Spec{}, x.place());
  const Array shifts = bias != nullptr ? on.reshape(*bias, {how.groups, rows, 1}) : Array();
  if (how.wanted == kWeight) on.fill(0, filters);

  for (int64_t n = 0; n < x.shape(0); ++n) {
    const Array image = x.slice(0, n, 1);
    const Array maps = on.reshape(y.select(0, n), {how.groups, rows, columns.shape(2)});
    if (how.wanted == kInput) {
      on.matmul(filters.move_axis(2, 1), maps, nullptr, columns);
      on.sum_patches(patches, how.window, image);
      continue;
    }
    on.extract_patches(image, how.window, patches);
    if (how.wanted == kOutput) {
      on.matmul(filters, columns, bias != nullptr ? &shifts : nullptr, maps);
    } else {
      on.matmul(maps, columns.move_axis(2, 1), nullptr, term);
      on.binary(BinaryOp::Add, x.dtype(), filters, term, filters);
    }
  }
}

void convolve_widened(const Backend& on, const Convolution& how, const std::array<Array, 3>& arrays,
                      const Array* bias) {
  const Array& wanted = arrays[how.wanted];
  std::array<Array, 3> wide;
  for (size_t role = 0; role < wide.size(); ++role) {
    wide[role] = role == how.wanted ? Array({wanted.shape(), DType::Float32}, wanted.place())
                                    : on.copy_of(arrays[role], DType::Float32);
  }
  const Array wide_bias = bias != nullptr ? on.copy_of(*bias, DType::Float32) : Array();
  on.convolve(how, wide, bias != nullptr ? &wide_bias : nullptr);
  on.copy(wide[how.wanted], wanted);
}

}  // namespace umiak
