#include "umiak/graph/frame.h"

#include <algorithm>

#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/operator_context.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

/// The fed value under the declared shape, which it must have but for axes of size 1.
Tensor fit_feed(const Variable& variable, const Tensor& value) {
  const Check check{"feed"};
  const Shape& declared = variable.spec.shape;
  if (!variable.checks_feed) return value;
  check.value(value.dtype() == variable.spec.dtype, "variable '", variable.name, "' is ",
              variable.spec.dtype, " and was fed ", value.dtype());
  if (value.is_sparse() || agree(declared, value.shape())) return value;

  Shape shape = value.shape();
  while (shape.rank() < declared.rank() && declared[shape.rank()] == 1) shape.push_back(1);
  while (shape.rank() > declared.rank() && shape.back() == 1) shape = shape.erase(shape.rank() - 1);
  check.value(agree(declared, shape), "variable '", variable.name, "' has shape ", declared,
              " and was fed ", value.shape());
  Tensor fitted = reshape(value, shape);
  fitted.set_lod(value.lod());
  return fitted;
}

}  // namespace

std::string built_at(const Operation& operation) {
  return operation.origin.empty() ? "" : ", built at " + operation.origin;
}

Frame::Frame(const Plan& plan, Scope& scope, Place place, const Feeds& feeds, bool is_eager)
    : plan_(plan),
      scope_(scope),
      place_(place),
      is_eager_(is_eager),
      values_(plan.variables.size()) {
  for (const Plan::Input& input : plan.inputs) {
    const Variable& variable = plan.variables[input.id];
    if (!is_eager) {
      set(input.id, load(input, feeds));
    } else if (const auto given = feeds.find(variable.name); given != feeds.end()) {
      values_[input.id] = fit_feed(variable, to_place(given->second, place));
    } else {
      values_[input.id] = load(input, {});
    }
  }
}

Tensor Frame::load(const Plan::Input& input, const Feeds& feeds) const {
  const Variable& variable = plan_.variables[input.id];
  if (variable.source == Variable::Source::Constant) {
    // One on the CPU stays there until an op needs it, and an optimizer's rate never moves.
    const Tensor constant = variable.constant.detach();
    return constant.place().is_gpu() ? to_place(constant, place_) : constant;
  }
  if (const auto fed = feeds.find(variable.name); fed != feeds.end()) {
    return fit_feed(variable, to_place(fed->second.detach(), place_));
  }
  if (input.is_optional) return {};
  const Check check{input.reader ? std::string_view(input.reader->type) : "fetch"};
  const auto origin = [&] { return input.reader ? built_at(*input.reader) : ""; };
  if (variable.source == Variable::Source::Feed) {
    check.fail(ErrorKind::Value, "variable '", variable.name, "' was not fed", origin());
  }
  const std::shared_ptr<Cell> cell = scope_.find(variable.name);
  if (!cell || !cell->is_initialized()) {
    check.fail(ErrorKind::Value, "variable '", variable.name,
               "' is not initialised (has the startup program run in this scope?)", origin());
  }
  cell->move_to(place_);
  return cell->kind() == Cell::Kind::Dense ? cell->read(check, variable.name).detach() : Tensor();
}

Tensor Frame::get(const Check& check, VariableId id) const {
  if (values_[id].defined()) return values_[id];
  const std::string& name = plan_.variables[id].name;
  const std::shared_ptr<Cell> cell = is_persistable(id) ? scope_.find(name) : nullptr;
  if (!cell) check.fail(ErrorKind::Value, "variable '", name, "' has no value");
  return cell->read(check, name);
}

Tensors Frame::get(const Check& check, const VariableIds& ids) const {
  Tensors tensors;
  tensors.reserve(ids.size());
  for (const VariableId id : ids) tensors.push_back(get(check, id));
  return tensors;
}

Tensors Frame::outputs_of(const Operation& operation) const {
  Tensors outputs;
  for (const auto& [slot, ids] : operation.outputs) {
    for (const VariableId id : ids) outputs.push_back(values_[id]);
  }
  return outputs;
}

void Frame::set(VariableId id, Tensor value) {
  const Variable& variable = plan_.variables[id];
  if (variable.stop_gradient_set && value.defined() && value.is_dense()) {
    const bool tracked =
        is_eager_ ? value.needs_gradient() && !variable.stop_gradient : plan_.is_differentiated[id];
    if (tracked != value.needs_gradient()) {
      value = value.detach();
      value.set_stop_gradient(!tracked);
    }
  }
  values_[id] = std::move(value);
}

void Frame::set(const Check& check, const VariableIds& ids, Tensors values) {
  check.value(values.size() == ids.size(), "gave ", values.size(), " results in place of ",
              ids.size());
  for (size_t i = 0; i < ids.size(); ++i) assign(ids[i], std::move(values[i]));
}

void Frame::assign(VariableId id, Tensor value) {
  set(id, std::move(value));
  if (is_persistable(id)) assigned_.insert(id);
}

void Frame::release(VariableId id) {
  values_[id] = {};
  if (plan_.variables[id].is_list()) lists_.erase(id);
}

bool Frame::must_copy(VariableId id, const Tensor& result, const VariableIds& inputs) const {
  const auto is_source = [&](VariableId input) {
    const Tensor& value = values_[input];
    return value.defined() && value.array().storage() == result.array().storage();
  };
  return plan_.is_fetched[id] && result.is_dense() && std::ranges::any_of(inputs, is_source);
}

void Frame::set_apart(VariableId id) {
  Tensor& value = values_[id];
  if (!is_persistable(id) || !value.defined() || !value.is_dense()) return;
  const std::shared_ptr<Storage>& storage = value.array().storage();
  const long own_references = assigned_.contains(id) ? 1 : 2;  // the scope has the second
  if (storage.use_count() <= own_references) return;
  const auto shares = [&](const Tensor& other) {
    return other.defined() && other.stored().storage() == storage;
  };
  if (!tape_kept_ && std::ranges::count_if(values_, shares) == 1) return;
  const Tensor moved = clone(value.detach());
  if (value.needs_gradient()) moved.set_edge(value.edge());
  value = moved;
  assigned_.insert(id);
}

std::shared_ptr<Cell> Frame::cell_for(VariableId id) {
  const Tensor& value = values_[id];
  const bool in_scope = is_persistable(id) && !assigned_.contains(id) &&
                        !(value.defined() && grad_enabled() && value.needs_gradient());
  if (in_scope) return scope_.var(plan_.variables[id].name);
  auto cell = std::make_shared<Cell>();
  if (plan_.variables[id].is_list()) {
    cell->require({"Executor.run"}, Cell::Kind::List);
    return lists_.try_emplace(id, cell).first->second;
  }
  if (value.defined()) cell->write(value);
  return cell;
}

void Frame::prepare_output(VariableId id) {
  if (values_[id].defined() && !is_persistable(id))
    values_[id] = make_private(std::move(values_[id]));
}

void Frame::take_output(const Check& check, VariableId id, const std::shared_ptr<Cell>& cell) {
  const std::string& name = plan_.variables[id].name;
  const bool in_scope = is_persistable(id) && cell == scope_.find(name);
  const bool stays = !cell->is_initialized() || cell->kind() == Cell::Kind::List ||
                     (in_scope && cell->kind() != Cell::Kind::Dense);
  set(id, stays ? Tensor() : cell->read(check, name));
  // The scope must not be left holding a history.
  if (is_persistable(id) && !stays && (!in_scope || cell->values().needs_gradient())) {
    assigned_.insert(id);
  }
}

Tensors Frame::commit() {
  Tensors results;
  for (const VariableId id : plan_.fetches)
    results.push_back(to_place(to_dense(get(Check{"fetch"}, id)).detach(), place_));
  std::vector<std::pair<VariableId, Tensor>> stored;
  for (const VariableId id : assigned_) stored.emplace_back(id, values_[id].detach());
  values_.clear();
  lists_.clear();
  for (Tensor& result : results) result = make_private(std::move(result));
  for (auto& [id, value] : stored) value = make_private(std::move(value));
  for (const auto& [id, value] : stored) scope_.var(plan_.variables[id].name)->write(value);
  return results;
}

}  // namespace umiak
