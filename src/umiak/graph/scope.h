#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "umiak/dispatch/tensor.h"
#include "umiak/ops/sparse/sparse_table.h"

namespace umiak {

/// The stable home of a variable's value. Its contents are replaced, so whoever holds the cell sees
/// every result. They may be set piece by piece, and are checked when they are read.
class Cell {
 public:
  enum class Kind : uint8_t { Unset, Dense, Sparse, List };

  /// What a reader needs of the rows of SelectedRows.
  enum class Rows : uint8_t {
    /// One for each slot, and all below the height. Kernels rely on this.
    InRange,
    /// One for each slot, of any value.
    Any,
    /// Of any value, and there may be spare slots. They stay on the CPU wherever the value lies.
    Table,
  };

  Kind kind() const { return kind_; }

  /// Gives an unset cell its kind. Throws if it has another.
  void require(const Check& check, Kind kind);

  /// Whether it has elements to read.
  bool is_initialized() const { return values_.defined() || !items_.empty(); }

  /// The dense tensor with its LoD and history, or SelectedRows. Throws, naming the variable, if
  /// the cell is uninitialised, a list, or inconsistent.
  Tensor read(const Check& check, std::string_view variable, Rows rows = Rows::InRange) const;

  /// Takes the value, dense or sparse, with its LoD and history. Shares its memory.
  void write(const Tensor& value);

  /// Brings what it holds to `place`.
  void move_to(Place place);

  // The pieces, unchecked.

  /// The dense tensor, or the value of SelectedRows. Undefined until it is set.
  const Tensor& values() const { return values_; }
  /// Leaves the kind, the LoD and the rows as they are.
  void set_values(const Array& values);

  const Shape& shape() const { return values_.defined() ? values_.shape() : declared_shape_; }
  /// Keeps the elements if there are that many, and otherwise leaves the cell uninitialised.
  void set_shape(const Shape& shape);

  /// Null if there is none.
  const std::shared_ptr<const Lod>& lod() const { return values_.defined() ? values_.lod() : lod_; }
  void set_lod(std::shared_ptr<const Lod> lod);

  /// The rows of SelectedRows, and their index.
  SparseTable& table() const;
  int64_t height() const { return height_; }
  void set_height(int64_t height) { height_ = height; }

  /// The dense cells of a list.
  std::vector<std::shared_ptr<Cell>>& items() { return items_; }
  const std::vector<std::shared_ptr<Cell>>& items() const { return items_; }

  /// A new dense cell with this one's values and LoD, on the same memory.
  std::shared_ptr<Cell> dense_alias() const;

  /// Whether another variable was made to use the same memory, so that an update goes into it. That
  /// lasts until the cell gets other memory.
  bool is_shared() const;
  void set_shared() { shared_ = values_.array().storage(); }

 private:
  Tensor read_sparse(const Check& check, std::string_view variable, Rows rows) const;

  Kind kind_ = Kind::Unset;
  Tensor values_;
  // These two stand in while there are no values.
  Shape declared_shape_{0};
  std::shared_ptr<const Lod> lod_;
  mutable std::unique_ptr<SparseTable> table_;
  int64_t height_ = 0;
  std::vector<std::shared_ptr<Cell>> items_;
  std::weak_ptr<Storage> shared_;
};

/// Paddle's name for the kind, such as "SelectedRows".
std::string_view name_of(Cell::Kind kind);

/// Variables by name. Several threads may use one scope, though not one cell.
class Scope {
 public:
  /// Creates the variable if there is none.
  std::shared_ptr<Cell> var(std::string_view name);

  /// Null if there is none.
  std::shared_ptr<Cell> find(std::string_view name) const;

  /// Makes `cell` the variable of that name.
  void put(std::string_view name, std::shared_ptr<Cell> cell);

  /// Forgets the variable, if there is one. Those who hold its cell keep it.
  void erase(std::string_view name);

  /// In alphabetical order.
  std::vector<std::string> names() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Cell>, std::less<>> cells_;
};

}  // namespace umiak
