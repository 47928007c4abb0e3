#pragma once

// An exported model on disk, in any of Paddle's three forms.

#include <filesystem>

#include "umiak/formats/model.h"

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
};

/// The program alone, whatever operators it has.
ProgramDescription read_description(const ModelFiles& files);

/// Throws, naming the file, if one is missing, damaged or at odds with the program.
SavedModel load_model(const ModelFiles& files);

}  // namespace umiak
