#include <set>

#include "umiak/formats/model.h"
#include "umiak/graph/operator_context.h"
#include "umiak/ops/sparse/served_lookup.h"
#include "umiak/schema/schema.h"

namespace umiak {
namespace {

bool is_built_in(const std::string& type) {
  static const Names types = "feed fetch while conditional_block conditional_block_infer recurrent";
  return types.contains(type) || type == kTableLookup || type == kInheritLod;
}

/// The type of the operator that does the work.
std::string unwrapped(const std::string& type) {
  return type.starts_with(kRaggedOperator) ? type.substr(type.find(':') + 1) : type;
}

/// Whether an attribute asks for nothing: it is false or empty.
bool is_off(const Attribute& value) {
  if (const auto* number = std::get_if<Scalar>(&value))
    return number->dtype() == DType::Bool && number->real() == 0;
  if (const auto* text = std::get_if<std::string>(&value)) return text->empty();
  const auto* list = std::get_if<std::vector<Scalar>>(&value);
  return list != nullptr && list->empty();
}

/// Whether it is a note that a tool for quantising leaves on other operators, as `X0_threshold` is.
bool is_note_of_range(std::string_view name) {
  static const Names notes =
      "with_quant_attr out_threshold skip_quant quantization_type activation_bits bit_length "
      "quantize_weight_bits";
  const size_t digit = name.find_last_of("0123456789");
  return notes.contains(name) || (digit != name.npos && name.substr(digit + 1) == "_threshold") ||
         name.ends_with("_quant_scale") || name.ends_with(".min") || name.ends_with(".max");
}

/// Whether the result is the same without an attribute that umiak's operator does not take.
bool can_drop(std::string_view name, const Attribute& value) {
  // Labels, and settings for training, for memory and for Paddle's choice of kernels.
  static const Names notes =
      "op_role op_role_var op_namescope op_device op_callstack struct_name stop_gradient "
      "persistable origin_id name place place_type workspace_size_MB exhaustive_search use_addto "
      "use_onednn inplace grad_inplace im2col_step is_distributed remote_prefetch trainer_id slot "
      "height_sections entry entry_config table_class summarize x_data_format y_data_format "
      "diag_step diag_val startup_seed out_stride "
      // umiak's sorts are all stable.
      "stable "
      // These count only beside a flag or a name that asks for a fused activation.
      "fuse_alpha fuse_beta fuse_brelu_threshold";
  if (notes.contains(name) || name.starts_with("@") || is_note_of_range(name) || is_off(value))
    return true;
  if (const auto* text = std::get_if<std::string>(&value)) {
    return name.ends_with("dnn_data_type") ? *text == "float32"
                                           : name == "data_format" && *text == "AnyLayout";
  }
  // The scales of quantised kernels, and the heads of a fused product.
  const auto is_one = [](const Scalar& number) { return number.real() == 1; };
  const auto* list = std::get_if<std::vector<Scalar>>(&value);
  const auto* number = std::get_if<Scalar>(&value);
  if (name == "output_size" && number != nullptr && number->real() == -1) return true;
  return (name.starts_with("Scale_") || name.starts_with("scale_") || name == "head_number") &&
         (list != nullptr ? std::ranges::all_of(*list, is_one)
                          : number != nullptr && is_one(*number));
}

/// The variables of the operators of one type, in the order of their attribute `col`.
std::vector<std::string> numbered(const Check& check, const ProgramDescription& description,
                                  std::string_view type,
                                  Slots<std::string> OperatorDescription::* side) {
  std::map<int64_t, std::string> by_column;
  for (const OperatorDescription& op : description[0].operators) {
    if (op.type != type) continue;
    const auto column = op.attributes.find("col");
    const auto* number =
        column == op.attributes.end() ? nullptr : std::get_if<Scalar>(&column->second);
    check.value(number != nullptr && (op.*side).size() == 1, "it has a damaged ", type,
                " operator");
    check.value(by_column.emplace(number->integer(), (op.*side).begin()->second[0]).second,
                "it has two ", type, " operators for column ", *number);
  }
  std::vector<std::string> names;
  for (const auto& [column, name] : by_column) names.push_back(name);
  return names;
}

class Importer {
 public:
  Importer(const Check& check, const ProgramDescription& description,
           const tables::ServedTables& tables)
      : check_(check), description_(description), tables_(tables), is_used_(description.size()) {}

  Model run() {
    const BlockDescription& main = description_[0];
    Model model{program_, feeds_of(check_, description_), fetches_of(check_, description_)};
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

  void enter(const BlockDescription& block, size_t index) {
    Level level{index};
    for (const VariableDescription& variable : block.variables)
      level.described[variable.name] = &variable;
    levels_.push_back(std::move(level));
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
    VariableId id{};
    program_->within_block(block, [&] {
      id = program_->declare({.name = name,
                              .spec = given.spec,
                              .source = source,
                              .stop_gradient = source == Source::Feed || given.is_frozen,
                              .stop_gradient_set = stops || given.is_frozen,
                              .kind = kind,
                              .checks_feed = given.checks_feed,
                              .lod_level = given.lod_level});
    });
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

  /// Adds one of the operator's blocks, and calls `inside` while its variables can be named.
  size_t add_body(const OperatorDescription& op, std::optional<size_t> which,
                  const std::function<void(size_t)>& inside = {}) {
    const size_t index = which.value_or(0);
    check_.value(index > 0 && index < description_.size() && !is_used_[index], "its ", op.type,
                 " has no block of its own");
    is_used_[index] = true;
    const size_t block = program_->add_block(check_);
    enter(description_[index], block);
    program_->within_block(block, [&] {
      for (const OperatorDescription& inner : description_[index].operators) add(inner);
      program_->set_results(block, resolve(description_[index].results));
      if (inside) inside(block);
    });
    levels_.pop_back();
    return block;
  }

  void add_scan(const OperatorDescription& op) {
    Operation::Scan scan{.reverse = flag(op, "reverse")};
    const VariableIds first = resolve(op.inputs, "initial_states");
    scan.body = add_body(op, op.sub_block, [&](size_t block) {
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

  /// Paddle's operators take a list of tensors in the slots for a tensor. Here those are others.
  std::string type_for(const OperatorDescription& op) {
    static const Names polymorphic = "assign select_input slice";
    if (!polymorphic.contains(op.type)) return unwrapped(op.type);
    const VariableIds given = resolve(op.inputs, op.type == "slice" ? "Input" : "X");
    return !given.empty() && program_->variable(given[0]).is_list() ? op.type + "_array" : op.type;
  }

  void add_named(const OperatorDescription& op) {
    const OperatorDefinition& definition = find_operator(type_for(op));
    Operation operation{std::string(definition.type), &definition};
    Slots<std::string> inputs = op.inputs;
    if (definition.type == "select_input_array") {
      const std::vector<std::string> lists = inputs.extract("X").mapped();
      check_.value(lists.size() == 2, "its select_input needs two lists");
      inputs.insert({{"IfFalse", {lists[0]}}, {"IfTrue", {lists[1]}}});
    }
    // Saved for testing, this one reads the scales that training left in its output.
    if (op.type == "fake_channel_wise_quantize_abs_max" && flag(op, "is_test") &&
        op.outputs.contains("OutScale")) {
      inputs["InScale"] = op.outputs.at("OutScale");
    }
    for (const auto& [slot, names] : inputs) {
      check_.value(definition.inputs.contains(slot) || definition.attributes.contains(slot),
                   "umiak's ", op.type, " does not take ", slot);
      operation.inputs[slot] = resolve(names);
    }
    for (const auto& [slot, names] : op.outputs) {
      if (definition.outputs.contains(slot)) operation.outputs[slot] = resolve(names);
    }
    for (const auto& [name, value] : op.attributes) {
      if (definition.takes_attribute(name)) {
        operation.attributes[name] = value;
      } else {
        check_.value(can_drop(name, value), "umiak's ", op.type, " does not take ", name);
      }
    }
    if (definition.attributes.contains("is_test")) operation.attributes["is_test"] = Scalar(true);
    program_->append(std::move(operation));
  }

  void add_table_lookup(const OperatorDescription& op) {
    const VariableIds ids = resolve(op.inputs, "X");
    const VariableIds rows = resolve(op.outputs, "Out");
    const auto found = op.attributes.find("table");
    const auto* number =
        found == op.attributes.end() ? nullptr : std::get_if<Scalar>(&found->second);
    check_.value(number != nullptr && ids.size() == 1 && rows.size() == 1, "it has a damaged ",
                 op.type);
    const auto position = static_cast<size_t>(number->integer());
    check_.value(position < tables_.size(), "it reads table ", *number, ", and came with ",
                 tables_.size(), "; a model with tables is loaded from the files of its export");
    const Operation::Call lookup = [table = tables_[position]](TensorList inputs) {
      return Tensors{served_lookup(table, inputs[0])};
    };
    program_->append({"served_lookup", lookup, {{"X", ids}}, {{"Out", rows}}, {}, false});
  }

  void add_inherit_lod(const OperatorDescription& op) {
    const VariableIds given = resolve(op.inputs, "X");
    const VariableIds out = resolve(op.outputs, "Out");
    check_.value(!given.empty() && out.size() == 1, "it has a damaged ", op.type);
    const Operation::Call inherit = [](TensorList inputs) {
      const Tensor x = distinct(inputs[0]);
      const auto source = std::ranges::find_if(inputs, [&](const Tensor& other) {
        return other.lod() && other.rank() > 0 && x.rank() > 0 && other.shape(0) == x.shape(0);
      });
      if (source != inputs.end()) x.set_lod(source->lod());
      return Tensors{x};
    };
    program_->append({"inherit_lod", inherit, {{"X", given}}, {{"Out", out}}});
  }

  /// Before Paddle 3, a block writes to the variables outside it, and there are none.
  Slots<VariableId> results_of(const OperatorDescription& op) {
    if (!op.outputs.contains("Results")) return {};
    return {{"Out", resolve(op.outputs, "Results")}};
  }

  void add(const OperatorDescription& op) {
    if (op.type == "while") {
      const size_t test = program_->add_block(check_);
      program_->set_results(test, condition(op, "Condition"));
      program_->append({op.type,
                        Operation::Loop{test, add_body(op, op.sub_block)},
                        {{"X", resolve(op.inputs, "Initial")}},
                        results_of(op)});
    } else if (op.type.starts_with("conditional_block")) {
      check_.value(flag(op, "is_scalar_condition"), "umiak lacks the conditional_block of IfElse");
      const Operation::Branch branch{add_body(op, op.sub_block), op.else_block
                                                                     ? add_body(op, op.else_block)
                                                                     : program_->add_block(check_)};
      program_->append(
          {"conditional_block", branch, {{"X", condition(op, "Cond")}}, results_of(op)});
    } else if (op.type == "recurrent") {
      add_scan(op);
    } else if (op.type == kTableLookup) {
      add_table_lookup(op);
    } else if (op.type == kInheritLod) {
      add_inherit_lod(op);
    } else if (!is_built_in(op.type)) {
      add_named(op);
    }
  }

  Check check_;
  const ProgramDescription& description_;
  const tables::ServedTables& tables_;
  std::shared_ptr<Program> program_ = Program::create();
  std::set<std::string> feeds_;
  std::vector<Level> levels_;
  std::vector<bool> is_used_;
};

}  // namespace

std::vector<std::string> feeds_of(const Check& check, const ProgramDescription& description) {
  return numbered(check, description, "feed", &OperatorDescription::outputs);
}

std::vector<std::string> fetches_of(const Check& check, const ProgramDescription& description) {
  return numbered(check, description, "fetch", &OperatorDescription::inputs);
}

std::vector<std::string> lacking_operators(const ProgramDescription& description) {
  schema::register_operators();
  std::set<std::string> lacking;
  for (const BlockDescription& block : description) {
    for (const OperatorDescription& op : block.operators) {
      if (!is_built_in(op.type) && !has_operator(unwrapped(op.type))) lacking.insert(op.type);
    }
  }
  return {lacking.begin(), lacking.end()};
}

Model import_model(const Check& check, const ProgramDescription& description,
                   const tables::ServedTables& tables) {
  const std::vector<std::string> lacking = lacking_operators(description);
  std::string list;
  for (const std::string& type : lacking) list.append(list.empty() ? "" : ", ").append(type);
  if (!lacking.empty()) check.fail(ErrorKind::NotImplemented, "umiak lacks its operators ", list);
  try {
    return Importer(check, description, tables).run();
  } catch (const Error& error) {
    // The program's own checks do not know the file.
    if (std::string_view(error.what()).starts_with(check.op)) throw;
    check.fail(error.kind(), error.what());
  }
}

}  // namespace umiak
