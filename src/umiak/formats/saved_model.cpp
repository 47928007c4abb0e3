#include "umiak/formats/saved_model.h"

#include <fstream>

#include "umiak/formats/tensor_stream.h"
#include "umiak/operators/operators.h"

namespace umiak {
namespace {

namespace fs = std::filesystem;

/// The largest published programs, with their call stacks, have some tens of megabytes.
constexpr uintmax_t kLargestProgram = uintmax_t{256} << 20;

fs::path with_suffix(fs::path path, std::string_view suffix) { return path += suffix; }

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// Where `_whole_file.py` puts a file's next contents.
fs::path staged(const fs::path& path) {
  std::error_code ignored;
  return with_suffix(fs::weakly_canonical(path, ignored), ".staged");
}

bool is_saved(const fs::path& program) { return is_file(program) || is_file(staged(program)); }

/// A save that was cut short after it had committed has left some of its files staged. A folder's
/// marker commits one, and otherwise the program does.
fs::path latest(const ModelFiles& files, const fs::path& path) {
  const bool is_fluid = files.program.extension() != ".json";
  const fs::path commit =
      is_fluid ? fs::path(files.program).replace_filename(".umiak-commit") : files.program;
  return is_file(staged(commit)) && is_file(staged(path)) ? staged(path) : path;
}

std::string read_file(const fs::path& path, uintmax_t limit = UINTMAX_MAX) {
  const Check check{path.native()};
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  check.value(!error, "cannot be read: ", error.message());
  check.value(size <= limit, "it has ", size, " bytes, and a program may have ", limit);
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  check.value(file.read(bytes.data(), std::ssize(bytes)).good(), "cannot be read");
  return bytes;
}

using Variables = std::map<std::string, const Variable*>;

void read_parameters(const fs::path& path, const Variables& variables, SavedModel& model) {
  const Check check{path.native()};
  std::vector<bool> are_sparse;
  for (const auto& [name, variable] : variables) {
    are_sparse.push_back(variable->kind == Cell::Kind::Sparse);
  }
  const Tensors values = read_tensor_streams(check, read_file(path), are_sparse);
  check.value(values.size() == variables.size(), "it holds ", values.size(),
              " tensors, and the program needs ", variables.size());
  for (auto value = values.begin(); const auto& [name, variable] : variables) {
    const Spec& spec = variable->spec;
    // A table's height is whatever it has grown to.
    const bool is_table = value->is_sparse() && !spec.shape.empty();
    check.value(value->dtype() == spec.dtype &&
                    agree(is_table ? spec.shape.replace(0, kUnknown) : spec.shape, value->shape()),
                "it has ", value->dtype(), value->shape(), " for '", name,
                "', which the program declares as ", spec.dtype, spec.shape);
    model.parameters[name] = *value++;
  }
}

ModelFiles beside(const fs::path& program) {
  const fs::path parameters = program.filename() == "__model__"
                                  ? fs::path(program).replace_filename("__params__")
                                  : fs::path(program).replace_extension(".pdiparams");
  const bool is_combined = program.filename() != "__model__" || is_file(parameters);
  return {program, is_combined ? parameters : fs::path()};
}

std::optional<fs::path> program_at(const fs::path& prefix) {
  for (const char* suffix : {".json", ".pdmodel"}) {
    if (is_saved(with_suffix(prefix, suffix))) return with_suffix(prefix, suffix);
  }
  return std::nullopt;
}

}  // namespace

ModelFiles find_model(const fs::path& path) {
  if (const auto program = program_at(path)) return beside(*program);
  if (is_file(path)) return beside(path);
  if (is_saved(path / "__model__")) return beside(path / "__model__");
  std::vector<fs::path> programs;
  std::error_code ignored;
  for (fs::path file : fs::directory_iterator(path, ignored)) {
    if (file.extension() != ".pdiparams") continue;
    if (const auto program = program_at(file.replace_extension())) programs.push_back(*program);
  }
  const Check check{path.native()};
  check.value(!programs.empty(), "there is no model here: no NAME.json, NAME.pdmodel or __model__");
  check.value(programs.size() == 1, "it holds ", programs.size(), " models; name one of them");
  return beside(programs[0]);
}

ProgramDescription read_description(const ModelFiles& files) {
  const fs::path path = latest(files, files.program);
  return parse_program({path.native()}, read_file(path, kLargestProgram));
}

SavedModel load_model(const ModelFiles& files) {
  register_builtin_operators();
  const Check check{files.program.native()};
  SavedModel model{import_model(check, read_description(files))};
  Variables stored;
  for (const Variable& variable : model.program->variables()) {
    if (variable.source == Variable::Source::Scope) stored[variable.name] = &variable;
  }
  if (stored.empty()) return model;
  if (!files.parameters.empty()) {
    read_parameters(latest(files, files.parameters), stored, model);
    return model;
  }
  for (const auto& [name, variable] : stored) {
    const fs::path file = name;
    check.value(file.is_relative() && std::ranges::count(file, "..") == 0, "the file of '", name,
                "' would lie outside the folder");
    read_parameters(latest(files, files.program.parent_path() / file), {{name, variable}}, model);
  }
  return model;
}

}  // namespace umiak
