#include "umiak/graph/program.h"

#include <algorithm>
#include <atomic>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/plan.h"

namespace umiak {
namespace {

constexpr size_t kMostCachedPlans = 16;

/// Blocks are run by recursion.
constexpr int kDeepestBlock = 200;

std::atomic<uint64_t> next_identity{1};
std::atomic<std::string (*)()> origin_finder{nullptr};

bool same_elements(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.strides() == b.strides();
}

std::shared_ptr<const Operation> for_testing(const std::shared_ptr<const Operation>& operation) {
  const auto* named = std::get_if<Operation::Named>(&operation->action);
  const bool has_flag = named != nullptr && (*named)->attributes.contains("is_test");
  if (!has_flag && !operation->call_for_test) return operation;
  auto copy = std::make_shared<Operation>(*operation);
  if (operation->call_for_test) copy->action = operation->call_for_test;
  copy->attributes.insert_or_assign("is_test", Scalar(true));
  return copy;
}

}  // namespace

std::vector<size_t> Operation::blocks() const {
  if (const auto* branch = std::get_if<Branch>(&action)) return {branch->if_true, branch->if_false};
  if (const auto* loop = std::get_if<Loop>(&action)) return {loop->test, loop->body};
  if (const auto* scan = std::get_if<Scan>(&action)) return {scan->body};
  return {};
}

std::shared_ptr<Program> Program::clone(bool for_test) const {
  Check{"clone"}.value(current_block_ == 0, "a block of the program is still being built");
  std::shared_ptr<Program> copy = create();
  copy->variables_ = variables_;
  copy->ids_ = ids_;
  copy->blocks_ = blocks_;
  copy->name_counts_ = name_counts_;
  copy->constants_ = constants_;
  if (!for_test) return copy;
  for (Block& block : copy->blocks_) {
    std::erase_if(block.operations, [](const auto& op) { return op->role != Role::Forward; });
    std::ranges::transform(block.operations, block.operations.begin(), for_testing);
  }
  return copy;
}

std::optional<VariableId> Program::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

VariableId Program::declare(Variable variable) {
  const Check check{"Program"};
  for (const int64_t size : variable.spec.shape) {
    check.value(size >= kUnknown, "variable '", variable.name, "' cannot have shape ",
                variable.spec.shape);
  }
  element_count(variable.spec.shape);
  // A feed may be declared again, and both variables then take the one value.
  const std::optional<VariableId> namesake = find(variable.name);
  check.value(!namesake || (variable.source == Variable::Source::Feed &&
                            variables_[*namesake].source == Variable::Source::Feed),
              "there is already a variable named '", variable.name, "'");
  ids_[variable.name] = variables_.size();
  variable.block = variable.source == Variable::Source::Computed ? current_block_ : 0;
  if (variable.identity == 0) variable.identity = next_identity++;
  variables_.push_back(std::move(variable));
  changed();
  return variables_.size() - 1;
}

VariableIds Program::declare_outputs(std::string_view type, std::span<const Spec> specs,
                                     bool stop_gradient) {
  const std::string stem =
      std::string(type) + "_" + std::to_string(name_counts_[std::string(type)]++);
  VariableIds ids;
  int64_t number = 0;
  for (const Spec& spec : specs) {
    std::string name;
    while (name.empty() || find(name)) name = stem + ".tmp_" + std::to_string(number++);
    ids.push_back(declare(
        {.name = name, .spec = spec, .stop_gradient = stop_gradient || !is_inexact(spec.dtype)}));
  }
  return ids;
}

std::string Program::fresh_name(std::string_view type) {
  std::string name;
  while (name.empty() || find(name))
    name = std::string(type) + "_" + std::to_string(name_counts_[std::string(type)]++) + ".tmp_0";
  return name;
}

void Program::rename(VariableId id, const std::string& name) {
  Check{"name"}.value(find(name).value_or(id) == id, "there is already a variable named '", name,
                      "'");
  ids_.erase(variables_[id].name);
  ids_[name] = id;
  variables_[id].name = name;
  changed();
}

void Program::set_stop_gradient(VariableId id, bool stop) {
  variables_[id].stop_gradient = stop;
  variables_[id].stop_gradient_set = true;
  changed();
}

void Program::describe(VariableId id, const Spec& spec, size_t lod_level) {
  variables_[id].spec = spec;
  variables_[id].has_spec = true;
  variables_[id].lod_level = lod_level;
  changed();
}

void Program::set_persistable(VariableId id, bool persistable) {
  Variable& variable = variables_[id];
  // A feed or a constant is there for every run as it is.
  if (variable.source == Variable::Source::Feed || variable.source == Variable::Source::Constant)
    return;
  variable.source = persistable ? Variable::Source::Scope : Variable::Source::Computed;
  if (persistable) variable.block = 0;
  changed();
}

Tensor Program::symbol(VariableId id) {
  return {std::make_shared<ProgramSymbol>(shared_from_this(), id), variable(id).spec,
          variable(id).stop_gradient};
}

VariableId Program::resolve(const Check& check, const Tensor& tensor) {
  if (!tensor.is_symbol()) return capture(check, tensor);
  const ProgramSymbol& symbol = ProgramSymbol::of(check, tensor);
  const Variable& given = symbol.variable();
  if (symbol.id() >= variables_.size() || variable(symbol.id()).identity != given.identity) {
    check.value(given.source == Variable::Source::Scope, "variable '", given.name,
                "' belongs to another program");
    const std::optional<VariableId> own = find(given.name);
    if (!own) return declare(given);
    check.value(variable(*own).source == Variable::Source::Scope, "this program's variable '",
                given.name, "' is not the persistable one of that name");
    return *own;
  }
  size_t open = current_block_;
  while (open > variable(symbol.id()).block) open = blocks_[open].parent;
  check.value(open == variable(symbol.id()).block, "variable '", given.name,
              "' exists only inside the branch or loop that made it; return it from there");
  return symbol.id();
}

VariableIds Program::resolve(const Check& check, TensorList tensors) {
  VariableIds ids;
  for (const Tensor& tensor : tensors) ids.push_back(resolve(check, tensor));
  return ids;
}

VariableId Program::capture(const Check& check, const Tensor& tensor) {
  check.type(tensor.is_dense(), "SelectedRows cannot be a constant of a program");
  const auto [first, last] = constants_.equal_range(tensor.array().data());
  for (auto entry = first; entry != last; ++entry) {
    const Variable& known = variable(entry->second);
    if (same_elements(known.constant.array(), tensor.array()) &&
        known.stop_gradient == tensor.stop_gradient()) {
      return entry->second;
    }
  }
  const VariableId id = declare_outputs("constant", {&tensor.spec(), 1}, true)[0];
  Variable& variable = variables_[id];
  variable.source = Variable::Source::Constant;
  variable.block = 0;
  variable.constant = tensor.detach();
  set_stop_gradient(id, tensor.stop_gradient());
  constants_.emplace(tensor.array().data(), id);
  return id;
}

void Program::append(Operation operation) {
  operation.role = role_;
  if (const auto finder = origin_finder.load()) operation.origin = finder();
  blocks_[current_block_].operations.push_back(
      std::make_shared<const Operation>(std::move(operation)));
  changed();
}

void Program::remove(size_t block, size_t position) {
  Check{"Block"}.index(block < blocks_.size() && position < blocks_[block].operations.size(),
                       "there is no operator at position ", position);
  auto& operations = blocks_[block].operations;
  operations.erase(operations.begin() + static_cast<ptrdiff_t>(position));
  changed();
}

size_t Program::add_block(const Check& check) {
  int depth = 0;
  for (size_t open = current_block_; open != 0; open = blocks_[open].parent) ++depth;
  check.value(depth < kDeepestBlock, "branches and loops nest at most ", kDeepestBlock, " deep");
  blocks_.push_back({current_block_});
  return blocks_.size() - 1;
}

size_t Program::open_block(size_t block) {
  Check{"Program"}.index(block < blocks_.size(), "there is no block ", block);
  return std::exchange(current_block_, block);
}

void Program::within_block(size_t block, const std::function<void()>& work) {
  const size_t before = open_block(block);
  try {
    work();
  } catch (...) {
    current_block_ = before;
    throw;
  }
  current_block_ = before;
}

void Program::set_results(size_t block, VariableIds results) {
  blocks_[block].results = std::move(results);
  changed();
}

size_t Program::record_block(const Check& check, const std::function<Tensors()>& build) {
  const size_t block = add_block(check);
  const ModeGuard recording({grad_enabled(), this});
  within_block(block, [&] { set_results(block, resolve(check, build())); });
  return block;
}

Tensors Program::record(DeferredCall call, TensorList inputs, std::span<const Spec> outputs) {
  const VariableIds input_ids = resolve(Check{call.type}, inputs);
  const bool stops = !call.differentiable || std::ranges::none_of(inputs, &Tensor::needs_gradient);
  const VariableIds output_ids =
      call.rebinds_input ? VariableIds{input_ids[0]} : declare_outputs(call.type, outputs, stops);
  if (call.rebinds_input && !stops && variable(input_ids[0]).stop_gradient) {
    // As in eager mode, writing differentiable values makes the target differentiable.
    variables_[input_ids[0]].stop_gradient = variables_[input_ids[0]].stop_gradient_set = false;
  }
  append({.type = std::string(call.type),
          .action = std::move(call.run),
          .inputs = {{"X", input_ids}},
          .outputs = {{"Out", output_ids}},
          .attributes = NamedAttributes(call.attributes.begin(), call.attributes.end()),
          .differentiable = call.differentiable,
          .call_for_test = std::move(call.run_for_test)});
  Tensors symbols;
  for (const VariableId id : output_ids) symbols.push_back(symbol(id));
  return symbols;
}

std::shared_ptr<const Plan> Program::plan(const std::vector<std::string>& fetches,
                                          bool prune) const {
  const std::scoped_lock lock(plans_mutex_);
  for (const CachedPlan& cached : plans_) {
    if (cached.prune == prune && cached.fetches == fetches) return cached.plan;
  }
  auto made = std::make_shared<const Plan>(*this, fetches, prune);
  if (plans_.size() == kMostCachedPlans) plans_.erase(plans_.begin());
  plans_.push_back({fetches, prune, made});
  return made;
}

void Program::changed() {
  const std::scoped_lock lock(plans_mutex_);
  plans_.clear();
}

const ProgramSymbol& ProgramSymbol::of(const Check& check, const Tensor& tensor) {
  check.type(tensor.is_symbol(), "needs a variable of a program, got a tensor with a value");
  tensor.symbol()->name();  // One that stands for missing memory throws, and says so.
  return dynamic_cast<const ProgramSymbol&>(*tensor.symbol());
}

Program& program_for(const Check& check, TensorList tensors) {
  if (Recorder* recorder = mode().recorder) return dynamic_cast<Program&>(*recorder);
  const auto symbol = std::ranges::find_if(tensors, &Tensor::is_symbol);
  check.type(symbol != tensors.end(), "needs static mode, or variables of a program");
  return *ProgramSymbol::of(check, *symbol).program();
}

void set_origin_finder(std::string (*finder)()) { origin_finder = finder; }

}  // namespace umiak
