#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The stable home of a variable's value. Its contents are replaced, so whoever holds the cell sees
/// every result. They may be set piece by piece, and are checked when they are read.
class Cell {
 public:
  enum class Kind : uint8_t { Unset, Dense, Sparse, List };

  Kind kind() const;

  /// Whether it has elements to read.
  bool is_initialized() const;

  /// The dense tensor with its LoD and history, or SelectedRows. Throws, naming the variable, if
  /// the cell is uninitialised, a list, or inconsistent.
  Tensor read(const Check& check, std::string_view variable) const;

  /// Takes the value, dense or sparse, with its LoD and history. Shares its memory.
  void write(const Tensor& value);
};

/// Variables by name. Several threads may use one scope, though not one cell.
class Scope {
 public:
  /// Creates the variable if there is none.
  std::shared_ptr<Cell> var(std::string_view name);

  /// Null if there is none.
  std::shared_ptr<Cell> find(std::string_view name) const;
};

}  // namespace umiak
