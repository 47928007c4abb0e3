// The parts of `HashEmbedding` that go by ids.

#include "umiak/core/id_table.h"

#include "bindings/machinery/api.h"
#include "umiak/autograd/sink.h"
#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/host/id_values.h"

namespace umiak::python {
namespace {

Array integers_from(nb::handle tensor) {
  const Tensor& x = from_python<Tensor>(tensor, {"HashEmbedding", "ids"});
  Check{"HashEmbedding"}.type(is_integer(x.dtype()), "needs integers, got ", x.dtype());
  return on_host(x.array(), DType::Int64);
}

nb::object find(const IdTable& self, nb::handle given) {
  const Array ids = integers_from(given);
  const Array rows(ids.spec(), Place{});
  self.find(integers_of(ids), rows.data<int64_t>());
  return to_python(Tensor(rows));
}

nb::object touch(IdTable& self, nb::handle given, int64_t now) {
  const Array ids = integers_from(given);
  const Array rows(ids.spec(), Place{});
  self.touch(integers_of(ids), now, rows.data<int64_t>());
  return to_python(Tensor(rows));
}

nb::object admit(IdTable& self, nb::handle given, nb::handle counts, int64_t threshold,
                 int64_t now) {
  const Array ids = integers_from(given);
  const Array sightings = counts.is_none() ? host_vector({}) : integers_from(counts);
  const Array rows(ids.spec(), Place{});
  const std::vector<int64_t> admitted =
      self.admit(integers_of(ids), integers_of(sightings), threshold, now, rows.data<int64_t>());
  return to_python(Tuple{{Tensor(rows), Tensor(host_vector(admitted))}});
}

const Family kIdTable([](Api& api) {
  nb::class_<IdTable>(api.module(), "IdTable", "The rows that ids have in a growing table.")
      .def(nb::init<>())
      .def("__init__",
           [](IdTable* self, nb::handle entries, int64_t height) {
             new (self) IdTable(IdTable::from_entries(integers_from(entries), height));
           })
      .def("size", &IdTable::size)
      .def("height", &IdTable::height)
      .def("find", find)
      .def("touch", touch)
      .def("admit", admit, nb::arg("ids"), nb::arg("counts").none(), nb::arg("threshold"),
           nb::arg("now"))
      .def("evict", &IdTable::evict)
      .def("entries", [](const IdTable& self) { return to_python(Tensor(self.entries())); });

  api.internal("first_rows(ids, width, seed)", "Returns each id's own values in [-1, 1).",
               [](nb::handle ids, int64_t width, int64_t seed) {
                 return Tensor(host::first_rows(integers_of(integers_from(ids)), width,
                                                static_cast<uint64_t>(seed)));
               });
  api.internal("shards_of(ids, count)", "Returns the shard that each id belongs to.",
               [](nb::handle ids, int64_t count) {
                 return Tensor(host::shards_of(integers_of(integers_from(ids)), count));
               });
  api.internal(
      "request_ids(ids, count)",
      "Returns the distinct ids and their counts by shard, each id's line among those, and "
      "the number of lines for each shard.",
      [](nb::handle ids, int64_t count) {
        const auto [lines, places, lengths] =
            host::request_ids(integers_of(integers_from(ids)), count);
        return Tuple{{Tensor(lines), Tensor(places), Tensor(lengths)}};
      });
  api.internal("set_memory(table, memory)", "Gives a table other memory, of any height.",
               replace_value);
});

}  // namespace
}  // namespace umiak::python
