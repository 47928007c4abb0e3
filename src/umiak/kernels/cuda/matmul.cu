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
void matmul(const Array& x, const Array& y, const Array* bias, const Array& out) {
  if (out.size() == 0) return;
  const Backend& on = kernels();
  if (bias != nullptr && bias != &out) on.copy(*bias, out);
  const int64_t depth = x.shape().back();
  if (depth == 0) return bias == nullptr ? on.fill(0, out) : void();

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
  const Array products = on.reshape(out, {batch, rows, columns});
  if (!is_inexact(out.dtype())) return multiply_integers(a, b, bias != nullptr, products);
  library::multiply(matrices_of(a), matrices_of(b), bias != nullptr, products);
}

void matmul_each(std::span<const Product> products) {
  for (const Product& product : products) matmul(product.x, product.y, nullptr, product.out);
}

}  // namespace

void install(MatmulKernels& table) {
  table.matmul.function = matmul;
  table.matmul_each.function = matmul_each;
}

}  // namespace umiak::cuda
