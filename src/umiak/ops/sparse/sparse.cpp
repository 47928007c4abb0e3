#include "umiak/ops/sparse/sparse.h"

#include "umiak/dispatch/call.h"
#include "umiak/dispatch/fusion/tiles.h"
#include "umiak/kernels/gpu_kernels.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

constexpr Addressing kTableRows{"embedding", 0, ErrorKind::Value, false};

struct Embedding {
  static constexpr std::string_view name = kTableRows.op;
  static constexpr Keep keep = Keep::input(0);
  static constexpr bool keeps_lod = true;
  EmbeddingOptions options;
  UMIAK_FIELDS(options)

  int64_t padding_row(int64_t height) const {
    const int64_t given = options.padding_index.value_or(0);
    return given < 0 ? given + height : given;
  }

  Spec infer(const Tensor& ids, const Tensor& table) const {
    const Check check{name};
    check.value(table.rank() == 2, "the table must have rank 2, got shape ", table.shape());
    if (const int64_t height = table.shape(0); options.padding_index && height != kUnknown) {
      check.value(padding_row(height) >= 0 && padding_row(height) < height, "padding_idx ",
                  *options.padding_index, " is out of range for ", height, " rows");
    }
    return {selected_shape(kTableRows, table.shape(), {&ids, 1}), table.dtype()};
  }

  static Fusion fusion_for(const Tensor& ids, const Tensor& /*table*/) {
    return {Fusion::Form::Lookup, ids.rank(), 1};
  }

  void run(const Backend& on, const Array& ids, const Array& table, const Array& out) const {
    on.gather(table, selector(kTableRows, {&ids, 1}), out);
    if (!options.padding_index || out.size() == 0) return;
    const Array is_padding({ids.shape(), DType::Bool}, out.place());
    on.binary(BinaryOp::Equal, DType::Int64, ids, Scalar(padding_row(table.shape(0))), is_padding);
    on.masked_fill(out, on.reshape(is_padding, ids.shape().insert(ids.rank(), 1)),
                   on.zeros({{}, out.dtype()}, out.place()));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Shape& table = saved.spec(1).shape;
    // Another library may have changed the ids since the lookup, and an optimizer trusts its rows.
    // A lookup in a table without columns checks them and reads nothing.
    const Tensor ids = saved.input(0);
    if (options.sparse && ids.array().storage()->is_external()) {
      gather_at(kTableRows, empty({{table[0], 0}}), {&ids, 1});
    }
    EmbeddingOptions resolved = options;
    if (options.padding_index) resolved.padding_index = padding_row(table[0]);
    const Tensor found = embedding_grad(ids, grad, table, resolved);
    if (!found.is_sparse() || !found.place().is_gpu() || !options.padding_index ||
        ids.size() == 0) {
      return {{}, found};
    }
    // The padding's slots are zeros. They go to a row that is there anyway, if there is one, so
    // that a lazy optimizer leaves the padding row alone as it does on the CPU.
    const Tensor rows(found.sparse().rows);
    const Tensor is_padding = equal(rows, *resolved.padding_index);
    const Tensor other = max(where(is_padding, -1, rows));
    const Tensor moved = where(logical_and(is_padding, greater_equal(other, 0)), other, rows);
    return {{}, Tensor(SelectedRows{moved.array(), found.sparse().value, table[0]})};
  }
};

struct MergeRows {
  static constexpr std::string_view name = "merge_selected_rows";

  static Spec infer(const Tensor& x) { return x.spec(); }

  static Tensor expand(const Tensor& x) {
    if (!x.is_sparse()) return x;
    Check{name}.type(is_floating(x.dtype()), "needs floating values, got ", x.dtype());
    const auto& [rows, value, height] = x.stored_rows();
    const DeferredRows deferred(name, value, 1);
    if (const ComputedRows* values = deferred.get()) {
      return Tensor(cpu::merge_computed(rows, *values, height));
    }
    return Tensor(backend_for(x.place()).merge_rows(x.sparse()));
  }
};

struct ToDense {
  static constexpr std::string_view name = "to_dense";

  static Spec infer(const Tensor& x) { return x.spec(); }

  static Tensor expand(const Tensor& x) {
    if (!x.is_sparse()) return x;
    const Tensor dense = zeros({x.stored_rows().dense_shape(), x.dtype()});
    add_rows(dense, x);
    return dense;
  }
};

}  // namespace

Tensor embedding(const Tensor& ids, const Tensor& table, const EmbeddingOptions& options) {
  return call(Embedding{options}, ids, table);
}

Tensor embedding_grad(const Tensor& ids, const Tensor& grad, const Shape& table,
                      const EmbeddingOptions& options) {
  Tensor rows = flatten(ids);
  Tensor values = reshape(grad, {rows.size(), table[1]});
  if (options.padding_index && grad.place().is_gpu()) {
    // Leaving the slots out would have the host wait for their count.
    values = where(unsqueeze(equal(rows, *options.padding_index), {1}), 0, values);
  } else if (options.padding_index) {
    const Tensor slots = flat_nonzero(not_equal(rows, *options.padding_index));
    if (slots.size() < rows.size()) {
      rows = gather(rows, slots);
      values = gather(values, slots);
    }
  }
  if (options.scale_grad_by_freq) {
    const Tensor counts = sum_at(kTableRows, {table[0]}, {&rows, 1}, ones({{}, DType::Int64}));
    values = values / unsqueeze(cast(gather(counts, rows), values.dtype()), {1});
  }
  // SelectedRows carry no history, so a gradient that will be differentiated is dense.
  if (!options.sparse || grad_enabled()) return sum_at(kTableRows, table, {&rows, 1}, values);
  // The rows are a copy, since the caller may reuse its ids before the optimizer's step.
  const Backend& on = backend_for(grad.place());
  return Tensor(SelectedRows{on.copy_of(rows.array(), DType::Int64), values.stored(), table[0]});
}

void renorm_rows(const Tensor& table, const Tensor& ids, double max_norm, double p) {
  const NoGrad no_grad;
  const Tensors indices{flatten(ids)};
  const Tensor rows = gather_at(kTableRows, table, indices);
  const Tensor norms = vector_norm(rows, p, {1}, true);
  const Tensor scaled = where(greater_than(norms, max_norm), rows * (max_norm / norms), rows);
  scatter_at(kTableRows, table, indices, scaled, Combine::Assign, Write::InPlace);
}

Tensor merge_rows(const Tensor& x) { return call(MergeRows{}, x); }

Tensor pool_rows(const Tensor& x) {
  if (!x.is_sparse() || !x.place().is_gpu() || !is_floating(x.dtype())) return merge_rows(x);
  return Tensor(gpu_kernels().pool_rows(x.sparse()));
}

Tensor to_dense(const Tensor& x) { return call(ToDense{}, x); }

Tensor concat_rows(TensorList parts) {
  Tensors rows;
  Tensors values;
  int64_t height = 0;  // A table may have grown between its lookups.
  for (const Tensor& part : parts) {
    height = std::max(height, part.sparse().height);
    rows.emplace_back(part.sparse().rows);
    values.emplace_back(part.sparse().value);
  }
  return Tensor(SelectedRows{concat(rows, 0).array(), concat(values, 0).array(), height});
}

void add_rows(const Tensor& dense, const Tensor& sparse) {
  const NoGrad no_grad;
  scatter_at({"SelectedRows", 0, ErrorKind::Value, false}, dense,
             Tensors{Tensor(sparse.stored_rows().rows)}, values_of(sparse), Combine::Add,
             Write::InPlace);
}

Tensor values_of(const Tensor& x) { return x.is_sparse() ? Tensor(x.stored()) : x; }

Tensor with_rows_of(const Tensor& like, const Tensor& values) {
  if (!like.is_sparse()) return values;
  return Tensor(SelectedRows{like.stored_rows().rows, values.array(), like.stored_rows().height});
}

}  // namespace umiak
