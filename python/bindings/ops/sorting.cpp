#include "umiak/ops/reduction/sorting.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/nn/auc.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/ranks.h"
#include "umiak/ops/reduction/scan.h"

namespace umiak::python {

/// A tuple whose items are also its `values` and `indices`.
struct TopK {
  Tensors items;
};

template <>
struct Convert<TopK> {
  static std::string type() { return Convert<Tuple>::type(); }
  static nb::object to(const TopK& result) {
    static std::array<PyStructSequence_Field, 3> fields{{{"values"}, {"indices"}}};
    static PyStructSequence_Desc description{"paddle.TopKRetType", nullptr, fields.data(), 2};
    static PyTypeObject* const kType = [] {
      PyTypeObject* type = PyStructSequence_NewType(&description);
      // It is copied and saved as the plain tuple.
      const nb::handle owner(reinterpret_cast<PyObject*>(type));
      owner.attr("__reduce__") = nb::cpp_function(
          [](nb::handle self) {
            return nb::make_tuple(nb::handle(reinterpret_cast<PyObject*>(&PyTuple_Type)),
                                  nb::make_tuple(nb::list(self)));
          },
          nb::is_method());
      return type;
    }();
    nb::object pair = nb::steal(PyStructSequence_New(kType));
    if (!pair.is_valid()) throw nb::python_error();
    for (Py_ssize_t i = 0; const Tensor& item : result.items) {
      PyStructSequence_SetItem(pair.ptr(), i++, to_python(item).release().ptr());
    }
    return pair;
  }
};

namespace {

using OneOrMany = std::variant<Tensor, Tuple>;

Tuple pair_of(const Ranked& ranked) { return {{ranked.values, ranked.indices}}; }

// `stable` and `sorted` only allow an order to be left open. Here it never is.
const Family kSorting([](Api& api) {
  api.method("sort(x, axis=-1, descending=False, stable=False, name=None)",
             "Returns `x` sorted along `axis`. NaN is highest, and the sort is always stable.",
             [](const Tensor& x, int64_t axis, bool descending, bool /*stable*/) {
               return sort(x, axis, descending).values;
             });
  api.method("argsort(x, axis=-1, descending=False, stable=False, name=None)",
             "Returns the positions along `axis` of the elements in the order of `sort`.",
             [](const Tensor& x, int64_t axis, bool descending, bool /*stable*/) {
               return sort(x.detach(), axis, descending).indices;
             });
  api.method(
      "topk(x, k, axis=None, largest=True, sorted=True, name=None)",
      "Returns the `k` largest or smallest elements along `axis`, the last by default, and their "
      "positions. They are always sorted. NaN is highest, and the first of equal elements wins.",
      [](const Tensor& x, const Integer& k, std::optional<int64_t> axis, bool largest,
         bool /*sorted*/) { return TopK{computed::topk(x, k, axis.value_or(-1), largest)}; });
  api.method(
      "kthvalue(x, k, axis=None, keepdim=False, name=None)",
      "Returns the `k`th smallest element along `axis`, the last by default, and its position.",
      [](const Tensor& x, int64_t k, std::optional<int64_t> axis, bool keepdim) {
        return pair_of(kthvalue(x, k, axis.value_or(-1), keepdim));
      });
  for (const auto& [name, scan] : {std::pair{"cummax", &cummax}, {"cummin", &cummin}}) {
    api.method(std::string(name) + "(x, axis=None, dtype='int64', name=None)",
               "Returns the running extreme along `axis`, or of the flattened tensor, and where it "
               "was last met. A NaN wins over every number.",
               [run = scan](const Tensor& x, std::optional<int64_t> axis, DType dtype) {
                 return pair_of(run(x, axis, dtype));
               });
  }
  api.internal("searchsorted(sorted, values, right)",
               "Returns how many sorted elements are less than each value, or not greater.",
               searchsorted);
  api.method("nonzero(x, as_tuple=False)",
             "Returns the coordinates of the elements that are not zero: one row for each element, "
             "or with `as_tuple` one vector for each axis.",
             [](const Tensor& x, bool as_tuple) {
               return as_tuple ? OneOrMany(Tuple{nonzero_tuple(x)}) : OneOrMany(nonzero(x));
             });
  api.method(
      "unique(x, return_index=False, return_inverse=False, return_counts=False, axis=None, "
      "dtype='int64', sorted=True, name=None)",
      "Returns the distinct elements, or slices along `axis`, always sorted. On request it "
      "adds where each first occurs, which of them each input is, and how often each occurs.",
      [](const Tensor& x, bool index, bool inverse, bool counts, std::optional<int64_t> axis,
         DType dtype, bool /*sorted*/) {
        const Unique found = unique(x, axis, dtype);
        Tensors results{found.values};
        if (index) results.push_back(found.index);
        if (inverse) results.push_back(found.inverse);
        if (counts) results.push_back(found.counts);
        return results.size() == 1 ? OneOrMany(found.values) : OneOrMany(Tuple{results});
      });
  api.internal("update_auc(input, label, positives, negatives, buckets, window)",
               "Returns the area under the ROC curve, and the counts with this batch added.",
               [](const Tensor& input, const Tensor& label, const Tensor& positives,
                  const Tensor& negatives, int64_t buckets, int64_t window) {
                 const Auc auc = update_auc(input, label, positives, negatives, buckets, window);
                 return Tuple{{auc.area, auc.positives, auc.negatives}};
               });
  api.method("bincount(x, weights=None, minlength=0, name=None)",
             "Returns how often `x` holds each number from 0, or the sum of `weights` there.",
             [](const Tensor& x, const std::optional<Tensor>& weights, const Integer& min_length) {
               return computed::bincount(x, weights.value_or(Tensor()), min_length);
             });
});

}  // namespace
}  // namespace umiak::python
