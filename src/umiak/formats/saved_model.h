#pragma once

// An exported model on disk, in any of Paddle's three forms.

#include <filesystem>

#include "umiak/formats/model.h"
#include "umiak/formats/saved_files.h"

namespace umiak {

struct ModelFiles {
  /// `NAME.json`, `NAME.pdmodel` or `__model__`. Its contents tell its form.
  std::filesystem::path program;
  /// Empty if each parameter has a file of its own beside the program.
  std::filesystem::path parameters;
};

/// The files of the model that a path names: its program, their prefix, or a folder with one model.
ModelFiles find_model(const std::filesystem::path& path);

struct SavedModel : Model {
  /// The value of each of the program's persistable variables, on the CPU.
  std::map<std::string, Tensor> parameters;
  tables::ServedTables tables;
  /// Of the files that it was read from.
  SavedFiles::Versions versions;
  /// Whether it says that the fixed sizes of its inputs may be anywhere in it as numbers.
  bool has_baked_sizes = false;
};

/// The program alone, whatever operators it has.
ProgramDescription read_description(const ModelFiles& files);

/// Throws, naming the file, if one is missing, damaged or at odds with the program. All of the
/// files are of one save, whatever is saved meanwhile. Its tables may follow `earlier` ones, as
/// ServedTable describes.
SavedModel load_model(const ModelFiles& files, const tables::ServedTables& earlier = {});

/// The same for the files that `find_model` gives.
SavedModel load_model_at(const std::filesystem::path& path,
                         const tables::ServedTables& earlier = {});

// For a reader that takes several things from one save, and checks `saved` at the end.

ModelFiles find_model(SavedFiles& saved, const std::filesystem::path& path);
SavedModel load_model(SavedFiles& saved, const ModelFiles& files,
                      const tables::ServedTables& earlier = {});

/// The program whose files have this prefix.
std::optional<std::filesystem::path> program_at(SavedFiles& saved,
                                                const std::filesystem::path& prefix);

/// Whether a file begins as Paddle 3's programs do.
bool is_json_program(SavedFiles& saved, const std::filesystem::path& file);

}  // namespace umiak
