#include "umiak/graph/operator.h"

#include <algorithm>

#include "umiak/dispatch/mode.h"
#include "umiak/graph/operator_context.h"
#include "umiak/kernels/backend.h"

namespace umiak {
namespace {

std::map<std::string_view, OperatorDefinition>& registry() {
  static std::map<std::string_view, OperatorDefinition> definitions;
  return definitions;
}

void check_outputs(const Check& check, const Slots<BoundVariable>& outputs) {
  std::vector<std::string_view> seen;
  for (const auto& [slot, variables] : outputs) {
    for (const auto& [name, cell] : variables) {
      check.value(cell != nullptr, "variable '", name, "' does not exist");
      check.value(std::ranges::find(seen, name) == seen.end(), "variable '", name,
                  "' is given for two outputs");
      seen.emplace_back(name);
    }
  }
}

/// The attributes, with the elements of each input that has an attribute's name in place of that.
/// Nothing if there is no such input.
std::optional<NamedAttributes> with_computed(const OperatorDefinition& definition,
                                             const Slots<BoundVariable>& inputs,
                                             const NamedAttributes& attributes) {
  const Check check{definition.type};
  std::optional<NamedAttributes> all;
  for (const auto& [slot, variables] : inputs) {
    if (definition.inputs.contains(slot)) continue;
    std::vector<Scalar> numbers;
    for (const auto& [name, cell] : variables) {
      check.value(cell != nullptr, "variable '", name, "' does not exist");
      const Tensor given = cell->read(check, name);
      const Array elements = on_host(given.array(), given.dtype());
      for (int64_t i = 0; i < elements.size(); ++i)
        numbers.push_back(Scalar::load(elements.data() + i * elements.item_size(), given.dtype()));
    }
    if (!all) all = attributes;
    all->insert_or_assign(slot, std::move(numbers));
  }
  return all;
}

/// An op below knows neither the operator nor the variables, so they are added to what it says.
Error in_terms_of(std::string_view type, const Slots<BoundVariable>& variables,
                  const Error& error) {
  const std::string prefix = std::string(type) + ": ";
  std::string message = error.what();
  if (!message.starts_with(prefix)) message.insert(0, prefix);
  std::string bindings;
  for (const auto& [slot, bound] : variables) {
    for (const BoundVariable& variable : bound) {
      bindings.append(bindings.empty() ? "" : ", ").append(slot + "='" + variable.name + "'");
    }
  }
  return {error.kind(), bindings.empty() ? message : message + " (" + bindings + ")"};
}

}  // namespace

Names::Names(const char* literal) {
  for (std::string_view rest = literal; !rest.empty();) {
    names_.push_back(rest.substr(0, rest.find(' ')));
    rest.remove_prefix(std::min(rest.size(), names_.back().size() + 1));
  }
}

std::string Names::text() const {
  std::string text;
  for (const std::string_view name : names_) text.append(text.empty() ? "" : ", ").append(name);
  return text.empty() ? "none" : text;
}

bool OperatorDefinition::takes_attribute(std::string_view name) const {
  static const Names hints = "use_mkldnn use_cudnn force_cpu is_test";
  return attributes.contains(name) || hints.contains(name);
}

bool has_operator(std::string_view type) { return registry().contains(type); }

void register_operator(OperatorDefinition definition) {
  const std::string_view type = definition.type;
  const bool is_new = registry().emplace(type, std::move(definition)).second;
  Check{type}.value(is_new, "an operator of this type is already registered");
}

const OperatorDefinition& find_operator(std::string_view type) {
  const auto found = registry().find(type);
  Check{"Operator"}.value(found != registry().end(), "there is no operator of type '", type, "'");
  return found->second;
}

void refuse_name(const OperatorDefinition& definition, std::string_view name) {
  Check{definition.type}.fail(ErrorKind::Value, "does not take '", name,
                              "' (inputs: ", definition.inputs.text(),
                              "; outputs: ", definition.outputs.text(),
                              "; attributes: ", definition.attributes.text(), ")");
}

void run_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                  const Slots<BoundVariable>& outputs, const NamedAttributes& attributes,
                  Place place) {
  check_outputs(Check{definition.type}, outputs);

  const ModeGuard eager({.grad_enabled = grad_enabled(), .recorder = nullptr});
  const std::optional<NamedAttributes> computed = with_computed(definition, inputs, attributes);
  OperatorContext context(definition.type, inputs, outputs, computed ? *computed : attributes);
  try {
    const PlaceGuard here(place);
    for (const auto& [slot, variables] : inputs) {
      for (const BoundVariable& variable : variables) {
        // A loop would go over a list's items on every trip.
        if (variable.cell && variable.cell->kind() != Cell::Kind::List) {
          variable.cell->move_to(place);
        }
      }
    }
    context.perform(definition);
  } catch (const Error& error) {
    throw in_terms_of(definition.type, inputs.empty() ? outputs : inputs, error);
  }
  context.commit();
}

void rehearse_operator(const OperatorDefinition& definition, const Slots<BoundVariable>& inputs,
                       const Slots<BoundVariable>& outputs, const NamedAttributes& attributes) {
  OperatorContext context(definition.type, inputs, outputs, attributes);
  try {
    context.perform(definition);
  } catch (const Error& error) {
    throw in_terms_of(definition.type, inputs, error);
  }
  context.commit();
}

void run_operator(const OperatorDefinition& definition, const Slots<std::string>& inputs,
                  const Slots<std::string>& outputs, const NamedAttributes& attributes,
                  Scope& scope, Place place) {
  check_names(definition, inputs, outputs, attributes);
  Slots<BoundVariable> bound_inputs;
  for (const auto& [slot, names] : inputs) {
    for (const std::string& name : names) bound_inputs[slot].push_back({name, scope.find(name)});
  }
  Slots<BoundVariable> bound_outputs;
  std::vector<BoundVariable> created;
  for (const auto& [slot, names] : outputs) {
    for (const std::string& name : names) {
      BoundVariable variable{name, scope.find(name)};
      if (!variable.cell) {
        variable.cell = std::make_shared<Cell>();
        created.push_back(variable);
      }
      bound_outputs[slot].push_back(std::move(variable));
    }
  }
  const NoGrad no_grad;
  run_operator(definition, bound_inputs, bound_outputs, attributes, place);
  for (const auto& [name, cell] : created) scope.put(name, cell);
}

}  // namespace umiak
