// The files of embedding tables. Paths are bytes, as `os.fsencode` gives them.

#include "bindings/files/tables.h"

#include <system_error>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/ops/embedding_table.h"
#include "umiak/kernels/backend.h"
#include "umiak/tables/files/checkpoint.h"
#include "umiak/tables/serving/export.h"

namespace umiak::python {
namespace {

using namespace tables;

struct ServedHandle {
  std::shared_ptr<const ServedTable> shared;
};

std::string text_in(nb::handle text) { return from_python<std::string>(text, {"table", "a name"}); }

std::filesystem::path path_in(nb::handle bytes) { return nb::cast<nb::bytes>(bytes).c_str(); }

Version version_in(nb::handle version) {
  return {text_in(version[0]), text_in(version[1]), nb::cast<int64_t>(version[2])};
}

StateNames names_in(nb::handle state) {
  StateNames names;
  for (const auto [slot, name] : nb::cast<nb::dict>(state)) names[text_in(slot)] = text_in(name);
  return names;
}

template <class Write>
void raising_os_errors(const Write& write) {
  try {
    write();
  } catch (const std::system_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrno(PyExc_OSError);
    throw nb::python_error();
  }
}

// The writers keep the GIL, so that no other thread's step comes between two blocks.

void save(int64_t descriptor, nb::handle table, nb::handle state, nb::handle version, int64_t shard,
          nb::handle since, const std::optional<Tensor>& rows) {
  const Array wanted = rows ? on_host(rows->array(), DType::Bool) : Array();
  const TableFilter filter{since.is_none() ? nullptr : nb::cast<MarkHandle&>(since).mark.get(),
                           {wanted.data<bool>(), rows ? static_cast<size_t>(wanted.size()) : 0}};
  raising_os_errors([&] {
    write_checkpoint(static_cast<int>(descriptor), nb::cast<EmbeddingTable&>(table),
                     names_in(state), version_in(version), shard, filter);
  });
}

void serve(int64_t descriptor, nb::handle table, DType stored, nb::handle version, int64_t shard,
           nb::handle base) {
  raising_os_errors([&] {
    write_served(static_cast<int>(descriptor), nb::cast<EmbeddingTable&>(table), stored,
                 version_in(version), shard,
                 base.is_none() ? nullptr : nb::cast<ServedHandle&>(base).shared.get());
  });
}

void load(nb::handle folder, const std::string& stamp, nb::handle table, nb::handle state,
          int64_t shard, int64_t shards) {
  auto& staged = nb::cast<EmbeddingTable&>(table);
  const std::filesystem::path path = path_in(folder);
  const StateNames names = names_in(state);
  const Unlocked unlocked;
  read_checkpoint(path, stamp, staged, names, {shard, shards});
}

std::vector<std::string> stamps_up_to(nb::handle folder, const std::string& stamp) {
  std::vector<std::string> stamps;
  for (const Version& version : versions_up_to(path_in(folder), stamp))
    stamps.push_back(version.stamp);
  return stamps;
}

nb::dict files_of(const ServedHandle& table) {
  nb::dict files;
  for (const auto& shards : table.shared->versions()) {
    for (const ServedFile& file : *shards) {
      // Python only reads it.
      char* const start = const_cast<char*>(reinterpret_cast<const char*>(file.bytes().data()));
      files[file.file().path().filename().c_str()] =
          nb::steal(PyMemoryView_FromMemory(start, std::ssize(file.bytes()), PyBUF_READ));
    }
  }
  return files;
}

const Family kTableFiles([](Api& api) {
  nb::class_<ServedHandle>(api.module(), "ServedTable", "A version of an exported table.")
      .def("__init__",
           [](ServedHandle* self, nb::handle folder, nb::handle stamp) {
             new (self)
                 ServedHandle{std::make_shared<ServedTable>(path_in(folder), text_in(stamp))};
           })
      .def("stamp",
           [](const ServedHandle& self) {
             return to_python(
                 self.shared->versions()[0]->front().file().description().version.stamp);
           })
      .def("version_count", [](const ServedHandle& self) { return self.shared->versions().size(); })
      .def("kind",
           [](const ServedHandle& self) {
             const auto& [dtype, stored, width] = self.shared->codec();
             return nb::make_tuple(to_python(dtype), to_python(stored), width);
           })
      .def("files", files_of, "Returns each file's bytes by name. They last only as long as this.");
  api.internal("write_table(descriptor, table, state, version, shard, since, rows)",
               "Writes a checkpoint's file. A version is its stamp, its base and its shards. "
               "Unless `rows` is None, it says of each row whether to write it.",
               save);
  api.internal("write_served_table(descriptor, table, stored, version, shard, base)",
               "Writes an exported table's file.", serve);
  api.internal("read_table(folder, stamp, table, state, shard, shards)",
               "Gives an empty table its share of a checkpoint.", load);
  api.internal("checksum(data)", "Returns the XXH3 of bytes, as a table's files store it.",
               [](nb::handle data) {
                 const auto bytes = nb::cast<nb::bytes>(data);
                 const uint64_t sum =
                     checksum_of(std::as_bytes(std::span(bytes.c_str(), bytes.size())));
                 return nb::object(nb::bytes(&sum, sizeof sum));
               });
  api.internal("table_stamps(folder, stamp)",
               "Returns the stamps of the versions that make up one, the oldest first.",
               stamps_up_to);
});

}  // namespace

nb::list handles_of(const ServedTables& served) {
  nb::list handles;
  for (const auto& table : served) handles.append(nb::cast(ServedHandle{table}));
  return handles;
}

}  // namespace umiak::python
