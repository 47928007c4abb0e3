#include "umiak/formats/saved_model.h"

#include <fstream>
#include <sstream>

#include "umiak/formats/quantized_parameters.h"
#include "umiak/formats/tensor_stream.h"
#include "umiak/schema/schema.h"
#include "umiak/tables/serving/served_table.h"

namespace umiak {
namespace {

namespace fs = std::filesystem;

/// The largest published programs, with their call stacks, have some tens of megabytes.
constexpr uintmax_t kLargestProgram = uintmax_t{256} << 20;

/// How `_model_files.py` begins a program that umiak exported. In a ProgramDesc that comes after a
/// field's tag and length.
constexpr std::string_view kBakedSizes = R"({"umiak":{"baked_sizes":true)";
constexpr size_t kLongestFieldHead = 4;

fs::path with_suffix(fs::path path, std::string_view suffix) { return path += suffix; }

/// At most `limit` bytes of a folder's file if `is_head`, and otherwise all of them.
std::string read_file(SavedFiles& saved, const fs::path& folder, const fs::path& name,
                      uintmax_t limit = UINTMAX_MAX, bool is_head = false) {
  const fs::path path = folder / name;
  const Check check{path.native()};
  const std::optional<fs::path> contents = saved.locate(folder, name);
  std::error_code error;
  uintmax_t size = fs::file_size(contents.value_or(path), error);
  if (!contents && !error) error = std::make_error_code(std::errc::no_such_file_or_directory);
  check.value(!error, "cannot be read: ", error.message());
  if (is_head) size = std::min(size, limit);
  check.value(size <= limit, "it has ", size, " bytes, and a program may have ", limit);
  std::string bytes(size, '\0');
  std::ifstream file(contents.value_or(path), std::ios::binary);
  check.value(file.read(bytes.data(), std::ssize(bytes)).good(), "cannot be read");
  return bytes;
}

std::string read_program(SavedFiles& saved, const fs::path& file) {
  return read_file(saved, file.parent_path(), file.filename(), kLargestProgram);
}

/// Calls `read` until no save has changed the files under it.
template <class Read>
auto as_one(const fs::path& subject, const Read& read) {
  for (int attempt = 0; attempt < SavedFiles::kMostAttempts; ++attempt) {
    SavedFiles saved(attempt);
    try {
      auto result = read(saved);
      if (saved.are_unchanged()) return result;
    } catch (const Error&) {
      if (saved.are_unchanged()) throw;
    }
  }
  Check{subject.native()}.fail(ErrorKind::Value, "it is saved anew faster than it can be read");
}

using Variables = std::map<std::string, const Variable*>;

void read_parameters(SavedFiles& saved, const fs::path& folder, const fs::path& file,
                     const Variables& variables, const QuantizedParameters& quantized,
                     SavedModel& model) {
  const fs::path path = folder / file;
  const Check check{path.native()};
  std::vector<bool> are_sparse;
  for (const auto& [name, variable] : variables) {
    are_sparse.push_back(variable->kind == Cell::Kind::Sparse);
  }
  Tensors values = read_tensor_streams(check, read_file(saved, folder, file), are_sparse);
  check.value(values.size() == variables.size(), "it holds ", values.size(),
              " tensors, and the program needs ", variables.size());
  for (auto value = values.begin(); const auto& [name, variable] : variables) {
    const Spec& spec = variable->spec;
    *value = quantized.restored(check, name, spec, *value);
    // A table's height is whatever it has grown to.
    const bool is_table = value->is_sparse() && !spec.shape.empty();
    check.value(value->dtype() == spec.dtype &&
                    agree(is_table ? spec.shape.replace(0, kUnknown) : spec.shape, value->shape()),
                "it has ", value->dtype(), value->shape(), " for '", name,
                "', which the program declares as ", spec.dtype, spec.shape);
    model.parameters[name] = *value++;
  }
}

void read_all_parameters(SavedFiles& saved, const ModelFiles& files,
                         const QuantizedParameters& quantized, SavedModel& model) {
  Variables stored;
  for (const Variable& variable : model.program->variables()) {
    if (variable.source == Variable::Source::Scope) stored[variable.name] = &variable;
  }
  if (stored.empty()) return;
  if (!files.parameters.empty()) {
    return read_parameters(saved, files.parameters.parent_path(), files.parameters.filename(),
                           stored, quantized, model);
  }
  const Check check{files.program.native()};
  for (const auto& [name, variable] : stored) {
    const fs::path file = name;
    check.value(file.is_relative() && std::ranges::count(file, "..") == 0, "the file of '", name,
                "' would lie outside the folder");
    read_parameters(saved, files.program.parent_path(), file, {{name, variable}}, quantized, model);
  }
}

/// Any other ending is part of the model's name: "m.best" does not take the parameters of "m".
fs::path prefix_of(fs::path program) {
  const bool has_suffix = program.extension() == ".json" || program.extension() == ".pdmodel";
  return has_suffix ? program.replace_extension() : program;
}

bool reads_tables(const BlockDescription& block) {
  return std::ranges::count(block.operators, kTableLookup, &OperatorDescription::type) > 0;
}

/// PREFIX.pdtables lists their stamps, and the folder PREFIX.pdrows has their files. A further
/// method, PREFIX.METHOD, has a list of its own and shares that folder.
tables::ServedTables read_tables(SavedFiles& saved, const fs::path& prefix,
                                 const tables::ServedTables& earlier) {
  std::istringstream list(read_program(saved, with_suffix(prefix, ".pdtables")));
  const fs::path own = with_suffix(prefix, ".pdrows");
  const fs::path shared = fs::path(prefix).replace_extension(".pdrows");
  std::error_code ignored;
  const bool is_method = !fs::exists(own, ignored) && fs::exists(shared, ignored);
  tables::ServedTables found;
  for (std::string stamp; list >> stamp;)
    found.push_back(
        std::make_shared<tables::ServedTable>(is_method ? shared : own, stamp, earlier));
  return found;
}

ModelFiles beside(SavedFiles& saved, const fs::path& program) {
  if (program.filename() == "__model__") {
    const fs::path parameters = fs::path(program).replace_filename("__params__");
    return {program, saved.locate(parameters) ? parameters : fs::path()};
  }
  return {program, with_suffix(prefix_of(program), ".pdiparams")};
}

}  // namespace

bool is_json_program(SavedFiles& saved, const fs::path& file) {
  constexpr uintmax_t kHead = 4096;
  if (!saved.locate(file)) return false;
  const std::string head = read_file(saved, file.parent_path(), file.filename(), kHead, true);
  return head.starts_with(R"({"umiak":)") || head.find(R"("base_code")") != std::string::npos;
}

std::optional<fs::path> program_at(SavedFiles& saved, const fs::path& prefix) {
  const fs::path json = with_suffix(prefix, ".json");
  const fs::path protobuf = with_suffix(prefix, ".pdmodel");
  // Beside a program of Paddle 2, the other may be anybody's settings.
  if (saved.locate(protobuf) && !is_json_program(saved, json)) return protobuf;
  return saved.locate(json) ? std::optional(json) : std::nullopt;
}

ModelFiles find_model(SavedFiles& saved, const fs::path& path) {
  if (const auto program = program_at(saved, path)) return beside(saved, *program);
  if (saved.locate(path)) return beside(saved, path);
  if (saved.locate(path / "__model__")) return beside(saved, path / "__model__");
  std::vector<fs::path> programs;
  for (fs::path name : path.empty() ? std::vector<fs::path>() : saved.names(path)) {
    if (name.extension() != ".pdiparams") continue;
    if (const auto program = program_at(saved, path / name.replace_extension()))
      programs.push_back(*program);
  }
  const Check check{path.native()};
  check.value(!programs.empty(), "there is no model here: no NAME.json, NAME.pdmodel or __model__");
  check.value(programs.size() == 1, "it holds ", programs.size(), " models; name one of them");
  return beside(saved, programs[0]);
}

ModelFiles find_model(const fs::path& path) {
  return as_one(path, [&](SavedFiles& saved) { return find_model(saved, path); });
}

ProgramDescription read_description(const ModelFiles& files) {
  const auto read = [&](SavedFiles& saved) { return read_program(saved, files.program); };
  return parse_program({files.program.native()}, as_one(files.program, read));
}

SavedModel load_model(SavedFiles& saved, const ModelFiles& files,
                      const tables::ServedTables& earlier) {
  schema::register_operators();
  const Check check{files.program.native()};
  const std::string source = read_program(saved, files.program);
  ProgramDescription description = parse_program(check, source);
  const QuantizedParameters quantized(description);
  const tables::ServedTables tables = std::ranges::any_of(description, reads_tables)
                                          ? read_tables(saved, prefix_of(files.program), earlier)
                                          : tables::ServedTables();
  SavedModel model{import_model(check, description, tables), {}, tables};
  model.has_baked_sizes =
      source.substr(0, kLongestFieldHead + kBakedSizes.size()).find(kBakedSizes) !=
      std::string::npos;
  read_all_parameters(saved, files, quantized, model);
  model.versions = saved.versions();
  return model;
}

SavedModel load_model(const ModelFiles& files, const tables::ServedTables& earlier) {
  return as_one(files.program,
                [&](SavedFiles& saved) { return load_model(saved, files, earlier); });
}

SavedModel load_model_at(const fs::path& path, const tables::ServedTables& earlier) {
  return as_one(
      path, [&](SavedFiles& saved) { return load_model(saved, find_model(saved, path), earlier); });
}

}  // namespace umiak
