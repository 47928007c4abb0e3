// From Paddle 3's ops on values to operators on variables.

#include <set>
#include <sstream>

#include "umiak/formats/model.h"
#include "umiak/formats/pir_program.h"
#include "umiak/formats/releases.h"
#include "umiak/schema/schema.h"

namespace umiak::pir {
namespace {

using schema::Parameter;
using schema::Schema;
using NameList = std::vector<std::string>;

constexpr size_t kBytesOfAField = 32;

struct Match {
  const Schema* schema = nullptr;
  /// The operand to which the first result is written.
  std::optional<size_t> target;
};

/// An op whose name ends in an underscore is the one without it, but writes to its first operand.
Match match(const Op& op) {
  constexpr std::string_view kDialect = "pd_op.";
  if (!op.name.starts_with(kDialect)) return {};
  const std::string_view name = std::string_view(op.name).substr(kDialect.size());
  if (const Schema* found = schema::find(name))
    return {found, found->results.empty() ? std::nullopt : found->results[0].operand};
  if (!name.ends_with('_')) return {};
  return {schema::find(name.substr(0, name.size() - 1)), 0};
}

template <class Kind>
const Kind* find_attribute(const Op& op, std::string_view name) {
  const auto found = op.attributes.find(name);
  return found == op.attributes.end() ? nullptr : std::get_if<Kind>(&found->second);
}

/// The elements of a result that is a small constant.
std::optional<std::vector<Scalar>> elements_of(const Op& op) {
  const auto* list = find_attribute<std::vector<Scalar>>(op, "value");
  if (op.name == "pd_op.full_int_array" && list != nullptr) return *list;
  const auto* number = find_attribute<Scalar>(op, "value");
  const auto* shape = find_attribute<std::vector<Scalar>>(op, "shape");
  if (op.name != "pd_op.full" || number == nullptr || shape == nullptr || shape->size() > 1 ||
      (!shape->empty() && shape->front().real() != 1)) {
    return std::nullopt;
  }
  alignas(16) std::array<std::byte, 16> element{};
  const DType dtype = op.results[0].parts[0].spec.dtype;
  number->store(element.data(), dtype);
  return std::vector{Scalar::load(element.data(), dtype)};
}

class Lowering {
 public:
  explicit Lowering(const Check& check) : check_(check) {}

  ProgramDescription run(const Block& main) {
    survey(main);
    out_.emplace_back().variables = {
        {.name = "feed", .type = VariableType::Feeds, .persistable = true},
        {.name = "fetch", .type = VariableType::Fetches, .persistable = true}};
    for (const Op& op : main.ops) add(op);
    drop_folded_constants();
    return std::move(out_);
  }

 private:
  /// What the whole program does with a value.
  struct Usage {
    size_t reads = 0;
    bool is_written = false;
    bool passes_gradient = false;
    /// Whether it stops gradients although an operand of its op passes them.
    bool is_cut_off = false;
    std::string fetched_as;
  };

  /// The variables that hold a value.
  struct Binding {
    NameList names;
    size_t block = 0;
    /// Whether a write to them can be seen other than through this value.
    bool is_shared = false;
    std::optional<std::vector<Scalar>> constant;
  };

  void survey(const Block& block) {
    for (const Op& op : block.ops) {
      for (const int64_t id : op.operands) ++usages_[id].reads;
      const bool is_reached =
          std::ranges::any_of(op.operands, [&](int64_t id) { return usages_[id].passes_gradient; });
      for (const Value& result : op.results) {
        usages_[result.id].passes_gradient = !result.stop_gradient;
        usages_[result.id].is_cut_off = result.stop_gradient && is_reached;
      }
      const std::optional<size_t> target = match(op).target;
      if (target && *target < op.operands.size()) usages_[op.operands[*target]].is_written = true;
      if (op.name == "pd_op.fetch") usages_[only(op, op.operands)].fetched_as = name_in(op);
      for (const Block& inner : op.blocks) survey(inner);
    }
  }

  void require(const Op& op, bool holds) const {
    check_.value(holds, "it has a damaged ", op.name);
  }

  template <class Item>
  const Item& only(const Op& op, const std::vector<Item>& items) const {
    require(op, items.size() == 1);
    return items[0];
  }

  const std::string& name_in(const Op& op) const {
    const auto* name = find_attribute<std::string>(op, "name");
    require(op, name != nullptr && !name->empty());
    return *name;
  }

  const Binding& read(int64_t id) {
    const auto found = bindings_.find(id);
    check_.value(found != bindings_.end(), "it uses value ", id, " before it has one");
    // Names and constants are copied for each op that reads them. A long name counts as several.
    for (const std::string& name : found->second.names) fields_ += 1 + name.size() / kBytesOfAField;
    if (found->second.constant) fields_ += found->second.constant->size();
    check_.value(fields_ <= kMostFields, "it has more than ", kMostFields, " fields");
    return found->second;
  }

  void bind(const Value& value, Binding binding) {
    if (value.id == kAbsent) return;
    check_.value(bindings_.emplace(value.id, std::move(binding)).second, "it defines value ",
                 value.id, " twice");
  }

  void bind_shared(const Value& value, NameList names) {
    bind(value, {std::move(names), block_, true});
  }

  std::string declare(VariableDescription variable, std::string name) {
    check_.value(kinds_.size() < kMostEntries, "it has more than ", kMostEntries, " variables");
    if (name.empty() || kinds_.contains(name)) name = "%" + std::to_string(kinds_.size());
    check_.value(kinds_.emplace(name, variable.type).second, "it has two variables named '", name,
                 "'");
    variable.name = name;
    out_[block_].variables.push_back(std::move(variable));
    return name;
  }

  bool is_list(const std::string& name) const { return kinds_.at(name) == VariableType::List; }

  /// Gives a value variables of its own.
  NameList define(const Value& value) {
    NameList names;
    for (VariableDescription part : value.parts) {
      part.is_frozen = usages_[value.id].is_cut_off;
      names.push_back(declare(std::move(part), usages_[value.id].fetched_as));
    }
    bind(value, {names, block_});
    return names;
  }

  void append(OperatorDescription op) { out_[block_].operators.push_back(std::move(op)); }

  void copy(const std::string& from, const std::string& to) {
    if (from != to) append({"assign", {{"X", {from}}}, {{"Out", {to}}}});
  }

  /// A parameter or an input. Either is in the file of parameters if it is persistable.
  void add_source(const Op& op) {
    const Value& result = only(op, op.results);
    VariableDescription variable = only(op, result.parts);
    const auto* is_stored = find_attribute<Scalar>(op, "persistable");
    variable.persistable = is_stored != nullptr && is_stored->real() != 0;
    const bool is_parameter = variable.persistable || op.name == "builtin.parameter";
    variable.checks_feed = !is_parameter;
    variable.is_frozen = is_parameter && result.stop_gradient;
    const std::string& name = name_in(op);
    const bool is_known = kinds_.contains(name);
    check_.value(!is_known || (is_parameter && parameters_.contains(name)),
                 "it has two variables named '", name, "'");
    const size_t open = std::exchange(block_, 0);
    if (!is_known) declare(std::move(variable), name);
    if (is_parameter) {
      parameters_.insert(name);
    } else {
      append({"feed", {{"X", {"feed"}}}, {{"Out", {name}}}, {{"col", Scalar(feeds_++)}}});
    }
    bind_shared(result, {name});
    block_ = open;
  }

  void add_fetch(const Op& op) {
    require(op, block_ == 0);
    const std::string held = only(op, read(op.operands[0]).names);
    const bool has_name = held == name_in(op) || is_list(held);
    const std::string name =
        has_name ? held : declare(only(op, only(op, op.results).parts), name_in(op));
    copy(held, name);
    const auto* column = find_attribute<Scalar>(op, "col");
    require(op, column != nullptr);
    append({"fetch", {{"X", {name}}}, {{"Out", {"fetch"}}}, {{"col", *column}}});
  }

  /// The one variable of each operand.
  NameList operands_of(const Op& op) {
    NameList names;
    for (const int64_t id : op.operands) names.push_back(only(op, read(id).names));
    return names;
  }

  /// Lowers an inner block that ends by handing values to `targets`. Lists are copied there, and
  /// tensors are the block's results.
  size_t add_block(const Op& op, const Block& block, const NameList& targets) {
    check_.value(out_.size() < kMostBlocks, "it has more than ", kMostBlocks, " blocks");
    const size_t parent = std::exchange(block_, out_.size());
    out_.push_back({static_cast<int64_t>(parent)});
    NameList yielded;
    for (const Op& inner : block.ops) {
      if (inner.name == "cf.yield" && &inner == &block.ops.back()) {
        yielded = operands_of(inner);
      } else {
        add(inner);
      }
    }
    require(op, yielded.size() == targets.size());
    std::vector<std::pair<std::string, std::string>> copies;
    for (size_t i = 0; i < targets.size(); ++i) {
      require(op, is_list(yielded[i]) == is_list(targets[i]));
      if (!is_list(targets[i])) {
        out_[block_].results.push_back(yielded[i]);
      } else if (yielded[i] != targets[i]) {
        // Two lists may change places.
        copies.emplace_back(declare({.type = VariableType::List}, ""), targets[i]);
        copy(yielded[i], copies.back().first);
      }
    }
    for (const auto& [from, to] : copies) copy(from, to);
    return std::exchange(block_, parent);
  }

  NameList tensors_among(NameList names) const {
    std::erase_if(names, [&](const std::string& name) { return is_list(name); });
    return names;
  }

  void add_branch(const Op& op) {
    require(op, op.blocks.size() == 2 && op.operands.size() == 1);
    OperatorDescription branch{"conditional_block", {{"Cond", operands_of(op)}}};
    NameList results;
    for (const Value& result : op.results) results.push_back(only(op, define(result)));
    branch.outputs["Results"] = tensors_among(results);
    branch.attributes["is_scalar_condition"] = Scalar(true);
    branch.sub_block = add_block(op, op.blocks[0], results);
    branch.else_block = add_block(op, op.blocks[1], results);
    append(std::move(branch));
  }

  /// The condition is carried round like the loop's values, which its body and its results share.
  void add_loop(const Op& op) {
    const Block& body = only(op, op.blocks);
    const NameList initial = operands_of(op);
    require(op,
            initial.size() == op.results.size() + 1 && body.arguments.size() == op.results.size());
    NameList carried{declare({.spec = {{}, DType::Bool}}, "")};
    for (size_t i = 0; i < op.results.size(); ++i) {
      carried.push_back(only(op, define(op.results[i])));
      bind_shared(body.arguments[i], {carried.back()});
      require(op, is_list(carried.back()) == is_list(initial[i + 1]));
      if (is_list(carried.back())) copy(initial[i + 1], carried.back());
    }
    OperatorDescription loop{"while",
                             {{"Condition", {carried[0]}}, {"Initial", tensors_among(initial)}},
                             {{"Results", tensors_among(carried)}}};
    loop.sub_block = add_block(op, body, carried);
    append(std::move(loop));
  }

  /// Its block is its forward. Its backward stayed behind in the process that exported it.
  void add_py_layer(const Op& op) {
    const std::vector<Op>& inner = only(op, op.blocks).ops;
    require(op, !inner.empty() && inner.back().name == "cf.yield" &&
                    inner.back().operands.size() == op.results.size());
    for (size_t i = 0; i + 1 < inner.size(); ++i) add(inner[i]);
    const NameList results = operands_of(inner.back());
    for (size_t i = 0; i < results.size(); ++i) {
      OperatorDescription out{"pylayer", {{"X", {results[i]}}}, {{"Out", define(op.results[i])}}};
      if (!op.operands.empty()) out.inputs["Input"] = operands_of(op);
      append(std::move(out));
    }
  }

  /// It keeps its name, so that the importer can list it.
  void add_unknown(const Op& op) {
    OperatorDescription kept{op.name.find('.') == std::string::npos ? "." + op.name : op.name};
    for (const Value& result : op.results) define(result);
    append(std::move(kept));
  }

  void add_ragged(const Op& op) {
    OperatorDescription out{.attributes = op.attributes};
    const auto take_text = [&](const char* name) {
      const auto* text = find_attribute<std::string>(op, name);
      require(op, text != nullptr);
      out.attributes.erase(name);
      return *text;
    };
    const auto fill = [&](Slots<std::string>& slots, const char* listed, const NameList& names) {
      std::istringstream words(take_text(listed));
      for (const std::string& name : names) {
        std::string slot;
        require(op, static_cast<bool>(words >> slot));
        slots[slot].push_back(name);
      }
    };
    out.type = std::string(kRaggedOperator) + ':' + take_text("@type");
    fill(out.inputs, "@inputs", operands_of(op));
    NameList results;
    for (const Value& result : op.results) results.push_back(only(op, define(result)));
    fill(out.outputs, "@outputs", results);
    append(std::move(out));
  }

  /// A number or a list of them is an attribute if it is constant.
  static void take_operand(const Parameter& parameter, const Binding& given,
                           OperatorDescription& out) {
    const bool is_number = parameter.type == schema::Type::Scalar;
    if (parameter.is_tensor()) {
      if (!given.names.empty()) out.inputs[parameter.target] = given.names;
    } else if (!given.constant || (is_number && given.constant->size() != 1)) {
      const std::string_view slot = is_number ? parameter.slots.whole : "";
      out.inputs[slot.empty() ? parameter.target : std::string(slot)] = given.names;
    } else {
      out.attributes[parameter.target] =
          is_number ? Attribute(given.constant->front()) : *given.constant;
    }
  }

  /// Those that the schema lacks pass as they are, for the importer to judge.
  static NamedAttributes attributes_of(const Op& op, const Schema& how) {
    NamedAttributes attributes = how.row->adapter.fixed;
    for (const auto& [name, value] : op.attributes) {
      const auto known = std::ranges::find(how.parameters, name, &Parameter::name);
      const bool is_renamed = known != how.parameters.end() && !known->is_tensor();
      if (!is_renamed || !known->target.empty())
        attributes[is_renamed ? known->target : name] = value;
    }
    if (const std::string_view name = how.row->adapter.result_dtype; !name.empty())
      attributes[std::string(name)] = Scalar(code_of(op.results[0].parts[0].spec.dtype));
    return attributes;
  }

  /// Whether a write to a value must reach its variable, and cannot simply make a new one.
  bool is_observed(int64_t id) {
    const Binding& binding = read(id);
    return binding.is_shared || binding.block != block_ || usages_[id].reads > 1 ||
           std::ranges::any_of(binding.names, [&](const auto& name) { return is_list(name); });
  }

  void add_translated(const Op& op, const Schema& how, std::optional<size_t> target) {
    const std::vector<const Parameter*> operands = how.operands();
    require(op,
            op.operands.size() <= operands.size() && op.results.size() <= how.results.size() + 1 &&
                (how.results.empty() || (!op.results.empty() && !op.results[0].parts.empty())) &&
                (!target || (*target < op.operands.size() && !op.results.empty())));
    OperatorDescription out{std::string(how.definition->type), {}, {}, attributes_of(op, how)};
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (op.operands[i] != kAbsent && !operands[i]->target.empty())
        take_operand(*operands[i], read(op.operands[i]), out);
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      const Value& result = op.results[i];
      // At first, some ops had one more result, from which their gradient read a shape.
      const std::string slot = i < how.results.size() ? how.results[i].target : "";
      const bool is_spare = slot.empty() || (i > 0 && how.results[i].operand);
      if (is_spare && usages_[result.id].reads == 0) continue;
      NameList names;
      if (i == 0 && target && is_observed(op.operands[*target])) {
        names = read(op.operands[*target]).names;
        bind_shared(result, names);
      } else {
        names = define(result);
      }
      if (!slot.empty()) out.outputs[slot] = std::move(names);
    }
    if (!op.results.empty() && op.results[0].id != kAbsent && !usages_[op.results[0].id].is_written)
      bindings_.at(op.results[0].id).constant = elements_of(op);
    append(std::move(out));
  }

  void add(const Op& op) {
    if (op.name == "builtin.parameter" || op.name == "pd_op.data" || op.name == "pd_op.feed")
      return add_source(op);
    if (op.name == "pd_op.fetch") return add_fetch(op);
    if (op.name == "pd_op.if") return add_branch(op);
    if (op.name == "pd_op.while") return add_loop(op);
    if (op.name == "pd_op.pylayer") return add_py_layer(op);
    for (const std::string_view own : {kTableLookup, kInheritLod}) {
      if (op.name != "custom_op." + std::string(own)) continue;
      return append({std::string(own),
                     {{"X", operands_of(op)}},
                     {{"Out", define(only(op, op.results))}},
                     op.attributes});
    }
    if (op.name == "custom_op." + std::string(kRaggedOperator)) return add_ragged(op);
    if (op.name == "builtin.combine") return bind_shared(only(op, op.results), operands_of(op));
    if (op.name == "builtin.split" || op.name == "builtin.slice") {
      const NameList& parts = read(only(op, op.operands)).names;
      const auto* index = find_attribute<Scalar>(op, "index");
      size_t at = index == nullptr ? 0 : static_cast<size_t>(index->integer());
      for (const Value& result : op.results) {
        require(op, at < parts.size());
        bind_shared(result, {parts[at++]});
      }
      return;
    }
    // It only gives a value a name.
    if (op.name == "builtin.shadow_output") return;
    const auto [known, target] = match(op);
    known == nullptr ? add_unknown(op) : add_translated(op, *known, target);
  }

  void drop_folded_constants() {
    std::set<std::string> wanted = parameters_;
    for (const BlockDescription& block : out_) {
      wanted.insert(block.results.begin(), block.results.end());
      for (const OperatorDescription& op : block.operators) {
        for (const auto& [slot, names] : op.inputs) wanted.insert(names.begin(), names.end());
      }
    }
    for (BlockDescription& block : out_) {
      std::erase_if(block.operators, [&](const OperatorDescription& op) {
        return (op.type == "fill_constant" || op.type == "assign_value") &&
               std::ranges::none_of(op.outputs.at("Out"),
                                    [&](const std::string& name) { return wanted.contains(name); });
      });
    }
  }

  Check check_;
  ProgramDescription out_;
  size_t block_ = 0;
  int64_t feeds_ = 0;
  size_t fields_ = 0;
  std::map<int64_t, Usage> usages_;
  std::map<int64_t, Binding> bindings_;
  std::map<std::string, VariableType> kinds_{{"feed", VariableType::Feeds},
                                             {"fetch", VariableType::Fetches}};
  std::set<std::string> parameters_;
};

}  // namespace
}  // namespace umiak::pir

namespace umiak {

ProgramDescription parse_pir(const Check& check, std::string_view json) {
  const auto [release, main] = pir::parse(check, json);
  ProgramDescription program = pir::Lowering(check).run(main);
  follow_release(program, release);
  return program;
}

}  // namespace umiak
