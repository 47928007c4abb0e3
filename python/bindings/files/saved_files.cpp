// The files of a save, for Python's readers. Paths are bytes, as `os.fsencode` gives them.

#include "umiak/formats/saved_files.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"

namespace umiak::python {
namespace {

namespace fs = std::filesystem;

fs::path path_of(nb::handle given) {
  const auto bytes = nb::cast<nb::bytes>(given);
  const std::string_view text(bytes.c_str(), bytes.size());
  Check{"open"}.value(text.find('\0') == std::string_view::npos, "a path holds a null byte");
  return text;
}

nb::object text_of(const fs::path& path) {
  PyObject* const text = PyUnicode_DecodeFSDefault(path.c_str());
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::object tuple_of(const FileChange& change) {
  return nb::make_tuple(text_of(change.name), text_of(change.draft), change.is_due);
}

nb::object stamp_for(nb::handle given) {
  const fs::path path = path_of(given);
  std::string stamp;
  {
    const Unlocked unlocked;
    stamp = stamp_of(path);
  }
  return text_of(stamp);
}

nb::object staged_change(nb::handle folder, nb::handle name) {
  const std::optional<FileChange> change = left_staged(path_of(folder), path_of(name));
  return change ? tuple_of(*change) : nb::object(nb::none());
}

nb::object changes_of(nb::handle folder, nb::handle claim) {
  nb::list changes;
  for (const FileChange& change : journal_of(path_of(folder), path_of(claim)))
    changes.append(tuple_of(change));
  return changes;
}

const Family kSavedFiles([](Api& api) {
  nb::class_<SavedFiles>(api.module(), "SavedFiles", "Files as the last save left them.")
      .def(nb::init<int>(), nb::arg("attempt") = 0)
      .def_ro_static("most_attempts", &SavedFiles::kMostAttempts)
      .def("locate",
           [](SavedFiles& self, nb::handle folder, nb::handle name) {
             const std::optional<fs::path> found = self.locate(path_of(folder), path_of(name));
             return found ? text_of(*found) : nb::object(nb::none());
           })
      .def("names",
           [](SavedFiles& self, nb::handle folder) {
             nb::list names;
             for (const fs::path& name : self.names(path_of(folder))) names.append(text_of(name));
             return names;
           })
      .def("are_unchanged", &SavedFiles::are_unchanged)
      .def("release", &SavedFiles::release);
  api.internal("journal_of(folder, claim)",
               "Returns the name, the draft and whether it is due, for each change of a claim.",
               changes_of);
  api.internal("left_staged(folder, file)",
               "Returns such a change for a file that umiak 0.1 left staged, or None.",
               staged_change);
  api.internal("stamp_of(path)", "Returns what a journal notes of a file that it replaces.",
               stamp_for);
});

}  // namespace
}  // namespace umiak::python
