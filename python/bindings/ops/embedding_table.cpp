// The table behind `HashEmbedding`. Whatever may wait for a GPU lets go of the GIL first, since
// another thread may hold that while it waits for the table.

#include "bindings/ops/embedding_table.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/memory.h"
#include "umiak/autograd/sink.h"
#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/host/id_values.h"
#include "umiak/ops/sparse/table_lookup.h"

namespace umiak::python {
namespace {

using Table = EmbeddingTable;
using MaybeTensor = std::optional<Tensor>;

constexpr std::string_view kName = "HashEmbedding";

Array array_from(nb::handle value, std::string_view name) {
  return value.is_none() ? Array() : from_python<Tensor>(value, {kName, name}).array();
}

nb::object tensor_of(const Array& x) { return x.has_data() ? to_python(Tensor(x)) : nb::none(); }

Array integers_from(const Tensor& x) {
  Check{kName}.type(is_integer(x.dtype()), "needs integers, got ", x.dtype());
  return on_host(x.array(), DType::Int64);
}

Table::Part part_for(bool candidates) {
  return candidates ? Table::Part::Candidates : Table::Part::Rows;
}

template <class Work>
auto unlocked(Work work) {
  const Unlocked gil;
  return work();
}

/// A table of its own, which a program may free without the GIL.
nb::object make_table(const nb::dict& given, nb::handle dtype, nb::handle place) {
  const auto get = [&]<class T>(const char* name, T& field) {
    field = from_python<T>(given[name], {kName, name});
  };
  TableSettings settings{.dtype = from_python<DType>(dtype, {kName, "dtype"})};
  int64_t seed = 0;
  std::string order;
  get("name", settings.name);
  get("embedding_dim", settings.width);
  get("seed", seed);
  get("scale", settings.first_rows.scale);
  get("center", settings.first_rows.center);
  get("is_normal", settings.first_rows.is_normal);
  get("padding_idx", settings.padding_id);
  get("admit_after", settings.admit_after);
  get("admit_probability", settings.admit_probability);
  get("max_age", settings.max_age);
  get("capacity", settings.capacity);
  get("max_candidates", settings.max_candidates);
  get("evict_by", order);
  get("directory", settings.directory);
  get("cache_bytes", settings.cache_bytes);
  Check{kName}.value(order == "age" || order == "frequency",
                     "evict_by must be 'age' or 'frequency', got '", order, "'");
  settings.first_rows.seed = static_cast<uint64_t>(seed);
  settings.eviction = order == "age" ? Eviction::Age : Eviction::Frequency;
  return nb::cast(std::make_shared<Table>(settings, from_python<Place>(place, {kName, "place"})));
}

nb::object read(Table& self, bool candidates, int64_t first, int64_t count,
                const std::vector<std::string>& names, const MarkHandle* since) {
  const TableMark* mark = since != nullptr ? since->mark.get() : nullptr;
  const TableBlock block =
      unlocked([&] { return self.read(part_for(candidates), first, count, names, {mark}); });
  nb::dict state;
  for (const auto& [name, values] : block.state) state[name.c_str()] = tensor_of(values);
  return nb::make_tuple(tensor_of(block.ids), tensor_of(block.sightings), tensor_of(block.seen),
                        tensor_of(block.rows), state);
}

void insert(Table& self, nb::handle ids, nb::handle sightings, nb::handle seen, nb::handle rows,
            const nb::dict& state) {
  TableBlock block{array_from(ids, "ids"), array_from(sightings, "sightings"),
                   array_from(seen, "seen"), array_from(rows, "rows")};
  for (const auto [name, values] : state) {
    block.state[nb::cast<std::string>(name)] = array_from(values, "state");
  }
  unlocked([&] { self.insert(block); });
}

nb::object find(Table& self, nb::handle given) {
  const Array ids = integers_from(from_python<Tensor>(given, {kName, "ids"}));
  const Array rows = to_place(self.find(to_place(ids, self.place())), {});
  return tensor_of(backend_for({}).reshape(rows, ids.shape()));
}

void end_step(Table& self, nb::handle grad) {
  const Tensor* rows = as_tensor(grad);
  self.end_step(rows != nullptr && rows->is_sparse() ? rows->sparse().rows : Array());
}

/// Gives the weight the table's own memory, and returns the gradient for the slots there. The
/// weight's own gradient stays, as that of its rows.
nb::object hold(Table& self, nb::handle weight, nb::handle grad) {
  const Tensor given = from_python<Tensor>(grad, {kName, "grad"});
  const Tensor own = from_python<Tensor>(weight, {kName, "weight"});
  Check{kName}.type(given.is_sparse(), "needs SelectedRows");
  const Array slots = self.hold(to_place(given.sparse().rows, self.place()));
  const Tensor memory(self.memory(Table::kRows));
  memory.set_edge(own.edge());
  memory.set_stop_gradient(own.stop_gradient());
  own.rebind(memory);
  return to_python(Tensor(SelectedRows{slots, given.sparse().value, memory.shape(0)}));
}

/// A spilled table's weight has no value, and no op would take it.
Tensor carrier_of(nb::handle table, const MaybeTensor& weight) {
  if (!weight || is_initialized(*weight)) return weight.value_or(Tensor());
  Tensor carrier(nb::cast<Table&>(table).rows());
  if (weight->needs_gradient()) carrier.set_edge(weight->edge());
  return carrier;
}

void define_table(nb::module_& module) {
  const nb::class_<MarkHandle> mark(module, "TableMark", "A moment in a table's life.");
  nb::class_<Table>(module, "EmbeddingTable", "Ids, their rows and their optimizer state.")
      .def_static("make", make_table)
      .def("size", [](Table& self) { return unlocked([&] { return self.size(); }); })
      .def("candidate_count",
           [](Table& self) { return unlocked([&] { return self.candidate_count(); }); })
      .def_prop_ro("serial", &Table::serial)
      .def_prop_ro("is_spilled", &Table::is_spilled)
      .def_prop_ro("misses", &Table::misses)
      .def_prop_rw("steps", &Table::steps, &Table::set_steps)
      .def("find", find)
      .def("end_step", end_step, nb::arg("grad").none())
      .def("rows", [](Table& self) { return tensor_of(self.rows()); })
      .def("hold", hold)
      .def("release", &Table::release)
      .def("slot_ids", [](Table& self) { return tensor_of(self.slot_ids()); })
      .def("cast", [](Table& self,
                      nb::handle dtype) { self.cast(from_python<DType>(dtype, {kName, "dtype"})); })
      .def("set_rows",
           [](Table& self, nb::handle given) {
             const Array rows = array_from(given, "rows");
             unlocked([&] { self.set_rows(rows); });
           })
      .def(
          "add_state",
          [](Table& self, const std::string& name, int64_t width, nb::handle dtype,
             std::optional<double> first) {
            self.add_state(name, {width, from_python<DType>(dtype, {kName, "dtype"}), first});
          },
          nb::arg("name"), nb::arg("width"), nb::arg("dtype"), nb::arg("first").none())
      .def("drop_state", &Table::drop_state)
      .def("memory",
           [](Table& self, const std::string& name) { return tensor_of(self.memory(name)); })
      .def("column",
           [](Table& self, const std::string& name, int64_t first, int64_t count) {
             return tensor_of(unlocked([&] { return self.column(name, first, count); }));
           })
      .def("set_state",
           [](Table& self, const std::string& name, int64_t first, nb::handle given) {
             const Array values = array_from(given, "values");
             unlocked([&] { self.set_state(name, first, values); });
           })
      .def("extent", [](Table& self, bool candidates) { return self.extent(part_for(candidates)); })
      .def("read", read, nb::arg("candidates"), nb::arg("first"), nb::arg("count"),
           nb::arg("names"), nb::arg("since").none() = nb::none())
      .def("insert", insert, nb::arg("ids"), nb::arg("sightings").none(), nb::arg("seen").none(),
           nb::arg("rows").none(), nb::arg("state"))
      .def("erase",
           [](Table& self, nb::handle given) {
             const Array ids = array_from(given, "ids");
             return unlocked([&] { return self.erase(ids); });
           })
      .def("mark", [](Table& self) { return MarkHandle{unlocked([&] { return self.mark(); })}; })
      .def("erased_since",
           [](Table& self, const MarkHandle& since) {
             return tensor_of(
                 unlocked([&] { return self.erased_since(*since.mark); }).value_or(Array()));
           })
      .def("entries",
           [](Table& self) { return tensor_of(unlocked([&] { return self.entries(); })); })
      .def("restore",
           [](Table& self, nb::handle entries, nb::handle rows) {
             const std::array given{array_from(entries, "entries"), array_from(rows, "rows")};
             unlocked([&] { self.restore(given[0], given[1]); });
           })
      .def("replace", [](Table& self, Table& other) { unlocked([&] { self.replace(other); }); });
}

const Family kEmbeddingTable([](Api& api) {
  define_table(api.module());
  api.internal("table_lookup(table, ids, grows=False, weight=None, counts=None)",
               "Returns the ids' rows. `weight` gets their gradient.",
               [](nb::handle table, const Tensor& ids, bool grows, const MaybeTensor& weight,
                  const MaybeTensor& counts) {
                 return table_lookup(shared_table(table), ids,
                                     {grows, carrier_of(table, weight), counts.value_or(Tensor())});
               });
  api.internal("table_bags(table, ids, lengths, weights, grows=False, weight=None)",
               "Returns the weighted sum of the rows of each bag.",
               [](nb::handle table, const Tensor& ids, const Tensor& lengths,
                  const MaybeTensor& weights, bool grows, const MaybeTensor& weight) {
                 return table_bags(shared_table(table), ids, lengths, weights.value_or(Tensor()),
                                   {grows, carrier_of(table, weight)});
               });
  api.internal("shards_of(ids, count)", "Returns the shard that each id belongs to.",
               [](const Tensor& ids, int64_t count) {
                 return Tensor(host::shards_of(integers_of(integers_from(ids)), count));
               });
  api.internal(
      "request_ids(ids, count)",
      "Returns the distinct ids and their counts by shard, each id's line among those, and "
      "the number of lines for each shard.",
      [](const Tensor& ids, int64_t count) {
        const auto [lines, places, lengths] =
            host::request_ids(integers_of(integers_from(ids)), count);
        return Tuple{{Tensor(lines), Tensor(places), Tensor(lengths)}};
      });
  api.internal("set_memory(table, memory)", "Gives a table other memory, of any height.",
               replace_value);
  api.internal("with_height(grad, height)",
               "Returns SelectedRows for a table that has since grown to that height.",
               [](const Tensor& grad, int64_t height) {
                 Check{kName}.value(grad.is_sparse() && grad.sparse().height <= height,
                                    "a program's gradient for it must be SelectedRows of its rows");
                 return Tensor(SelectedRows{grad.sparse().rows, grad.sparse().value, height});
               });
});

}  // namespace

std::shared_ptr<EmbeddingTable> shared_table(nb::handle table) {
  return table.is_none() ? nullptr : nb::cast<Table&>(table).shared_from_this();
}

}  // namespace umiak::python
