#include "umiak/formats/pir_writer/writer.h"

#include <set>

#include "umiak/formats/pir_writer/by_schema.h"
#include "umiak/formats/pir_writer/padding.h"
#include "umiak/formats/pir_writer/ragged.h"
#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/formats/pir_writer/tensor_arrays.h"
#include "umiak/graph/dataflow.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace pir_writer {
namespace {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

bool is_same_view(const Array& a, const Array& b) {
  return a.storage() == b.storage() && a.data() == b.data() && a.dtype() == b.dtype() &&
         a.shape() == b.shape() && a.strides() == b.strides();
}

Tensor copy_of(const Tensor& x) { return emit("assign", {x}, {}, x.spec()); }

Specs specs_of(TensorList tensors) {
  Specs specs;
  for (const Tensor& tensor : tensors) specs.push_back(tensor.spec());
  return specs;
}

/// Calls a program's ops again with the builder as the recorder, so that shapes are inferred anew.
class Writer {
 public:
  Writer(const Check& check, const Program& program, const Scope& scope, const NamedTensors& names)
      : check_(check),
        program_(program),
        scope_(scope),
        names_(names),
        values_(program.variables().size()) {}

  PirFiles run(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
               const std::map<std::string, std::string>& updates) {
    const ModeGuard writing({true, &builder_});
    for (const std::string& name : feeds) {
      const VariableId id = find(name);
      check_.value(fed_.insert(id).second, "the input '", name, "' is listed twice");
      values_[id] =
          builder_.feed(name, program_.variable(id).spec, program_.variable(id).stop_gradient);
      if (program_.variable(id).lod_level > 0) ragged_.add_source(values_[id]);
    }
    for (VariableId id = 0; id < values_.size(); ++id) {
      const Variable& variable = program_.variable(id);
      if (variable.is_list() && variable.block == 0) values_[id] = create_array(variable.spec);
      // A feed that was declared again takes the same value.
      if (variable.source == Variable::Source::Feed && !values_[id].defined()) {
        values_[id] = values_[program_.find(variable.name).value_or(id)];
      }
    }
    std::vector<State> states;
    for (const auto& [name, next] : updates) states.push_back(open_state(find(name), find(next)));
    for (const VariableId id : state_of(program_)) {
      const std::shared_ptr<Cell> cell = scope_.find(program_.variable(id).name);
      if (cell && cell->is_initialized() && !fed_.contains(id))
        states.push_back(open_state(id, id));
    }
    write_block(0);
    for (const State& state : states) write_back(state);
    for (int32_t column = 0; const std::string& name : fetches) {
      // Paddle names a result's variable after its fetch, so each needs one of its own.
      // Its predictor would merge the copies of equal results, if nothing told them apart.
      const std::string label = "fetch_name_" + std::to_string(column);
      const Tensor value = get(find(name));
      const Tensor result = emit("assign", {value}, {{"name", label}}, value.spec());
      emit("fetch", {result}, {{"name", label}, {"col", column}}, result.spec());
      ++column;
    }
    PirFiles files;
    files.program = builder_.finish(check_, files.parameters, files.tables);
    return files;
  }

 private:
  /// A parameter that each run leaves changed.
  struct State {
    std::string name;
    Tensor parameter;
    VariableId next;
  };

  /// All else reads a copy, so that the write cannot show through a view. The parameter is
  /// first assigned to itself, as Paddle's predictor folds whatever depends on parameters alone.
  State open_state(VariableId id, VariableId next) {
    const Tensor parameter = get(id);
    const Spec& spec = parameter.spec();
    const Tensor copy = copy_of(emit("assign_out_", {parameter, parameter}, {}, spec));
    values_[id] = copy;
    for (auto& [key, stored] : stored_) {
      if (stored.symbol() == parameter.symbol()) stored = copy;
    }
    const Variable& variable = program_.variable(id);
    std::string name = variable.name;
    if (variable.source != Variable::Source::Constant) return {name, parameter, next};
    const Array& memory = variable.constant.array();
    for (const auto& [label, tensor] : names_) {
      if (tensor.is_dense() && is_same_view(tensor.array(), memory)) name = label;
    }
    for (const Variable& other : program_.variables()) {
      if (other.source == Variable::Source::Constant &&
          other.constant.array().storage() == memory.storage() &&
          !is_same_view(other.constant.array(), memory)) {
        check_.fail(ErrorKind::NotImplemented, "each call changes ", name,
                    ", and the model also reads a view of it that was made earlier");
      }
    }
    return {name, parameter, next};
  }

  void write_back(const State& state) {
    const Spec& spec = state.parameter.spec();
    Tensor next = get(state.next);
    if (next.shape() != spec.shape || next.dtype() != spec.dtype) {
      builder_.set_subject("the next value of " + state.name);
      next = builder_.refuse(
          "it must keep its shape and dtype from call to call; pass it in and return it", {},
          {&spec, 1})[0];
    }
    emit("assign_out_", {next, state.parameter}, {}, spec);
  }

  VariableId find(const std::string& name) const {
    const std::optional<VariableId> id = program_.find(name);
    check_.value(id && program_.variable(*id).block == 0,
                 "the program's main block has no variable '", name, "'");
    return *id;
  }

  Tensor get(VariableId id) {
    if (values_[id].defined()) return values_[id];
    const Variable& variable = program_.variable(id);
    if (variable.source == Variable::Source::Constant) return constant_of(variable);
    const bool is_persistable = variable.source == Variable::Source::Scope;
    const std::shared_ptr<Cell> cell = is_persistable ? scope_.find(variable.name) : nullptr;
    if (cell && cell->is_initialized() && cell->kind() == Cell::Kind::Dense) {
      return values_[id] = builder_.store(variable.name, cell->read(check_, variable.name),
                                          variable.stop_gradient);
    }
    builder_.set_subject("variable '" + variable.name + "'");
    const char* reason = is_persistable
                             ? "it has no dense value in the scope; has the startup program run?"
                         : variable.source == Variable::Source::Feed ? "it is not among the inputs"
                                                                     : "only training computes it";
    const Tensor refusal = builder_.refuse(reason, {}, {&variable.spec, 1})[0];
    if (variable.lod_level > 0) ragged_.add_source(refusal);
    return refusal;
  }

  Tensors get(const VariableIds& ids) {
    Tensors tensors;
    for (const VariableId id : ids) tensors.push_back(get(id));
    return tensors;
  }

  Tensor constant_of(const Variable& variable) {
    const Tensor& value = variable.constant;
    const auto is_it = [&](const auto& entry) {
      return entry.second.is_dense() && is_same_view(entry.second.array(), value.array());
    };
    const auto named = std::ranges::find_if(names_, is_it);
    if (named == names_.end() && value.size() == 1 && variable.stop_gradient &&
        !is_complex(value.dtype())) {
      return constant(value.spec(), value.item());
    }
    const bool is_named = named != names_.end();
    Tensor& stored = stored_[is_named ? static_cast<const void*>(&*named) : &variable];
    if (!stored.defined()) {
      stored = is_named ? builder_.store(named->first, value, named->second.stop_gradient())
                        : builder_.store("constant", value, variable.stop_gradient);
    }
    return variable.stop_gradient ? stored.detach() : stored;
  }

  /// A loop's body may be written again, and must not meet the values of an earlier draft.
  void forget_values(size_t block) {
    for (const auto& operation : program_.blocks()[block].operations) {
      for (const VariableId id : results_of(*operation)) {
        if (program_.variable(id).block == block) values_[id] = {};
      }
    }
  }

  /// What a variable holds if the block that writes it does not run. In Paddle 2 that may be
  /// nothing, which is then never read.
  Tensor before_block(VariableId id) {
    const Variable& variable = program_.variable(id);
    if (values_[id].defined() || variable.source != Variable::Source::Computed) return get(id);
    Spec spec = variable.spec;
    for (int64_t& size : spec.shape) size = size == kUnknown ? 1 : size;
    return constant(spec, 0);
  }

  /// Returns the block's results.
  Tensors write_block(size_t block) {
    if (block != 0) forget_values(block);
    for (const auto& operation : program_.blocks()[block].operations) {
      const VariableIds ids = results_of(*operation);
      if (operation->type == "assert") write_assert(*operation);
      if (ids.empty() && operation->blocks().empty()) continue;
      const Tensors results = write(*operation, ids);
      for (size_t i = 0; i < ids.size(); ++i) {
        // What computed a variable that is now fed has no say, but a write to it has.
        if (fed_.contains(ids[i]) &&
            std::ranges::count(reads_of(program_, *operation), ids[i]) == 0) {
          if (ragged_.may_be_ragged(results[i])) ragged_.add_source(values_[ids[i]]);
          continue;
        }
        const Variable& variable = program_.variable(ids[i]);
        const bool stops = variable.stop_gradient_set && variable.stop_gradient;
        values_[ids[i]] = stops ? results[i].detach() : results[i];
      }
    }
    return get(program_.blocks()[block].results);
  }

  /// Its outputs, and then any other variables that its blocks write and that lie outside them.
  VariableIds results_of(const Operation& operation) const {
    VariableIds ids;
    for (const auto& [slot, bound] : operation.outputs)
      ids.insert(ids.end(), bound.begin(), bound.end());
    if (operation.blocks().empty()) return ids;
    const size_t first_inner = std::ranges::min(operation.blocks());
    for (const VariableId id : writes_of(program_, operation)) {
      const Variable& variable = program_.variable(id);
      if (variable.block < first_inner && !variable.is_list() && std::ranges::count(ids, id) == 0)
        ids.push_back(id);
    }
    return ids;
  }

  Tensors write(const Operation& operation, const VariableIds& ids) {
    const ModeGuard mode({grad_enabled() && operation.differentiable, &builder_});
    if (std::holds_alternative<Operation::Branch>(operation.action))
      return write_branch(operation, ids);
    if (std::holds_alternative<Operation::Loop>(operation.action))
      return write_loop(operation, ids);
    const auto value_of = [this](VariableId id) { return get(id); };
    if (const auto result = lower_array_operator(program_, operation, value_of)) return {*result};
    // A refusal that stood for an array could be left behind in a block.
    if (std::ranges::any_of(ids, [&](VariableId id) { return program_.variable(id).is_list(); })) {
      check_.fail(ErrorKind::NotImplemented, "cannot write ", operation.type, " of a list");
    }

    Tensors inputs;
    for (const auto& [slot, bound] : operation.inputs) {
      for (const VariableId id : bound) inputs.push_back(get(id));
    }
    Specs specs;
    for (const VariableId id : ids) specs.push_back(program_.variable(id).spec);
    builder_.set_subject(operation.type +
                         (operation.origin.empty() ? "" : " built at " + operation.origin));
    try {
      const auto* call = std::get_if<Operation::Call>(&operation.action);
      if (operation.type == "select_input") return write_choice(inputs);
      const bool is_named = std::holds_alternative<Operation::Named>(operation.action);
      require(is_named || (call != nullptr && !operation.attributes.contains("calls_python")),
              "umiak has no PIR form for it");
      const Tensors results = is_named ? write_named(operation, inputs) : (*call)(inputs);
      ragged_.pass(inputs, results);
      return results;
    } catch (const Error& error) {
      return builder_.refuse(error.what(), inputs, specs);
    }
  }

  void write_assert(const Operation& operation) {
    const auto message = operation.attributes.find("message");
    emit_assert(
        get(operation.inputs.begin()->second[0]),
        message == operation.attributes.end() ? "" : std::get<std::string>(message->second));
  }

  Tensors write_named(const Operation& operation, TensorList all) {
    // Only fluid's operators declare the LoD of their results.
    bool is_ragged =
        std::ranges::any_of(all, [&](const Tensor& x) { return ragged_.may_be_ragged(x); });
    const auto checked = [&](VariableId id) -> const Variable& {
      const Variable& variable = program_.variable(id);
      require(variable.kind == Cell::Kind::Dense, "PIR has no SelectedRows or fluid's lists");
      is_ragged = is_ragged || variable.lod_level > 0;
      return variable;
    };
    Slots<Tensor> inputs;
    for (size_t next = 0; const auto& [slot, ids] : operation.inputs) {
      for (const VariableId id : ids) inputs[slot].push_back((checked(id), all[next++]));
    }
    Slots<Spec> outputs;
    for (const auto& [slot, ids] : operation.outputs) {
      for (const VariableId id : ids) outputs[slot].push_back(checked(id).spec);
    }
    return is_ragged ? ragged_.write(operation, inputs, outputs)
                     : write_operator(operation, inputs, outputs);
  }

  /// A block's results, and then the new values of the outer variables `written`, which keep their
  /// old ones out here.
  Tensors write_inner(size_t block, const VariableIds& written) {
    const Tensors before = get(written);
    Tensors results = write_block(block);
    for (size_t i = 0; i < written.size(); ++i)
      results.push_back(std::exchange(values_[written[i]], before[i]));
    return results;
  }

  static VariableIds beyond_outputs(const Operation& operation, const VariableIds& ids) {
    const size_t count = operation.outputs.contains("Out") ? operation.outputs.at("Out").size() : 0;
    return {ids.begin() + static_cast<ptrdiff_t>(count), ids.end()};
  }

  /// Paddle 2's branch is two blocks, and a mask that picks the second result or else the first.
  Tensors write_choice(TensorList mask_and_results) {
    require(mask_and_results.size() == 3, "it picks among more than two");
    const Tensor condition = cast(mask_and_results[0], DType::Bool);
    std::vector<Region> regions;
    for (const Tensor& result : {mask_and_results[2], mask_and_results[1]})
      regions.push_back(
          builder_.region({}, [&](const Tensors& /*arguments*/) { return Tensors{result}; }));
    const Spec spec = either(mask_and_results[1].spec(), mask_and_results[2].spec());
    return builder_.append_control_flow("if", {condition}, {spec}, std::move(regions));
  }

  Tensors write_branch(const Operation& operation, const VariableIds& ids) {
    const Tensor condition = get(operation.inputs.at("X")[0]);
    const VariableIds written = beyond_outputs(operation, ids);
    for (const VariableId id : written) values_[id] = before_block(id);
    Specs declared;
    for (const VariableId id : ids) declared.push_back(program_.variable(id).spec);
    std::vector<Region> regions;
    std::vector<Specs> specs;
    for (const size_t block : operation.blocks()) {
      regions.push_back(builder_.region({}, [&](const Tensors& /*arguments*/) {
        const Tensors results = write_inner(block, written);
        specs.push_back(specs_of(results));
        return padded(results, declared);
      }));
    }
    Specs actual;
    for (size_t i = 0; i < ids.size(); ++i) actual.push_back(either(specs[0][i], specs[1][i]));
    const Specs types = padded_specs(declared, actual);
    return unpadded(builder_.append_control_flow("if", {condition}, {types.begin(), types.end()},
                                                 std::move(regions)),
                    declared, actual);
  }

  /// PIR tests before the loop and at the end of its body. A size that the body changes is unknown
  /// in the body too, so that is written until its sizes settle.
  Tensors write_loop(const Operation& operation, const VariableIds& ids) {
    const auto& loop = std::get<Operation::Loop>(operation.action);
    const VariableIds written = beyond_outputs(operation, ids);
    Tensors start = operation.inputs.contains("X") ? get(operation.inputs.at("X")) : Tensors();
    for (const VariableId id : written) start.push_back(before_block(id));
    const auto enter = [&](const Tensors& state) {
      for (size_t i = 0; i < ids.size(); ++i) values_[ids[i]] = state[i];
    };
    const auto after_test = [&](const Tensors& state) {
      enter(state);
      const Tensor condition = write_block(loop.test)[0];
      return std::pair(condition, get(ids));
    };
    Specs specs = specs_of(start);
    const auto handed_on = [&](const std::pair<Tensor, Tensors>& tested) {
      Tensors values = padded(tested.second, specs);
      values.insert(values.begin(), tested.first);
      return values;
    };
    const auto first = after_test(start);
    Region body;
    for (bool is_settled = false; !is_settled;) {
      is_settled = true;
      body = builder_.region(padded_specs(specs, specs), [&](const Tensors& state) {
        enter(unpadded(state, specs, specs));
        const Tensors next = write_inner(loop.body, written);
        for (size_t i = 0; i < specs.size(); ++i) {
          const Spec wider = either(specs[i], next[i].spec());
          is_settled = std::exchange(specs[i], wider).shape == wider.shape && is_settled;
        }
        return handed_on(after_test(next));
      });
    }
    // Paddle's loop takes its operands' memory for its own.
    Inputs operands;
    for (const Tensor& operand : handed_on(first)) operands.emplace_back(copy_of(operand));
    const Specs types = padded_specs(specs, specs);
    return unpadded(
        builder_.append_control_flow("while", operands, {types.begin(), types.end()}, {body}),
        specs, specs);
  }

  Check check_;
  const Program& program_;
  const Scope& scope_;
  const NamedTensors& names_;
  Builder builder_;
  RaggedWriter ragged_;
  Tensors values_;
  std::set<VariableId> fed_;
  /// The parameter for each constant: by its entry in `names_`, or else by its variable.
  std::map<const void*, Tensor> stored_;
};

}  // namespace
}  // namespace pir_writer

PirFiles write_pir(const Check& check, const Model& model, const Scope& scope,
                   const std::vector<std::pair<std::string, Tensor>>& names,
                   const std::map<std::string, std::string>& updates) {
  return pir_writer::Writer(check, *model.program, scope, names)
      .run(model.feeds, model.fetches, updates);
}

}  // namespace umiak
