#include "umiak/ops/sparse/served_lookup.h"

#include "umiak/core/host_vector.h"
#include "umiak/dispatch/call.h"
#include "umiak/tables/serving/served_table.h"

namespace umiak {
namespace {

struct ServedLookup {
  static constexpr std::string_view name = "served_lookup";
  static constexpr bool keeps_lod = true;

  std::shared_ptr<const tables::ServedTable> table;

  void list_fields(Attributes& listed) const { add_field(listed, "width", table->codec().width); }

  Spec infer(const Tensor& ids) const {
    Check{name}.type(ids.dtype() == DType::Int32 || ids.dtype() == DType::Int64,
                     "ids must be int32 or int64, got ", ids.dtype());
    return {ids.shape().insert(ids.rank(), table->codec().width), table->codec().dtype};
  }

  Array make(const Backend& /*on*/, const Array& ids) const {
    const Array rows(infer(Tensor(ids)), Place{});
    table->read(integers_of(on_host(ids, DType::Int64)), rows.data());
    return to_place(rows, ids.place());
  }
};

}  // namespace

Tensor served_lookup(std::shared_ptr<const tables::ServedTable> table, const Tensor& ids) {
  return call(ServedLookup{std::move(table)}, ids);
}

}  // namespace umiak
