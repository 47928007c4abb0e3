#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/nn/experts.h"

namespace umiak {
namespace {

struct GroupedMatmul {
  static constexpr std::string_view name = "batched_gemm";
  std::vector<int64_t> sizes;
  bool transpose_x;
  bool transpose_y;
  UMIAK_FIELDS(sizes, transpose_x, transpose_y)

  Spec infer(const Tensor& x, const Tensor& y) const {
    const Check check{name};
    check.value(!transpose_x || !transpose_y, "only one side can be transposed");
    check.value(x.dtype() == y.dtype(), "needs one dtype, got ", x.dtype(), " and ", y.dtype());
    check.type(is_inexact(x.dtype()), "needs floating or complex tensors, got ", x.dtype());
    const int y_rank = transpose_x ? 2 : 3;
    check.value(x.rank() == 2 && y.rank() == y_rank, "needs ranks 2 and ", y_rank, ", got shapes ",
                x.shape(), " and ", y.shape());
    int64_t rows = 0;
    for (const int64_t size : sizes) {
      check.value(size >= 0 && !__builtin_add_overflow(rows, size, &rows),
                  "cannot have a group of ", size, " rows");
    }
    check.value(agree(x.shape(0), rows), "the groups have ", rows, " rows, and the left side ",
                x.shape(0));
    const int64_t groups = std::ssize(sizes);
    const bool fits =
        transpose_x ? agree(y.shape(0), rows)
                    : agree(y.shape(0), groups) && agree(y.shape(transpose_y ? 2 : 1), x.shape(1));
    check.value(fits, "shapes ", x.shape(), " and ", y.shape(), " do not multiply in ", groups,
                " groups");
    if (transpose_x) return {{groups, x.shape(1), y.shape(1)}, x.dtype()};
    return {{rows, y.shape(transpose_y ? 1 : 2)}, x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& y, const Array& out) const {
    std::vector<Product> products;
    int64_t start = 0;
    for (const int64_t size : sizes) {
      const int64_t group = std::ssize(products);
      const auto rows_of = [&](const Array& whole) { return whole.slice(0, start, size); };
      if (transpose_x) {
        products.push_back({rows_of(x).move_axis(0, 1), rows_of(y), out.select(0, group)});
      } else {
        products.push_back(
            {rows_of(x), y.select(0, group).move_axis(0, transpose_y ? 1 : 0), rows_of(out)});
      }
      start += size;
    }
    on.matmul_each(products);
  }

  static Keep keep_for(const Saved& saved) {
    return Keep::input(0).when(saved.wants(1)) | Keep::input(1).when(saved.wants(0));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(2);
    if (saved.wants(0)) {
      const Tensor y = conj(saved.input(1));
      grads[0] = transpose_x ? grouped_matmul(y, grad, sizes, false, true)
                             : grouped_matmul(grad, y, sizes, false, !transpose_y);
    }
    if (saved.wants(1)) {
      const Tensor x = conj(saved.input(0));
      grads[1] = transpose_y ? grouped_matmul(grad, x, sizes, true)
                             : grouped_matmul(x, grad, sizes, !transpose_x);
    }
    return grads;
  }
};

}  // namespace

Tensor grouped_matmul(const Tensor& x, const Tensor& y, std::vector<int64_t> sizes,
                      bool transpose_x, bool transpose_y) {
  return call(GroupedMatmul{std::move(sizes), transpose_x, transpose_y}, x, y);
}

}  // namespace umiak
