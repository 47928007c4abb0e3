#include "umiak/inference/draft.h"

#include "umiak/graph/dataflow.h"

namespace umiak::inference {

Draft::Draft(Program& program, size_t block, const VariableIds& fetches, Constants& constants)
    : program_(program),
      block_(block),
      constants_(constants),
      operations_(program.blocks()[block].operations) {
  for (size_t position = 0; position < size(); ++position) {
    for (const VariableId id : reads_of(program, *at(position)))
      uses_[id].readers.push_back(position);
    for (const VariableId id : writes_of(program, *at(position)))
      uses_[id].writers.push_back(position);
  }
  for (const VariableId id : fetches) uses_[id].escapes = true;
  for (const VariableId id : program.blocks()[block].results) uses_[id].escapes = true;
}

const Operation* Draft::named(size_t position, const Names& types) const {
  const Operation* operation = at(position);
  const bool fits = operation != nullptr && types.contains(operation->type) &&
                    std::holds_alternative<Operation::Named>(operation->action);
  return fits ? operation : nullptr;
}

const Operation* Draft::plain_sum(size_t position) const {
  const Operation* sum = named(position, "elementwise_add");
  if (sum == nullptr || !one_of(sum->inputs, "X") || !one_of(sum->inputs, "Y")) return nullptr;
  const VariableIds terms = all_of(sum->inputs);
  const bool is_plain =
      attributes_of(*sum).integer("axis", -1) == -1 ||
      variable(terms[0]).spec.shape.rank() == variable(terms[1]).spec.shape.rank();
  return is_plain ? sum : nullptr;
}

Tensor Draft::constant(VariableId id) const {
  const auto found = constants_.find(id);
  return found == constants_.end() ? Tensor() : found->second;
}

bool Draft::is_assigned_once(VariableId id) const {
  const Variable& its = variable(id);
  const std::vector<size_t>& writers = uses_of(id).writers;
  return its.source == Variable::Source::Computed && its.kind == Cell::Kind::Dense &&
         its.block == block_ && writers.size() == 1 &&
         (readers(id).empty() || readers(id)[0] > writers[0]);
}

bool Draft::is_unread(VariableId id) const {
  // The main block's readers include those of all other blocks.
  return (block_ == 0 || is_private(id)) && !uses_of(id).escapes && readers(id).empty();
}

std::optional<size_t> Draft::writer(VariableId id) const {
  return is_assigned_once(id) ? std::optional(uses_of(id).writers[0]) : std::nullopt;
}

std::optional<size_t> Draft::only_reader(VariableId id) const {
  if (!is_private(id) || readers(id).size() != 1) return std::nullopt;
  return readers(id)[0];
}

bool Draft::dies_at(VariableId id, size_t position) const {
  return is_private(id) && !readers(id).empty() && readers(id).back() == position;
}

bool Draft::is_written_between(VariableId id, size_t first, size_t last) const {
  const std::vector<size_t>& writers = uses_of(id).writers;
  const auto next = std::ranges::upper_bound(writers, first);
  return next != writers.end() && *next < last;
}

bool Draft::is_named(size_t position) const {
  return at(position) != nullptr && std::holds_alternative<Operation::Named>(at(position)->action);
}

void Draft::substitute(size_t position, Slots<VariableId> Operation::* side, VariableId from,
                       VariableId to) {
  Operation changed = *at(position);
  for (auto& [slot, ids] : changed.*side) std::ranges::replace(ids, from, to);
  replace(position, std::move(changed));
}

bool Draft::forward(VariableId x, VariableId copy, size_t position) {
  const auto can_read = [&](size_t reader) {
    return is_named(reader) && !is_written_between(x, position, reader + 1);
  };
  if (!is_private(copy) || !std::ranges::all_of(readers(copy), can_read)) return false;
  for (const size_t reader : readers(copy)) substitute(reader, &Operation::inputs, copy, x);
  return true;
}

void Draft::rename_until_rewritten(VariableId id, size_t position) {
  const std::vector<size_t>& writers = uses_of(id).writers;
  const auto next = std::ranges::upper_bound(writers, position);
  if (next == writers.end() || at(*next)->type != at(position)->type) return;
  const std::span own(std::ranges::upper_bound(readers(id), position),
                      std::ranges::upper_bound(readers(id), *next));
  if (!std::ranges::all_of(own, std::bind_front(&Draft::is_named, this))) return;
  VariableId fresh{};
  program_.within_block(block_, [&] {
    fresh = program_.declare({.name = program_.fresh_name("renamed"), .spec = variable(id).spec});
  });
  substitute(position, &Operation::outputs, id, fresh);
  for (const size_t reader : own) substitute(reader, &Operation::inputs, id, fresh);
}

void Draft::replace(size_t position, Operation operation) {
  operations_[position] = std::make_shared<const Operation>(std::move(operation));
}

void Draft::replace(size_t position, std::string type, Operation::Call call, VariableIds inputs,
                    VariableIds outputs) {
  replace(position, {std::move(type),
                     std::move(call),
                     {{"X", std::move(inputs)}},
                     {{"Out", std::move(outputs)}}});
}

void Draft::commit() {
  for (size_t position = size(); position-- > 0;) program_.remove(block_, position);
  program_.within_block(block_, [&] {
    for (const auto& operation : operations_) {
      if (operation) program_.append(*operation);
    }
  });
}

void try_each(Draft& draft, void (*rewrite)(Draft&, size_t)) {
  for (size_t position = 0; position < draft.size(); ++position) {
    try {
      rewrite(draft, position);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Memory) throw;
    }
  }
}

VariableId id_of(const Program& program, const std::string& name) {
  const std::optional<VariableId> id = program.find(name);
  if (!id) Check{"Predictor"}.fail(ErrorKind::Value, "the model has no variable '", name, "'");
  return *id;
}

bool is_frozen_batch_norm(const Operation& operation) {
  const OperatorContext op = attributes_of(operation);
  return operation.type == "batch_norm" &&
         (op.flag("use_global_stats", false) ||
          (op.flag("is_test", true) && !op.flag("trainable_statistics", false)));
}

VariableIds all_of(const Slots<VariableId>& slots) {
  VariableIds all;
  for (const auto& [slot, ids] : slots) all.insert(all.end(), ids.begin(), ids.end());
  return all;
}

std::optional<VariableId> one_of(const Slots<VariableId>& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  if (found == slots.end() || found->second.size() != 1) return std::nullopt;
  return found->second[0];
}

std::optional<VariableId> result_of(const Operation& operation) {
  return one_of(operation.outputs, std::get<Operation::Named>(operation.action)->outputs.list()[0]);
}

Tensors evaluate(const Operation& operation, TensorList inputs) {
  std::vector<std::shared_ptr<Cell>> cells;
  const auto bind = [&](const Slots<VariableId>& slots) {
    Slots<BoundVariable> bound;
    for (const auto& [slot, ids] : slots) {
      for (size_t i = 0; i < ids.size(); ++i) {
        cells.push_back(std::make_shared<Cell>());
        bound[slot].push_back({"#" + std::to_string(cells.size()), cells.back()});
      }
    }
    return bound;
  };
  const Slots<BoundVariable> bound = bind(operation.inputs);
  for (size_t i = 0; i < inputs.size(); ++i) cells[i]->write(inputs[i]);
  run_operator(*std::get<Operation::Named>(operation.action), bound, bind(operation.outputs),
               operation.attributes, Place{});
  Tensors results;
  for (size_t i = inputs.size(); i < cells.size(); ++i) results.push_back(cells[i]->values());
  return results;
}

OperatorContext attributes_of(const Operation& operation) {
  static const Slots<BoundVariable> kNone;
  return {operation.type, kNone, kNone, operation.attributes};
}

}  // namespace umiak::inference
