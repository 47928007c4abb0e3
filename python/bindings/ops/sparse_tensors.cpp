#include "bindings/machinery/api.h"
#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/host/rulebook.h"
#include "umiak/ops/sparse/products.h"

namespace umiak::python {
namespace {

struct PatternHandle {
  SharedPattern pattern;
};

const SharedPattern& pattern_of(nb::handle handle) {
  return nb::cast<const PatternHandle&>(handle).pattern;
}

Tuple rulebook(const Tensors& shares, const std::optional<Tensor>& sites) {
  const Check check{"rulebook"};
  check.value(!shares.empty(), "needs an axis");
  std::vector<Array> kept;
  const auto read = [&](const Tensor& x) -> std::span<const int64_t> {
    return integers_of(kept.emplace_back(on_host(x.array(), DType::Int64)));
  };
  std::vector<std::span<const int64_t>> axes;
  for (const Tensor& axis : shares) {
    check.value(axis.rank() == 2 && axis.shape(1) == shares[0].shape(1),
                "needs matrices of one width, got shape ", axis.shape());
    axes.push_back(read(axis));
  }
  const host::Rulebook rules =
      host::make_rulebook(axes, static_cast<size_t>(shares[0].shape(1)),
                          sites ? std::optional(read(*sites)) : std::nullopt);
  return {{Tensor(host_vector(rules.sources)), Tensor(host_vector(rules.targets)),
           Tensor(host_vector(rules.counts))}};
}

const Family kSparseTensors([](Api& api) {
  api.internal("rulebook(shares, sites)",
               "Returns the sources, targets and counts of `host::make_rulebook`.", rulebook);
  nb::class_<PatternHandle>(api.module(), "MatrixPattern", "Where a matrix has entries.")
      .def(
          "count", [](const PatternHandle& self) { return self.pattern->count(); },
          "Returns the number of entries.");
  nb::class_<ProductPattern>(api.module(), "ProductPattern", "The patterns of a, b and `a @ b`.")
      .def(
          "result", [](const ProductPattern& self) { return PatternHandle{self[2]}; },
          "Returns the last.");

  api.internal("matrix_pattern(rows, columns, shape, place)",
               "Returns the pattern with those entries.",
               [](const Tensor& rows, const Tensor& columns, const Shape& shape, Place place) {
                 return nb::cast(
                     PatternHandle{std::make_shared<MatrixPattern>(rows, columns, shape, place)});
               });
  api.internal("product_pattern(a, b)", "Returns the ProductPattern of two patterns.",
               [](nb::handle a, nb::handle b) {
                 return nb::cast(ProductPattern(pattern_of(a), pattern_of(b)));
               });
  api.internal(
      "pattern_entries(pattern)", "Returns the entries' rows and columns, row by row.",
      [](nb::handle pattern) {
        const CsrPattern& csr = pattern_of(pattern)->form().on_host;
        return Tuple{{Tensor(host::rows_of(csr)), Tensor(host_vector(integers_of(csr.columns)))}};
      });
  api.internal("csr_matmul(pattern, values, dense, transposed)",
               "Returns a sparse matrix, or its transpose, times a dense one.",
               [](nb::handle pattern, const Tensor& values, const Tensor& dense, bool transposed) {
                 return csr_matmul(pattern_of(pattern), values, dense, transposed);
               });
  api.internal("sampled_matmul(pattern, x, y)", "Returns the pattern's entries of `x @ y.T`.",
               [](nb::handle pattern, const Tensor& x, const Tensor& y) {
                 return sampled_matmul(pattern_of(pattern), x, y);
               });
  api.internal("sparse_matmul(patterns, a, b)", "Returns the values of `a @ b`, from theirs.",
               [](nb::handle patterns, const Tensor& a, const Tensor& b) {
                 return sparse_matmul(nb::cast<const ProductPattern&>(patterns), a, b);
               });
});

}  // namespace
}  // namespace umiak::python
