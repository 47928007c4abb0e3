#include <ranges>
#include <set>

#include "umiak/formats/model.h"
#include "umiak/graph/dataflow.h"

namespace umiak {
namespace {

using Operations = std::vector<std::shared_ptr<const Operation>>;
using NameList = std::vector<std::string>;

class Exporter {
 public:
  Exporter(const Check& check, const Program& program) : check_(check), program_(program) {}

  ProgramDescription run(const NameList& feeds, const NameList& fetches) {
    for (const std::string& name : feeds) fed_.insert(find(name));
    out_[0].variables = {{.name = "feed", .type = VariableType::Feeds, .persistable = true},
                         {.name = "fetch", .type = VariableType::Fetches, .persistable = true}};
    for (size_t i = 0; i < feeds.size(); ++i) {
      add(0, {"feed", {{"X", {"feed"}}}, {{"Out", names({find(feeds[i])})}}, {{"col", Scalar(i)}}});
    }
    for (const auto& operation : needed_for(fetches)) add(0, *operation);
    for (size_t i = 0; i < fetches.size(); ++i) {
      add(0, {"fetch",
              {{"X", names({find(fetches[i])})}},
              {{"Out", {"fetch"}}},
              {{"col", Scalar(i)}}});
    }
    return std::move(out_);
  }

 private:
  VariableId find(const std::string& name) const {
    const std::optional<VariableId> id = program_.find(name);
    if (!id || program_.variable(*id).block != 0) {
      check_.fail(ErrorKind::Value, "the program's main block has no variable '", name, "'");
    }
    return *id;
  }

  Operations needed_for(const NameList& fetches) const {
    std::set<VariableId> needed;
    for (const std::string& name : fetches) needed.insert(find(name));
    const auto is_wanted = [&](VariableId id) { return needed.contains(id) && !fed_.contains(id); };
    Operations kept;
    for (const auto& operation : std::views::reverse(program_.blocks()[0].operations)) {
      if (std::ranges::none_of(writes_of(program_, *operation), is_wanted)) continue;
      for (const VariableId id : reads_of(program_, *operation)) needed.insert(id);
      kept.push_back(operation);
    }
    for (const VariableId id : needed) {
      const Variable& variable = program_.variable(id);
      check_.value(variable.source != Variable::Source::Feed || fed_.contains(id),
                   "the targets need the input '", variable.name,
                   "', which is not among the feeds");
    }
    return {kept.rbegin(), kept.rend()};
  }

  VariableDescription describe(VariableId id) const {
    const Variable& variable = program_.variable(id);
    check_.value(variable.source != Variable::Source::Constant,
                 "the program holds an eager tensor, which only a parameter or assign can store");
    const VariableType type = rank_tables_.contains(id)             ? VariableType::RankTable
                              : variable.is_list()                  ? VariableType::List
                              : variable.kind == Cell::Kind::Sparse ? VariableType::Rows
                                                                    : VariableType::Dense;
    return {variable.name,
            type,
            variable.spec,
            variable.lod_level,
            variable.source == Variable::Source::Scope && !fed_.contains(id),
            variable.source == Variable::Source::Feed && variable.checks_feed};
  }

  /// Declares the variables too.
  NameList names(const VariableIds& ids) {
    NameList list;
    for (const VariableId id : ids) {
      const Variable& variable = program_.variable(id);
      if (declared_.insert(id).second)
        out_[blocks_.at(variable.block)].variables.push_back(describe(id));
      list.push_back(variable.name);
    }
    return list;
  }

  /// Those of the variables that lie outside a block and the blocks in it, once each.
  NameList outside(size_t block, const VariableIds& ids) {
    std::set<VariableId> outer;
    for (const VariableId id : ids) {
      if (program_.variable(id).block < block && blocks_.contains(program_.variable(id).block))
        outer.insert(id);
    }
    return names({outer.begin(), outer.end()});
  }

  NameList step_scopes(size_t parent) {
    const std::string name = "@STEP_SCOPES@" + std::to_string(out_[parent].variables.size()) + "@" +
                             std::to_string(parent);
    out_[parent].variables.push_back({name, VariableType::StepScopes});
    return {name};
  }

  void add(size_t block, OperatorDescription op) { out_[block].operators.push_back(std::move(op)); }

  /// Copies a variable to a new one of a block.
  void copy(size_t block, VariableId from, const std::string& name) {
    VariableDescription twin = describe(from);
    twin.name = name;
    twin.persistable = false;
    out_[block].variables.push_back(twin);
    add(block, {"assign", {{"X", names({from})}}, {{"Out", {name}}}});
  }

  size_t add_body(size_t parent, size_t block) {
    const size_t index = blocks_[block] = out_.size();
    out_.push_back({static_cast<int64_t>(parent)});
    for (const auto& operation : program_.blocks()[block].operations) add(index, *operation);
    return index;
  }

  /// Paddle's `recurrent` gives a sequence and its slice one name, and so too an output and its
  /// step.
  void add_scan(size_t block, const Operation& operation, const Operation::Scan& scan) {
    const size_t body = add_body(block, scan.body);
    const VariableIds& results = program_.blocks()[scan.body].results;
    const NameList slices = names(scan.slices);
    const NameList outputs = names(operation.outputs.at("Out"));
    const NameList before = names(scan.states);
    NameList after;
    for (size_t i = 0; i < slices.size(); ++i) {
      copy(block, operation.inputs.at("X")[i], slices[i]);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const bool is_state = i < before.size();
      const std::string name = is_state ? before[i] + "@NEXT" : outputs[i - before.size()];
      copy(body, results[i], name);
      if (is_state) after.push_back(name);
    }
    add(block, {"recurrent",
                {{"inputs", slices},
                 {"initial_states", names(operation.inputs.at("Initial"))},
                 {"parameters", outside(scan.body, reads_of(program_, operation))}},
                {{"outputs", outputs}, {"step_scopes", step_scopes(block)}},
                {{"has_states", Scalar(!before.empty())}, {"reverse", Scalar(scan.reverse)}},
                {{"ex_states", before}, {"states", after}},
                body});
  }

  void add(size_t block, const Operation& operation) {
    const auto* loop = std::get_if<Operation::Loop>(&operation.action);
    const auto* branch = std::get_if<Operation::Branch>(&operation.action);
    const auto reads = [&](size_t body) { return outside(body, reads_of(program_, operation)); };
    const auto writes = [&](size_t body) { return outside(body, writes_of(program_, operation)); };
    if (std::holds_alternative<Operation::Named>(operation.action)) {
      if (operation.type == "lod_rank_table") rank_tables_.insert(operation.outputs.at("Out")[0]);
      OperatorDescription op{operation.type, {}, {}, operation.attributes};
      for (const auto& [slot, ids] : operation.inputs) op.inputs[slot] = names(ids);
      for (const auto& [slot, ids] : operation.outputs) op.outputs[slot] = names(ids);
      add(block, std::move(op));
    } else if (const auto* scan = std::get_if<Operation::Scan>(&operation.action)) {
      add_scan(block, operation, *scan);
    } else if (loop != nullptr && operation.outputs.empty()) {
      const size_t body = add_body(block, loop->body);
      add(block,
          {"while",
           {{"X", reads(loop->body)}, {"Condition", names(program_.blocks()[loop->test].results)}},
           {{"Out", writes(loop->body)}, {"StepScopes", step_scopes(block)}},
           {},
           {},
           body});
    } else if (branch != nullptr && operation.outputs.empty()) {
      const size_t body = add_body(block, branch->if_true);
      add(block, {"conditional_block",
                  {{"Input", reads(branch->if_true)}, {"Cond", names(operation.inputs.at("X"))}},
                  {{"Out", writes(branch->if_true)}, {"Scope", step_scopes(block)}},
                  {{"is_scalar_condition", Scalar(true)}},
                  {},
                  body});
    } else {
      check_.fail(ErrorKind::NotImplemented,
                  "can write only what fluid's layers build, and not the ", operation.type,
                  operation.origin.empty() ? "" : " built at ", operation.origin);
    }
  }

  Check check_;
  const Program& program_;
  ProgramDescription out_{1};
  /// The description's block for each of the program's that has been reached.
  std::map<size_t, size_t> blocks_{{0, 0}};
  std::set<VariableId> fed_;
  std::set<VariableId> declared_;
  std::set<VariableId> rank_tables_;
};

}  // namespace

ProgramDescription export_model(const Check& check, const Model& model) {
  return Exporter(check, *model.program).run(model.feeds, model.fetches);
}

}  // namespace umiak
