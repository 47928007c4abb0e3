#pragma once

#include <optional>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/operator.h"

namespace umiak {

/// What one run of an operator sees. Results are staged, and reach their cells only if it returns.
/// An operator that updates a tensor in place does so last, when everything else has been checked.
class OperatorContext {
 public:
  using Rows = Cell::Rows;

  OperatorContext(std::string_view type, const Slots<BoundVariable>& inputs,
                  const Slots<BoundVariable>& outputs, const NamedAttributes& attributes)
      : check{type}, inputs_(inputs), outputs_(outputs), attributes_(attributes) {}

  Check check;

  /// Whether the inputs are symbols, and only the specs of the results are wanted.
  static bool is_rehearsal() { return mode().recorder != nullptr; }

  bool has_input(std::string_view slot) const;

  /// Dense or SelectedRows.
  Tensor input(std::string_view slot, Rows rows = Rows::InRange) const;
  Tensors inputs(std::string_view slot, Rows rows = Rows::InRange) const;
  Tensor chosen(std::string_view slot, int64_t position) const;
  Tensor dense(std::string_view slot) const;
  /// Undefined if the slot is empty.
  Tensor optional(std::string_view slot) const { return has_input(slot) ? dense(slot) : Tensor(); }
  Tensor sparse(std::string_view slot, Rows rows = Rows::InRange) const;

  /// The one element of a dense input.
  double number(std::string_view slot) const;

  /// The tensors of a LoDTensorArray, their number, or one of them.
  Tensors list(std::string_view slot) const;
  int64_t list_size(std::string_view slot) const;
  Tensor item(std::string_view slot, int64_t position) const;

  /// The index of a sparse input's rows.
  SparseTable& table(std::string_view slot) const;

  // An attribute without a fallback is required.
  // One that the run computes has no value in a rehearsal, and asking for that throws.
  bool has_attribute(std::string_view name) const {
    return attributes_.contains(name) || has_input(name);
  }
  bool has_text(std::string_view name) const {
    return has_attribute(name) && std::holds_alternative<std::string>(attribute(name));
  }
  bool flag(std::string_view name, std::optional<bool> fallback = {}) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  /// A real number as it was given: an integer keeps the digits that a double would lose.
  Scalar scalar(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  DType dtype(std::string_view name, DType fallback) const;
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name, std::vector<int64_t> fallback) const {
    return has_attribute(name) ? integers(name) : fallback;
  }
  std::vector<double> reals(std::string_view name) const;
  std::vector<Scalar> scalars(std::string_view name) const;

  bool has_output(std::string_view slot) const;

  /// An output as it is before the run.
  const Cell& output(std::string_view slot) const;

  /// Whether the two slots name one variable.
  bool is_in_place(std::string_view input, std::string_view output) const;

  /// SelectedRows become dense for a dense variable. A sparse variable refuses a dense value.
  void set_output(std::string_view slot, const Tensor& value);
  void set_outputs(std::string_view slot, TensorList values);

  /// Sets a dense output, or the value of a sparse one.
  void set_output_values(std::string_view slot, const Tensor& values);

  /// Sets an output to a view of an input, so that a later update to either shows in both.
  void share(std::string_view input, std::string_view output, const Tensor& view);

  /// Gives an input's variable a new value, of any kind.
  void replace_input(std::string_view slot, const Tensor& value);

  /// Sets one item of a LoDTensorArray, which grows to have it, or all of them. Neither is staged.
  void set_item(std::string_view slot, int64_t position, const Tensor& value);
  void set_list(std::string_view slot, TensorList values);

  // For `run_operator` alone.

  /// Runs the body, and stages a function's results.
  void perform(const OperatorDefinition& definition);

  /// Writes what was staged.
  void commit();

 private:
  enum class Write : uint8_t { Whole, Values };

  struct Staged {
    Cell* cell;
    Tensor value;
    Write write = Write::Whole;
  };

  const std::vector<BoundVariable>& all(const Slots<BoundVariable>& slots,
                                        std::string_view slot) const;
  const BoundVariable& one(const Slots<BoundVariable>& slots, std::string_view slot) const;
  Cell& cell_of(const BoundVariable& variable) const;
  Cell& input_of_kind(std::string_view slot, Cell::Kind kind) const;
  const Attribute& attribute(std::string_view name) const;
  void stage(const BoundVariable& variable, const Tensor& value);
  void stage_results(const OperatorDefinition& definition, Tensors results);
  const std::vector<std::shared_ptr<Cell>>& items(std::string_view slot) const;
  bool updates_shared_memory(const Staged& staged) const;

  const Slots<BoundVariable>& inputs_;
  const Slots<BoundVariable>& outputs_;
  const NamedAttributes& attributes_;
  std::vector<Staged> staged_;
  std::vector<Cell*> sharing_;
};

/// The same value as a tensor of its own, so that two variables never share one gradient or LoD.
Tensor distinct(const Tensor& value);

}  // namespace umiak
