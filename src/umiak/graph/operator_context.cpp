#include "umiak/graph/operator_context.h"

#include <algorithm>

#include "umiak/kernels/backend.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

bool has(const Slots<BoundVariable>& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  return found != slots.end() && !found->second.empty();
}

/// A list's gaps are cells too, so a stray position must not make billions of them.
constexpr int64_t kLongestList = 1 << 24;

bool is_real(const Scalar& number) { return !is_complex(number.dtype()); }
bool is_whole(const Scalar& number) { return number.dtype() == DType::Int64; }

/// Null unless it is one number. One that the run computed is a list of one.
const Scalar* number_in(const Attribute& attribute, bool is_computed) {
  const auto* list = std::get_if<std::vector<Scalar>>(&attribute);
  return is_computed && list != nullptr && list->size() == 1 ? list->data()
                                                             : std::get_if<Scalar>(&attribute);
}

}  // namespace

Tensor distinct(const Tensor& value) {
  if (!value.is_dense()) return value;
  Tensor view = reshape(value, value.shape());
  view.set_lod(value.lod());
  return view;
}

const std::vector<BoundVariable>& OperatorContext::all(const Slots<BoundVariable>& slots,
                                                       std::string_view slot) const {
  check.value(has(slots, slot), "needs the ", &slots == &inputs_ ? "input " : "output ", slot);
  return slots.find(slot)->second;
}

const BoundVariable& OperatorContext::one(const Slots<BoundVariable>& slots,
                                          std::string_view slot) const {
  const std::vector<BoundVariable>& variables = all(slots, slot);
  check.value(variables.size() == 1, slot, " takes one variable, got ", variables.size());
  return variables[0];
}

Cell& OperatorContext::cell_of(const BoundVariable& variable) const {
  check.value(variable.cell != nullptr, "variable '", variable.name, "' does not exist");
  return *variable.cell;
}

Cell& OperatorContext::input_of_kind(std::string_view slot, Cell::Kind kind) const {
  const BoundVariable& variable = one(inputs_, slot);
  Cell& cell = cell_of(variable);
  check.value(cell.is_initialized(), "variable '", variable.name, "' is not initialised");
  check.type(cell.kind() == kind, slot, " must be ", name_of(kind), ", but variable '",
             variable.name, "' holds ", name_of(cell.kind()));
  return cell;
}

bool OperatorContext::has_input(std::string_view slot) const { return has(inputs_, slot); }

Tensor OperatorContext::input(std::string_view slot, Rows rows) const {
  const BoundVariable& variable = one(inputs_, slot);
  return cell_of(variable).read(check, variable.name, rows);
}

Tensors OperatorContext::inputs(std::string_view slot, Rows rows) const {
  Tensors tensors;
  for (const BoundVariable& variable : all(inputs_, slot)) {
    tensors.push_back(cell_of(variable).read(check, variable.name, rows));
  }
  return tensors;
}

Tensor OperatorContext::chosen(std::string_view slot, int64_t position) const {
  const std::vector<BoundVariable>& variables = all(inputs_, slot);
  check.index(position >= 0 && position < std::ssize(variables), slot, " has no variable ",
              position);
  const BoundVariable& variable = variables.data()[position];
  return cell_of(variable).read(check, variable.name);
}

Tensor OperatorContext::dense(std::string_view slot) const {
  return input_of_kind(slot, Cell::Kind::Dense).read(check, one(inputs_, slot).name);
}

Tensor OperatorContext::sparse(std::string_view slot, Rows rows) const {
  return input_of_kind(slot, Cell::Kind::Sparse).read(check, one(inputs_, slot).name, rows);
}

double OperatorContext::number(std::string_view slot) const {
  const Tensor tensor = dense(slot);
  check.value(tensor.size() == 1 && !is_complex(tensor.dtype()), slot,
              " must be one real number, got ", tensor.dtype(), tensor.shape());
  return tensor.item().real();
}

const std::vector<std::shared_ptr<Cell>>& OperatorContext::items(std::string_view slot) const {
  const Cell& cell = cell_of(one(inputs_, slot));
  return (cell.kind() == Cell::Kind::List ? cell : input_of_kind(slot, Cell::Kind::List)).items();
}

int64_t OperatorContext::list_size(std::string_view slot) const { return std::ssize(items(slot)); }

Tensor OperatorContext::item(std::string_view slot, int64_t position) const {
  check.index(position >= 0 && position < list_size(slot), "index ", position,
              " is out of range for ", list_size(slot), " tensors");
  const std::string name = one(inputs_, slot).name + "[" + std::to_string(position) + "]";
  return items(slot)[static_cast<size_t>(position)]->read(check, name);
}

Tensors OperatorContext::list(std::string_view slot) const {
  Tensors tensors(input_of_kind(slot, Cell::Kind::List).items().size());
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i] = item(slot, static_cast<int64_t>(i));
  return tensors;
}

void OperatorContext::set_item(std::string_view slot, int64_t position, const Tensor& value) {
  check.index(position >= 0 && position < kLongestList, "index ", position, " is not in [0, 2^24)");
  Cell& list = *one(outputs_, slot).cell;
  list.require(check, Cell::Kind::List);
  while (std::ssize(list.items()) <= position) list.items().push_back(std::make_shared<Cell>());
  list.items()[static_cast<size_t>(position)]->write(value);
}

void OperatorContext::set_list(std::string_view slot, TensorList values) {
  Cell& list = *one(outputs_, slot).cell;
  list.require(check, Cell::Kind::List);
  list.items().clear();
  for (const Tensor& value : values) set_item(slot, std::ssize(list.items()), value);
}

SparseTable& OperatorContext::table(std::string_view slot) const {
  return input_of_kind(slot, Cell::Kind::Sparse).table();
}

const Attribute& OperatorContext::attribute(std::string_view name) const {
  const auto found = attributes_.find(name);
  check.type(!is_rehearsal() || !has_input(name), name,
             " must be a constant, but a program computes it");
  check.value(found != attributes_.end(), "needs the attribute ", name);
  return found->second;
}

bool OperatorContext::flag(std::string_view name, std::optional<bool> fallback) const {
  if (fallback && !has_attribute(name)) return *fallback;
  const auto* number = std::get_if<Scalar>(&attribute(name));
  check.type(number != nullptr && !is_inexact(number->dtype()) &&
                 (number->integer() == 0 || number->integer() == 1),
             "the attribute ", name, " must be a bool");
  return number->integer() == 1;
}

int64_t OperatorContext::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (fallback && !has_attribute(name)) return *fallback;
  const auto* number = number_in(attribute(name), has_input(name));
  check.type(number != nullptr && is_whole(*number), "the attribute ", name, " must be an integer");
  return number->integer();
}

double OperatorContext::real(std::string_view name, std::optional<double> fallback) const {
  return scalar(name, fallback).real();
}

Scalar OperatorContext::scalar(std::string_view name, std::optional<double> fallback) const {
  if (fallback && !has_attribute(name)) return *fallback;
  const auto* number = number_in(attribute(name), has_input(name));
  check.type(number != nullptr && is_real(*number), "the attribute ", name, " must be a number");
  return *number;
}

std::string OperatorContext::text(std::string_view name, std::string_view fallback) const {
  if (!has_attribute(name)) return std::string(fallback);
  const auto* text = std::get_if<std::string>(&attribute(name));
  check.type(text != nullptr, "the attribute ", name, " must be a string");
  return *text;
}

DType OperatorContext::dtype(std::string_view name, DType fallback) const {
  if (!has_attribute(name)) return fallback;
  if (const auto* dtype = std::get_if<DType>(&attribute(name))) return *dtype;
  std::optional<DType> named;
  if (const auto* text = std::get_if<std::string>(&attribute(name))) named = parse_dtype(*text);
  if (const auto* code = std::get_if<Scalar>(&attribute(name));
      code != nullptr && is_whole(*code)) {
    named = code->integer() == -1 ? fallback : dtype_of_code(code->integer());
  }
  if (!named) check.fail(ErrorKind::Type, "the attribute ", name, " must be a dtype or its name");
  return *named;
}

std::vector<Scalar> OperatorContext::scalars(std::string_view name) const {
  if (const auto* dims = std::get_if<Dims>(&attribute(name))) {
    std::vector<Scalar> numbers(dims->begin(), dims->end());
    return numbers;
  }
  const auto* list = std::get_if<std::vector<Scalar>>(&attribute(name));
  check.type(list != nullptr, "the attribute ", name, " must be a list");
  return *list;
}

std::vector<int64_t> OperatorContext::integers(std::string_view name) const {
  std::vector<int64_t> integers;
  for (const Scalar& number : scalars(name)) {
    check.type(is_whole(number), "the attribute ", name, " must hold integers, got ", number);
    integers.push_back(number.integer());
  }
  return integers;
}

std::vector<double> OperatorContext::reals(std::string_view name) const {
  std::vector<double> reals;
  for (const Scalar& number : scalars(name)) {
    check.type(is_real(number), "the attribute ", name, " must hold real numbers, got ", number);
    reals.push_back(number.real());
  }
  return reals;
}

bool OperatorContext::has_output(std::string_view slot) const { return has(outputs_, slot); }

const Cell& OperatorContext::output(std::string_view slot) const {
  return *one(outputs_, slot).cell;
}

bool OperatorContext::is_in_place(std::string_view input, std::string_view output) const {
  const BoundVariable& from = one(inputs_, input);
  const BoundVariable& to = one(outputs_, output);
  return from.cell == to.cell || from.name == to.name;
}

void OperatorContext::stage(const BoundVariable& variable, const Tensor& value) {
  const Cell::Kind kind = variable.cell->kind();
  const Cell::Kind made = value.is_sparse() ? Cell::Kind::Sparse : Cell::Kind::Dense;
  if (kind == Cell::Kind::Dense && value.is_sparse()) {
    Cell whole;
    whole.write(value);
    return stage(variable, to_dense(whole.read(check, variable.name)));
  }
  check.type(kind == made || kind == Cell::Kind::Unset, "variable '", variable.name, "' holds ",
             name_of(kind), ", but the result is ", name_of(made));
  staged_.push_back({variable.cell.get(), value});
}

void OperatorContext::set_output(std::string_view slot, const Tensor& value) {
  stage(one(outputs_, slot), value);
}

void OperatorContext::set_outputs(std::string_view slot, TensorList values) {
  const std::vector<BoundVariable>& variables = all(outputs_, slot);
  check.value(variables.size() == values.size(), slot, " needs ", values.size(), " variables, got ",
              variables.size());
  for (size_t i = 0; i < values.size(); ++i) stage(variables[i], values[i]);
}

void OperatorContext::set_output_values(std::string_view slot, const Tensor& values) {
  const BoundVariable& variable = one(outputs_, slot);
  if (variable.cell->kind() != Cell::Kind::Sparse) return stage(variable, values);
  staged_.push_back({variable.cell.get(), values, Write::Values});
}

void OperatorContext::share(std::string_view input, std::string_view output, const Tensor& view) {
  const BoundVariable& variable = one(outputs_, output);
  check.type(!view.is_sparse() || variable.cell->kind() != Cell::Kind::Dense, "variable '",
             variable.name, "' holds a LoDTensor, which cannot share SelectedRows");
  stage(variable, view);
  sharing_ = {&cell_of(one(inputs_, input)), variable.cell.get()};
}

void OperatorContext::replace_input(std::string_view slot, const Tensor& value) {
  staged_.push_back({&cell_of(one(inputs_, slot)), value});
}

void OperatorContext::perform(const OperatorDefinition& definition) {
  std::visit(
      [&]<class Body>(Body body) {
        if constexpr (std::same_as<Body, OperatorBody::Procedure>) {
          body(*this);
        } else {
          stage_results(definition, Tensors{body(*this)});
        }
      },
      definition.body.pointer);
}

void OperatorContext::stage_results(const OperatorDefinition& definition, Tensors results) {
  const std::vector<std::string_view>& sources = definition.inputs.list();
  Tensor first;
  if (definition.lod == LodRule::Inherit && !sources.empty() && has_input(sources[0])) {
    first = all(inputs_, sources[0])[0].cell->values();
  }
  const auto is_input = [&](const Tensor& result) {
    return std::ranges::any_of(inputs_, [&](const auto& slot) {
      return std::ranges::any_of(slot.second, [&](const BoundVariable& input) {
        return input.cell && input.cell->values().is(result);
      });
    });
  };
  for (Tensor& result : results) {
    if (!result.defined()) continue;
    if (is_input(result)) result = distinct(result);
    if (definition.lod == LodRule::Own) continue;
    const bool inherits = first.defined() && first.rank() > 0 && result.rank() > 0 &&
                          first.shape(0) == result.shape(0);
    result.set_lod(inherits ? first.lod() : nullptr);
  }

  const std::vector<std::string_view>& slots = definition.outputs.list();
  if (slots.size() == 1) return set_outputs(slots[0], results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined() && has_output(slots[i])) set_output(slots[i], results[i]);
  }
}

bool OperatorContext::updates_shared_memory(const Staged& staged) const {
  if (is_rehearsal() || !staged.cell->is_shared() || staged.value.needs_gradient()) return false;
  const Array& old = staged.cell->values().array();
  const Array& next = staged.value.array();
  if (old.shape() != next.shape() || old.dtype() != next.dtype()) return false;
  if (old.storage() == next.storage() || old.repeats_elements()) return false;
  return std::ranges::any_of(inputs_, [&](const auto& slot) {
    return std::ranges::any_of(
        slot.second, [&](const BoundVariable& input) { return input.cell.get() == staged.cell; });
  });
}

void OperatorContext::commit() {
  for (Staged& staged : staged_) {
    if (updates_shared_memory(staged)) {
      const Tensor memory(staged.cell->values().array());
      memory.prepare_write();
      backend_for(memory.place()).copy(staged.value.array(), memory.array());
      memory.array().storage()->count_write();
      memory.set_lod(staged.value.lod());
      staged.value = with_rows_of(staged.value, memory);
    }
    if (staged.write == Write::Values) {
      staged.cell->set_values(staged.value.array());
    } else {
      staged.cell->write(staged.value);
    }
  }
  for (Cell* cell : sharing_) cell->set_shared();
}

}  // namespace umiak
