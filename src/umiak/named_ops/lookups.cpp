#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/addressing.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::operators {
namespace {

Tensor rows_named(const OperatorContext& op, const Tensor& ids) {
  check_index_dtype(op.check, ids);
  const Tensor table = op.input("W", Cell::Rows::Table);
  EmbeddingOptions options{.sparse = op.flag("is_sparse", false)};
  const int64_t padding = op.integer("padding_idx", -1);
  op.check.value(padding >= -1, "padding_idx must be an id, or -1 for none, got ", padding);
  if (!table.is_sparse()) {
    if (padding >= 0) options.padding_index = padding;
    return embedding(ids, table, options);
  }
  if (padding < 0) return embedding(op.table("W").slots_of(op.check, ids), values_of(table));
  const Tensor found = embedding(op.table("W").slots_of(op.check, ids, padding), values_of(table));
  return masked_fill(found, unsqueeze(equal(cast(ids, DType::Int64), padding), {-1}), 0);
}

void look_up(OperatorContext& op, const Tensor& ids, const std::shared_ptr<const Lod>& lod) {
  const Tensor out = rows_named(op, ids);
  out.set_lod(ids.rank() > 0 ? lod : nullptr);
  op.set_output("Out", out);
}

void lookup_table_v2(OperatorContext& op) {
  const Tensor ids = op.dense("Ids");
  look_up(op, ids, ids.lod());
}

void lookup_table(OperatorContext& op) {
  const Tensor ids = op.input("Ids", Cell::Rows::Any);
  if (ids.is_sparse()) {
    return op.set_output("Out", with_rows_of(ids, rows_named(op, Tensor(ids.sparse().rows))));
  }
  op.check.value(ids.rank() > 0 && agree(ids.shape().back(), 1),
                 "the last dimension of Ids must be 1, got shape ", ids.shape());
  look_up(op, reshaped(ids, ids.shape().erase(ids.rank() - 1)), ids.lod());
}

/// The seed for the rows from `slot` on, so that a table does not grow by the same ones each time.
int64_t seed_at(int64_t seed, int64_t slot) {
  constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  const uint64_t mixed = (static_cast<uint64_t>(seed) * kGolden) + static_cast<uint64_t>(slot);
  return seed == 0 ? 0 : static_cast<int64_t>((mixed << 1) | 1);
}

void lookup_sparse_table(OperatorContext& op) {
  const Tensor table = op.sparse("W", Cell::Rows::Table);
  const Tensor ids = flatten(op.dense("Ids"));
  check_index_dtype(op.check, ids);
  op.check.value(table.rank() == 2, "the value of W must have rank 2, got shape ", table.shape());
  const double low = op.real("min", -1);
  const double high = op.real("max", 1);
  op.check.value(low <= high, "min is ", low, " and max only ", high);
  const int64_t seed = seed_at(op.integer("seed", 0), table.shape(0));
  const auto [rows, values, slots] = op.table("W").admit(ids, table.array(), [&](int64_t count) {
    return uniform({{count, table.shape(1)}, table.dtype()}, low, high, seed);
  });
  op.replace_input("W", Tensor(SelectedRows{rows, values, table.sparse().height}));
  op.set_output("Out", embedding(slots, Tensor(values)));
}

}  // namespace

void register_lookups() {
  register_operator({"lookup_table", "W Ids", "Out", "padding_idx is_sparse", lookup_table});
  register_operator({"lookup_table_v2", "W Ids", "Out", "padding_idx is_sparse", lookup_table_v2});
  register_operator({"lookup_sparse_table", "W Ids", "Out", "min max seed", lookup_sparse_table});
}

}  // namespace umiak::operators
