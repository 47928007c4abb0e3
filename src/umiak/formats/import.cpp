#include <set>

#include "umiak/formats/model.h"

namespace umiak {
namespace {

bool is_built_in(const std::string& type) {
  static const Names types = "feed fetch while conditional_block conditional_block_infer recurrent";
  return types.contains(type);
}

void require_operators(const Check& check, const ProgramDescription& description) {
  std::set<std::string> lacking;
  for (const BlockDescription& block : description) {
    for (const OperatorDescription& op : block.operators) {
      if (!is_built_in(op.type) && !has_operator(op.type)) lacking.insert(op.type);
    }
  }
  std::string list;
  for (const std::string& type : lacking) list.append(list.empty() ? "" : ", ").append(type);
  if (!lacking.empty()) check.fail(ErrorKind::NotImplemented, "umiak lacks its operators ", list);
}

/// Whether an attribute that umiak does not take would change the result. The others tune Paddle.
bool changes_result(const std::string& name, const Attribute& value) {
  const auto* number = std::get_if<Scalar>(&value);
  const auto* text = std::get_if<std::string>(&value);
  if (name == "head_number") return number != nullptr && number->real() != 1;
  if (!name.starts_with("fuse_")) return false;
  return text != nullptr
             ? !text->empty()
             : number != nullptr && number->dtype() == DType::Bool && number->real() != 0;
}

class Importer {
 public:
  Importer(const Check& check, const ProgramDescription& description)
      : check_(check), description_(description), is_used_(description.size()) {}

  Model run() {
    const BlockDescription& main = description_[0];
    Model model{program_, numbered("feed", &OperatorDescription::outputs),
                numbered("fetch", &OperatorDescription::inputs)};
    check_.value(!model.fetches.empty(), "it has no outputs");
    feeds_ = {model.feeds.begin(), model.feeds.end()};
    enter(main, 0);
    for (const VariableDescription& variable : main.variables) {
      const bool is_stored =
          variable.type == VariableType::Dense || variable.type == VariableType::Rows;
      if (is_stored && (variable.persistable || feeds_.contains(variable.name)))
        resolve(variable.name);
    }
    for (const OperatorDescription& op : main.operators) add(op);
    resolve(model.feeds);
    resolve(model.fetches);
    return model;
  }

 private:
  /// A block's variables. Each is declared when it is first used.
  struct Level {
    size_t block;
    std::map<std::string_view, const VariableDescription*> described;
    std::map<std::string_view, VariableId> declared;
  };

  /// The variables of the operators of one type, in the order of their attribute `col`.
  std::vector<std::string> numbered(std::string_view type,
                                    Slots<std::string> OperatorDescription::* side) const {
    std::map<int64_t, std::string> by_column;
    for (const OperatorDescription& op : description_[0].operators) {
      if (op.type != type) continue;
      const auto column = op.attributes.find("col");
      const auto* number =
          column == op.attributes.end() ? nullptr : std::get_if<Scalar>(&column->second);
      check_.value(number != nullptr && (op.*side).size() == 1, "it has a damaged ", type,
                   " operator");
      by_column[number->integer()] = (op.*side).begin()->second[0];
    }
    std::vector<std::string> names;
    for (const auto& [column, name] : by_column) names.push_back(name);
    return names;
  }

  void enter(const BlockDescription& block, size_t index) {
    Level level{index};
    for (const VariableDescription& variable : block.variables)
      level.described[variable.name] = &variable;
    levels_.push_back(std::move(level));
    program_->open_block(index);
  }

  VariableId declare(const VariableDescription& given, size_t block) {
    using Source = Variable::Source;
    const Source source = block == 0 && feeds_.contains(given.name) ? Source::Feed
                          : given.persistable && given.type != VariableType::List
                              ? Source::Scope
                              : Source::Computed;
    const bool stops = source != Source::Computed;
    const Cell::Kind kind = given.type == VariableType::List   ? Cell::Kind::List
                            : given.type == VariableType::Rows ? Cell::Kind::Sparse
                                                               : Cell::Kind::Dense;
    // A block's variable may hide one outside it.
    const std::string name =
        block == 0 || stops ? given.name : given.name + "@" + std::to_string(block);
    if (const std::optional<VariableId> known = program_->find(name); known && stops) return *known;
    const size_t open = program_->open_block(block);
    const VariableId id = program_->declare({.name = name,
                                             .spec = given.spec,
                                             .source = source,
                                             .stop_gradient = stops,
                                             .stop_gradient_set = stops,
                                             .kind = kind,
                                             .checks_feed = given.checks_feed,
                                             .lod_level = given.lod_level});
    program_->open_block(open);
    return id;
  }

  VariableId resolve(const std::string& name) {
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      const auto found = level->described.find(name);
      if (found == level->described.end()) continue;
      if (!level->declared.contains(name))
        level->declared[found->first] = declare(*found->second, level->block);
      return level->declared[found->first];
    }
    check_.fail(ErrorKind::Value, "it uses a variable '", name, "' that it does not declare");
  }

  VariableIds resolve(const std::vector<std::string>& names) {
    VariableIds ids;
    for (const std::string& name : names) ids.push_back(resolve(name));
    return ids;
  }

  VariableIds resolve(const Slots<std::string>& slots, std::string_view slot) {
    const auto found = slots.find(slot);
    return found == slots.end() ? VariableIds() : resolve(found->second);
  }

  VariableIds condition(const OperatorDescription& op, std::string_view slot) {
    VariableIds ids = resolve(op.inputs, slot);
    check_.value(ids.size() == 1, "its ", op.type, " needs one condition");
    return ids;
  }

  static bool flag(const OperatorDescription& op, std::string_view name) {
    const auto found = op.attributes.find(name);
    const auto* number =
        found == op.attributes.end() ? nullptr : std::get_if<Scalar>(&found->second);
    return number != nullptr && number->real() != 0;
  }

  /// Adds the operator's block, and calls `inside` while its variables can be named.
  size_t add_body(const OperatorDescription& op, const std::function<void(size_t)>& inside = {}) {
    const size_t index = op.sub_block.value_or(0);
    check_.value(index > 0 && index < description_.size() && !is_used_[index], "its ", op.type,
                 " has no block of its own");
    is_used_[index] = true;
    const size_t block = program_->add_block(check_);
    enter(description_[index], block);
    for (const OperatorDescription& inner : description_[index].operators) add(inner);
    if (inside) inside(block);
    levels_.pop_back();
    program_->open_block(levels_.back().block);
    return block;
  }

  void add_scan(const OperatorDescription& op) {
    Operation::Scan scan{.reverse = flag(op, "reverse")};
    const VariableIds first = resolve(op.inputs, "initial_states");
    scan.body = add_body(op, [&](size_t block) {
      scan.slices = resolve(op.inputs, "inputs");
      scan.states = resolve(op.texts, "ex_states");
      VariableIds results = resolve(op.texts, "states");
      check_.value(!scan.slices.empty() && results.size() == first.size() &&
                       scan.states.size() == first.size(),
                   "it has a damaged recurrent operator");
      for (const VariableId id : resolve(op.outputs, "outputs")) results.push_back(id);
      program_->set_results(block, std::move(results));
    });
    program_->append({op.type,
                      scan,
                      {{"X", resolve(op.inputs, "inputs")}, {"Initial", first}},
                      {{"Out", resolve(op.outputs, "outputs")}}});
  }

  void add_named(const OperatorDescription& op) {
    const OperatorDefinition& definition = find_operator(op.type);
    Operation operation{op.type, &definition};
    for (const auto& [slot, names] : op.inputs) {
      check_.value(definition.inputs.contains(slot), "umiak's ", op.type, " does not take ", slot);
      operation.inputs[slot] = resolve(names);
    }
    for (const auto& [slot, names] : op.outputs) {
      if (definition.outputs.contains(slot)) operation.outputs[slot] = resolve(names);
    }
    for (const auto& [name, value] : op.attributes) {
      if (definition.takes_attribute(name)) {
        operation.attributes[name] = value;
      } else {
        check_.value(!changes_result(name, value), "umiak's ", op.type, " does not take ", name);
      }
    }
    if (definition.attributes.contains("is_test")) operation.attributes["is_test"] = Scalar(true);
    program_->append(std::move(operation));
  }

  void add(const OperatorDescription& op) {
    if (op.type == "while") {
      const size_t test = program_->add_block(check_);
      program_->set_results(test, condition(op, "Condition"));
      program_->append({op.type, Operation::Loop{test, add_body(op)}});
    } else if (op.type.starts_with("conditional_block")) {
      check_.value(flag(op, "is_scalar_condition"), "umiak lacks the conditional_block of IfElse");
      const Operation::Branch branch{add_body(op), program_->add_block(check_)};
      program_->append({"conditional_block", branch, {{"X", condition(op, "Cond")}}});
    } else if (op.type == "recurrent") {
      add_scan(op);
    } else if (!is_built_in(op.type)) {
      add_named(op);
    }
  }

  Check check_;
  const ProgramDescription& description_;
  std::shared_ptr<Program> program_ = Program::create();
  std::set<std::string> feeds_;
  std::vector<Level> levels_;
  std::vector<bool> is_used_;
};

}  // namespace

Model import_model(const Check& check, const ProgramDescription& description) {
  require_operators(check, description);
  return Importer(check, description).run();
}

}  // namespace umiak
