#include "umiak/ops/sparse/table_lookup.h"

#include "umiak/core/host_vector.h"
#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

constexpr Check kCheck{"HashEmbedding"};

Array vector_on(Place place, const Array& x, DType dtype) {
  const Backend& on = backend_for(place);
  return on.reshape(on.contiguous(to_place(x, place), dtype), {x.size()});
}

/// The rows that a lookup found.
struct Found {
  std::shared_ptr<EmbeddingTable> table;
  Array rows;
  /// The table's at that time.
  int64_t generation;
  bool were_seen;

  bool is_current() const { return generation == table->generation(); }

  /// The rows that take the gradient, and count as seen for it. They may have changed hands since.
  Array trained_rows(const Tensor& ids) const {
    if (were_seen && is_current()) return rows;
    const Tensor present(table->touch(vector_on(table->place(), ids.array(), DType::Int64)));
    return to_place(where(equal(Tensor(rows), 0), 0, present).array(), table->place());
  }
};

// The two gradient rules. Their first inputs are the ids and the weight.

struct RowsRule {
  static constexpr std::string_view name = "table_lookup";
  static constexpr Keep keep = Keep::input(0);
  Found found;

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor rows(found.trained_rows(saved.input(0)));
    EmbeddingOptions options{.sparse = true};
    // In most steps every id has a row, and a look for that is quicker than leaving none out.
    if (rows.place().is_gpu() || std::ranges::count(integers_of(rows.array()), 0) > 0)
      options.padding_index = 0;
    return {
        {},
        embedding_grad(rows, to_place(grad, rows.place()), found.table->rows().shape(), options)};
  }
};

struct BagsRule {
  static constexpr std::string_view name = "table_bags";
  static constexpr Keep keep = Keep::input(0);
  Found found;
  Bags bags;

  Grads backward(const Tensor& given, const Saved& saved) const {
    if (grad_enabled()) kCheck.fail(ErrorKind::NotImplemented, "bags have no second gradient");
    const Array table = found.table->rows();
    const Backend& on = backend_for(table.place());
    const Array grad =
        on.contiguous(to_place(given.array(), table.place()), compute_dtype(table.dtype()));
    Grads grads(saved.input_count());
    if (saved.wants(1)) {
      const Bags trained{found.trained_rows(saved.input(0)), bags.starts, bags.weights};
      SelectedRows sums =
          table_kernels(table.place()).pool_bags_grad(grad, trained, table.shape(0));
      sums.value = on.contiguous(sums.value, table.dtype());
      grads[1] = Tensor(std::move(sums));
    }
    if (saved.wants(2)) grads[2] = Tensor(weights_grad(on, grad));
    return grads;
  }

  Array weights_grad(const Backend& on, const Array& grad) const {
    if (!found.is_current()) {
      kCheck.fail(ErrorKind::Runtime, "the gradient of a bag's weights needs the rows as they ",
                  "were, and the table has changed since the lookup");
    }
    Array dots(bags.weights.spec(), grad.place());
    found.table->with_rows(bags.rows, [&](Array table, const Array& lines) {
      CsrPattern pattern{bags.starts, lines};
      if (is_half(table.dtype())) {
        table = cast(embedding(Tensor(lines), Tensor(table)), grad.dtype()).array();
        pattern.columns = Array(lines.spec(), table.place());
        on.progression(0, 1, pattern.columns);
      }
      on.sampled_matmul(pattern, grad, table, dots);
    });
    return dots;
  }
};

/// The rows are not among the op's inputs, so `call` cannot make its node.
template <class Rule, class... Inputs>
void attach_rule(const Tensor& out, const Rule& rule, const Inputs&... inputs) {
  if (!detail::needs_node(detail::flatten(inputs...))) return;
  detail::attach(detail::make_node(rule, inputs...), Rule::keep, {&out, 1});
}

/// What the two ops share. Their lists of inputs end with the weight, if there is one.
struct InTable {
  std::shared_ptr<EmbeddingTable> table;
  bool grows;
  bool has_weight;

  void list_fields(Attributes& listed) const {
    const TableSettings settings = table->settings();
    add_fields(listed, "table, serial, width, dtype, grows", settings.name, table->serial(),
               settings.width, settings.dtype, grows);
  }

  Spec spec_for(const Tensor& ids, const Shape& shape) const {
    kCheck.type(ids.dtype() == DType::Int32 || ids.dtype() == DType::Int64,
                "ids must be an int32 or int64 tensor, got ", ids.dtype());
    const TableSettings settings = table->settings();
    return {shape.insert(shape.rank(), settings.width), settings.dtype};
  }

  /// The rows, which may have grown past the weight, with the weight's way to its gradient.
  Tensor as_weight(const Array& values, TensorList rest) const {
    Tensor rows(values);
    if (has_weight && rest.back().needs_gradient()) rows.set_edge(rest.back().edge());
    return rows;
  }

  Found find(const Tensor& ids, TensorList rest, const Tensor& counts = {}) const {
    if (has_weight) table->move_to(rest.back().place());
    const Place place = table->place();
    const Array flat = vector_on(place, ids.array(), DType::Int64);
    const Array times = counts.defined() ? vector_on(place, counts.array(), DType::Int64) : Array();
    const int64_t generation = table->generation();
    return {table, grows ? table->admit(flat, times) : table->find(flat), generation, grows};
  }
};

struct TableLookup : InTable {
  static constexpr std::string_view name = RowsRule::name;
  Tensor counts;

  TableLookup for_test() const { return {{table, false, has_weight}, counts}; }

  Spec infer(const Tensor& ids, TensorList /*rest*/) const {
    kCheck.value(!counts.defined() || (!ids.is_symbol() && counts.size() == ids.size()),
                 "needs a count for each id");
    return spec_for(ids, ids.shape());
  }

  Tensor expand(const Tensor& ids, TensorList rest) const {
    const Found found = find(ids, rest, counts);
    const Array values = table->rows();
    const Backend& on = backend_for(values.place());
    Tensor out(spec_for(ids, ids.shape()), values.place());
    table->with_rows(found.rows, [&](const Array& matrix, const Array& lines) {
      const Array shaped = on.reshape(lines, ids.shape());
      on.gather(matrix, {name, 0, {&shaped, 1}}, out.array());
    });
    out.set_lod(ids.rank() > 0 ? ids.lod() : nullptr);
    attach_rule(out, RowsRule{found}, ids, as_weight(values, rest));
    return out;
  }
};

struct TableBags : InTable {
  static constexpr std::string_view name = BagsRule::name;

  TableBags for_test() const { return {{table, false, has_weight}}; }
  bool is_weighted(TensorList rest) const { return rest.size() > (has_weight ? 1 : 0); }

  Spec infer(const Tensor& ids, const Tensor& lengths, TensorList rest) const {
    kCheck.type(is_integer(lengths.dtype()), "lengths must be integers, got ", lengths.dtype());
    kCheck.value(ids.rank() == 1 && lengths.rank() == 1 && lengths.size() <= INT32_MAX,
                 "needs vectors of ids and of lengths, got ", ids.shape(), " and ",
                 lengths.shape());
    if (lengths.size() == 0 && ids.size() > 0) Bags::refuse(kCheck, ids.size());
    if (is_weighted(rest)) {
      kCheck.value(is_floating(rest[0].dtype()) && agree(rest[0].shape(), ids.shape()),
                   "needs a floating weight for each id, got ", rest[0].dtype(), rest[0].shape());
    }
    return spec_for(ids, lengths.shape());
  }

  Tensor expand(const Tensor& ids, const Tensor& lengths, TensorList rest) const {
    const Found found = find(ids, rest);
    const Array values = table->rows();
    const Place place = values.place();
    const Backend& on = backend_for(place);
    const DType precise = compute_dtype(values.dtype());
    Bags bags{found.rows, on.zeros({{lengths.size() + 1}, DType::Int64}, place)};
    on.scan(Reduction::Sum, to_place(lengths.array(), place), 0, false,
            bags.starts.slice(0, 1, lengths.size()));
    if (is_weighted(rest)) bags.weights = on.copy_of(to_place(rest[0].array(), place), precise);
    const Array sums({{lengths.size(), values.shape(1)}, precise}, place);
    table->with_rows(found.rows, [&](const Array& matrix, const Array& lines) {
      if (sums.size() == 0) return;
      table_kernels(place).pool_bags(matrix, {lines, bags.starts, bags.weights}, sums);
    });
    Tensor out(on.contiguous(sums, values.dtype()));
    attach_rule(out, BagsRule{found, bags}, ids, as_weight(values, rest),
                is_weighted(rest) ? rest[0] : lengths);
    return out;
  }
};

/// Otherwise `call` would copy a weight on the host to the GPU of the other input.
Tensor beside_weight(const Tensor& x, const TableLookupOptions& options) {
  const bool have_places =
      x.defined() && x.is_dense() && options.weight.defined() && options.weight.is_dense();
  return have_places ? to_place(x, options.weight.place()) : x;
}

}  // namespace

Tensor table_lookup(const std::shared_ptr<EmbeddingTable>& table, const Tensor& ids,
                    const TableLookupOptions& options) {
  const TableLookup op{{table, options.grows, options.weight.defined()}, options.counts};
  return call(op, beside_weight(ids, options), if_defined(options.weight));
}

Tensor table_bags(const std::shared_ptr<EmbeddingTable>& table, const Tensor& ids,
                  const Tensor& lengths, const Tensor& weights, const TableLookupOptions& options) {
  kCheck.value(!options.counts.defined(), "bags take no counts");
  const TableBags op{{table, options.grows, options.weight.defined()}};
  Tensors rest{beside_weight(weights, options), options.weight};
  std::erase_if(rest, [](const Tensor& x) { return !x.defined(); });
  return call(op, beside_weight(ids, options), beside_weight(lengths, options), TensorList(rest));
}

}  // namespace umiak
