#include "umiak/kernels/cuda/fold.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

library::Matrices matrices_of(const Array& x) {
  for (const bool transposed : {false, true}) {
    const int inner = transposed ? 1 : 2;
    const int outer = 3 - inner;
    const int64_t leading = x.shape(outer) == 1 ? x.shape(inner) : x.stride(outer);
    const bool is_dense = x.shape(inner) == 1 || x.stride(inner) == 1;
    if (is_dense && leading >= x.shape(inner) && (x.shape(0) == 1 || x.stride(0) >= 0)) {
      return {x, transposed, leading};
    }
  }
  return {kernels().copy_of(x), false, x.shape(2)};
}

/// For integers, which cuBLAS does not take.
void multiply_integers(const Array& a, const Array& b, bool accumulate, const Array& out) {
  const Array rows = a.strided(a.shape().insert(3, 1), a.strides().insert(3, 0));
  const Array columns = b.strided(b.shape().insert(1, 1), b.strides().insert(1, 0));
  const Combiner add{Combine::Add};
  fold(
      Folding<2>(out.shape().insert(2, a.shape(2)), {2}, {&columns, &rows}), int64_t{0}, add,
      [x = Elements<int64_t>(a), y = Elements<int64_t>(b)] UMIAK_DEVICE(Offsets<2> at, int64_t) {
        return Combiner{Combine::Multiply}(x.load(at[1]), y.load(at[0]));
      },
      [=, to = Elements<int64_t>(out)] UMIAK_DEVICE(int64_t result, int64_t total) {
        to.store(accumulate ? add(to.load(result), total) : total, result);
      });
}

/// Here the bias may be `out` itself.
void multiply(const Array& x, const Array& y, const Array* bias, const Array& out, bool tf32) {
  if (out.size() == 0) return;
  const Backend& on = kernels();
  const auto spread_bias = [&] {
    if (bias != nullptr && bias != &out) on.copy(*bias, out);
  };
  const int64_t depth = x.shape().back();
  if (depth == 0) return bias == nullptr ? on.fill(0, out) : spread_bias();

  const int rank = out.rank();
  const int64_t columns = out.shape().back();
  // A batch that meets one matrix is one tall matrix.
  const bool is_tall = y.size() == depth * columns;
  const int64_t rows = is_tall ? out.size() / columns : out.shape(rank - 2);
  const int64_t batch = out.size() / rows / columns;
  const Array a =
      on.reshape(x.broadcast_to(out.shape().replace(rank - 1, depth)), {batch, rows, depth});
  const Array b = on.reshape(is_tall ? y : y.broadcast_to(out.shape().replace(rank - 2, depth)),
                             {batch, depth, columns});
  const Array results = on.reshape(out, {batch, rows, columns});
  if (!is_inexact(out.dtype())) {
    spread_bias();
    return multiply_integers(a, b, bias != nullptr, results);
  }
  const library::Products products{matrices_of(a), matrices_of(b), results};
  const bool has_row_bias = bias != nullptr && bias != &out && batch == 1 && bias->rank() > 0 &&
                            bias->size() == columns && bias->shape().back() == columns;
  if (has_row_bias && library::multiply_with_bias(products, dense_and_aligned(*bias), tf32)) return;
  spread_bias();
  library::multiply(products, bias != nullptr, tf32);
}

void matmul(const Array& x, const Array& y, const Array* bias, const Array& out) {
  multiply(x, y, bias, out, settings().tf32_products);
}

void gate_matmul(const Array& x, const Array& y, const Array* bias, const Array& out) {
  multiply(x, y, bias, out, settings().tf32_convolutions);
}

void matmul_each(std::span<const Product> products) {
  const auto as_batch = [](const Array& x) { return x.broadcast_to(x.shape().insert(0, 1)); };
  std::vector<library::Products> group;
  for (const auto& [x, y, out] : products) {
    if (x.size() == 0 || y.size() == 0 || !is_inexact(out.dtype())) {
      matmul(x, y, nullptr, out);
    } else {
      group.push_back({matrices_of(as_batch(x)), matrices_of(as_batch(y)), as_batch(out)});
    }
  }
  if (group.size() > 1 && library::multiply_each(group, settings().tf32_products)) return;
  for (const auto& product : group) library::multiply(product, false, settings().tf32_products);
}

}  // namespace

void install(MatmulKernels& table) {
  table.matmul.function = matmul;
  table.gate_matmul.function = gate_matmul;
  table.matmul_each.function = matmul_each;
}

}  // namespace umiak::cuda
