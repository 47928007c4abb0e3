#include "umiak/schema/schema.h"

#include <cctype>
#include <deque>

#include "umiak/named_ops/operators.h"

namespace umiak::schema {
namespace {

/// What comes before a mark, and what comes after it, if it is there.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view mark) {
  const size_t at = std::min(text.find(mark), text.size());
  return {text.substr(0, at), text.substr(std::min(at + mark.size(), text.size()))};
}

std::string camel_case(std::string_view name) {
  std::string joined;
  for (bool starts_word = true; const char letter : name) {
    if (letter != '_') joined += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return joined;
}

Attribute constant_in(Type type, std::string_view text) {
  if (text == "[]") return std::vector<Scalar>();
  if (type == Type::String) return std::string(text);
  if (type == Type::Bool) return Scalar(text == "true");
  const double number = std::stod(std::string(text));
  return type == Type::Int || type == Type::Int64 ? Scalar(Scalar(number).integer()) : number;
}

void read_signature(const Check& check, std::string_view signature, Schema& schema) {
  auto [parameters, results] = cut(signature.substr(1), ") -> ");
  while (!parameters.empty()) {
    const auto [declared, fallback] = cut(next_name(parameters), "=");
    const size_t space = declared.rfind(' ');
    const auto* known = std::ranges::find(kTypeNames, declared.substr(0, space));
    check.value(known != kTypeNames.end(), "there is no type for '", declared, "'");
    const auto type = static_cast<Type>(known - kTypeNames.begin());
    schema.parameters.push_back({declared.substr(space + 1), type});
    if (!fallback.empty()) schema.parameters.back().fallback = constant_in(type, fallback);
  }
  while (!results.empty()) {
    const std::string_view declared = next_name(results);
    schema.results.push_back({cut(declared, "[]").first, declared.ends_with("[]")});
  }
}

void define_operator(std::string_view type, const Schema& schema, const OperatorBody& body) {
  // A definition refers to its names.
  static std::deque<std::string> texts;
  std::string& inputs = texts.emplace_back();
  std::string& outputs = texts.emplace_back();
  std::string& attributes = texts.emplace_back();
  for (const Parameter& parameter : schema.parameters) {
    if (parameter.is_tensor()) {
      inputs += camel_case(parameter.name) + " ";
    } else if (parameter.type != Type::Place) {
      attributes += std::string(parameter.name) + " ";
    }
  }
  for (const Result& result : schema.results) outputs += camel_case(result.name) + " ";
  register_operator(
      {type, inputs.c_str(), outputs.c_str(), attributes.c_str(), body, LodRule::None});
}

/// Finds the operator's name for each parameter and result.
void adapt(const Check& check, const Adapter& adapter, Schema& schema) {
  const OperatorDefinition& definition = *schema.definition;
  const auto in = [](const auto& pairs, std::string_view name) -> std::optional<std::string> {
    const auto found = std::ranges::find(pairs, name, [](const auto& pair) { return pair.first; });
    return found == pairs.end() ? std::nullopt : std::optional(std::string(found->second));
  };
  const auto slot_for = [&](std::string_view name, const Names& slots, bool is_first) {
    const bool takes_first = is_first && !slots.contains(camel_case(name)) && !slots.list().empty();
    return in(adapter.renames, name)
        .value_or(takes_first ? std::string(slots.list()[0]) : camel_case(name));
  };
  for (Parameter& parameter : schema.parameters) {
    if (parameter.type == Type::Place) continue;
    parameter.target =
        parameter.is_tensor()
            ? slot_for(parameter.name, definition.inputs, &parameter == schema.parameters.data())
            : in(adapter.renames, parameter.name).value_or(std::string(parameter.name));
    const auto slots =
        std::ranges::find(adapter.computed, parameter.name, &ComputedSlots::parameter);
    if (slots != adapter.computed.end()) parameter.slots = *slots;
    check.value(parameter.target.empty() ||
                    (parameter.is_tensor() ? definition.inputs.contains(parameter.target)
                                           : definition.takes_attribute(parameter.target)),
                "its operator does not take ", parameter.target);
  }
  for (Result& result : schema.results) {
    result.target = slot_for(result.name, definition.outputs, &result == schema.results.data());
    result.is_intermediate = adapter.intermediate.contains(result.name);
    if (result.is_intermediate) result.target.clear();
    check.value(result.target.empty() || definition.outputs.contains(result.target),
                "its operator does not give ", result.target);
    if (const std::optional<std::string> written = in(adapter.in_place, result.name)) {
      const std::vector<const Parameter*> operands = schema.operands();
      result.operand = std::ranges::find(operands, *written, &Parameter::name) - operands.begin();
    }
  }
}

std::vector<Schema> read_rows() {
  static const std::array kFamilies{
      creation_rows(),  detection_rows(), elementwise_rows(), image_rows(),       indexing_rows(),
      linalg_rows(),    list_rows(),      nn_rows(),          reduction_rows(),   shape_rows(),
      geometric_rows(), optimizer_rows(), spectral_rows(),    quantization_rows()};
  register_builtin_operators();
  std::vector<Schema> schemas;
  for (const Rows& family : kFamilies) {
    for (const Row& row : family) {
      for (const std::string_view name : row.names.list()) {
        Schema& schema = schemas.emplace_back(Schema{name, &row});
        read_signature({name}, row.signature, schema);
        const std::string_view type = row.adapter.type.empty() ? name : row.adapter.type;
        if (row.adapter.body) define_operator(type, schema, *row.adapter.body);
        schema.definition = &find_operator(type);
        adapt({name}, row.adapter, schema);
      }
    }
  }
  std::ranges::sort(schemas, {}, &Schema::name);
  return schemas;
}

}  // namespace

std::vector<const Parameter*> Schema::operands() const {
  std::vector<const Parameter*> found;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_operand()) found.push_back(&parameter);
  }
  return found;
}

const std::vector<Schema>& all() {
  static const std::vector<Schema> kSchemas = read_rows();
  return kSchemas;
}

const Schema* find(std::string_view name) {
  const auto found = std::ranges::lower_bound(all(), name, {}, &Schema::name);
  return found != all().end() && found->name == name ? &*found : nullptr;
}

}  // namespace umiak::schema
