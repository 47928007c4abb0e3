#include "umiak/formats/pir_writer/by_schema.h"

#include <cmath>

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/schema/releases.h"
#include "umiak/schema/schema.h"

namespace umiak::pir_writer {
namespace {

using schema::Parameter;
using schema::Schema;
using Kind = schema::Type;

constexpr std::string_view kNoForm = "umiak has no PIR form for it";

template <class Item>
Setting list_setting(const Attribute& value) {
  std::vector<Item> items;
  for (const Scalar& number : scalars_in(value)) {
    items.push_back(std::integral<Item> ? static_cast<Item>(number.integer())
                                        : static_cast<Item>(number.real()));
    require(!std::integral<Item> || items.back() == number.real(), "a number is too large");
  }
  return items;
}

/// The dtype that an attribute names, if it does.
std::optional<DType> dtype_in(const Attribute& value) {
  if (const auto* dtype = std::get_if<DType>(&value)) return *dtype;
  if (const auto* text = std::get_if<std::string>(&value)) return parse_dtype(*text);
  return dtype_of_code(std::get<Scalar>(value).integer());
}

/// An attribute in the kind and width that Paddle checks for.
Setting setting(Kind type, const Attribute& value, DType of_result) {
  const auto number = [&] {
    const std::vector<Scalar> numbers = scalars_in(value);
    require(numbers.size() == 1, kNoForm);
    return numbers[0];
  };
  switch (type) {
    case Kind::Bool:
      return number().real() != 0;
    case Kind::Int:
      return std::get<std::vector<int32_t>>(list_setting<int32_t>(number()))[0];
    case Kind::Int64:
      return number().integer();
    case Kind::Float:
      return static_cast<float>(number().real());
    case Kind::Double:
    case Kind::ConstantScalar:
      require(std::isinf(number().real()) || std::abs(number().real()) < 0x1p53 ||
                  is_floating(number().dtype()),
              "a number is too large");
      require(!std::isnan(number().real()), "it has a NaN");
      return number().real();
    case Kind::String:
      require(std::holds_alternative<std::string>(value), kNoForm);
      return std::get<std::string>(value);
    case Kind::DataType:
      return dtype_in(value).value_or(of_result);
    case Kind::ConstantIntArray:
      return Dims(std::get<std::vector<int64_t>>(list_setting<int64_t>(value)));
    case Kind::Ints:
      return list_setting<int32_t>(value);
    case Kind::Int64s:
      return list_setting<int64_t>(value);
    case Kind::Floats:
      return list_setting<float>(value);
    case Kind::Doubles:
      return list_setting<double>(value);
    default:
      throw Error(ErrorKind::NotImplemented, std::string(kNoForm));
  }
}

/// One op's operands and attributes, as they are gathered.
struct Draft {
  const Schema& schema;
  DType dtype;
  Inputs inputs;
  Settings settings;

  /// Without a value, a parameter has its default.
  void set(const Parameter& parameter, const Attribute* value) {
    if (value == nullptr && parameter.fallback) value = &*parameter.fallback;
    if (parameter.type == Kind::Place) {
      settings.emplace_back(parameter.name, kAnywhere);
    } else if (value == nullptr) {
      require(parameter.type == Kind::DataType, kNoForm);
      settings.emplace_back(parameter.name, dtype);
    } else if (parameter.is_operand()) {
      const std::vector<Scalar> numbers = scalars_in(*value);
      add(parameter, {numbers.begin(), numbers.end()});
    } else {
      settings.emplace_back(parameter.name, setting(parameter.type, *value, dtype));
    }
  }

  void add(const Parameter& parameter, const Numbers& numbers) {
    if (parameter.type == Kind::IntArray) return void(inputs.emplace_back(vector_of(numbers)));
    const Operand& number = numbers.at(0);
    const DType own = number.is_tensor() ? number.tensor().dtype() : number.scalar().dtype();
    inputs.emplace_back(argument(number, own));
  }

  void add(const Parameter& parameter, TensorList tensors) {
    const bool is_list = parameter.type == Kind::Tensors || parameter.type == Kind::OptionalTensors;
    const bool is_optional =
        parameter.type == Kind::OptionalTensor || parameter.type == Kind::OptionalTensors;
    require(tensors.empty() ? is_optional : is_list || tensors.size() == 1, kNoForm);
    inputs.push_back(tensors.empty() ? Input(Tensor())
                     : is_list       ? Input(Tensors(tensors.begin(), tensors.end()))
                                     : Input(tensors[0]));
  }

  /// `specs` has those of each result. One that nobody reads may have none.
  std::vector<Tensors> emit(const std::vector<Specs>& specs) {
    std::vector<Type> types;
    for (size_t i = 0; i < specs.size(); ++i) {
      const Spec one = specs[i].empty() ? Spec{{kUnknown}, dtype} : specs[i][0];
      types.push_back(schema.results[i].is_list ? Type(specs[i]) : Type(one));
    }
    const Tensors found = emit_several(schema.name, inputs, std::move(settings), types);
    std::vector<Tensors> results;
    for (size_t i = 0; i < specs.size(); ++i)
      results.push_back(schema.results[i].is_list ? unpack(found[i], specs[i]) : Tensors{found[i]});
    return results;
  }
};

/// Whether an operator does the same without this attribute, for which its op has no parameter.
bool is_neutral(const Operation& operation, std::string_view name, const Attribute& value) {
  static const Names kHints = "use_mkldnn use_cudnn force_cpu is_test in_dtype allows_rank_0";
  if (kHints.contains(name)) return true;
  if (const auto* text = std::get_if<std::string>(&value)) {
    // It repeats `value` with more digits, which a small whole number does not need.
    const auto own = operation.attributes.find("value");
    return name == "str_value" && (text->empty() || (own != operation.attributes.end() &&
                                                     std::strtod(text->c_str(), nullptr) ==
                                                         std::get<Scalar>(own->second).real()));
  }
  if (std::holds_alternative<DType>(value)) return false;
  const std::vector<Scalar> numbers = scalars_in(value);
  if (numbers.size() != 1) return numbers.empty();
  if (name == "axis") return operation.inputs.contains("Y") && numbers[0].real() == -1;
  if (name == "out_dtype") return numbers[0].real() == -1;
  return (name == "num" || name == "reduce_all") && numbers[0].real() == 0;
}

/// An operator as an op that it stands for.
class Reversal {
 public:
  Reversal(const Operation& operation, Slots<Tensor> inputs, const Slots<Spec>& outputs)
      : operation_(operation),
        inputs_(std::move(inputs)),
        outputs_(outputs),
        attributes_(operation.attributes) {}

  Slots<Tensor> write(const Schema& schema) {
    std::vector<Specs> specs;
    for (const schema::Result& result : schema.results) {
      const auto found = outputs_.find(result.target);
      specs.push_back(found == outputs_.end() ? Specs() : found->second);
    }
    require(!specs.empty() && !specs[0].empty(), kNoForm);
    Draft draft{schema, specs[0][0].dtype};
    for (const Parameter& parameter : schema.parameters) take(parameter, draft);
    require_all_taken(schema);
    const std::vector<Tensors> results = draft.emit(specs);
    const bool keeps_an_axis = schema.definition->attributes.contains("allows_rank_0") &&
                               !operation_.attributes.contains("allows_rank_0");
    Slots<Tensor> written;
    for (size_t i = 0; i < results.size(); ++i) {
      for (const Tensor& result : results[i]) {
        written[schema.results[i].target].push_back(
            keeps_an_axis && result.shape() == Shape{1} ? reshape_to(result, {1}) : result);
      }
    }
    return written;
  }

 private:
  Tensors take_slot(std::string_view slot) {
    auto entry = inputs_.extract(std::string(slot));
    return entry ? std::move(entry.mapped()) : Tensors();
  }

  void take(const Parameter& parameter, Draft& draft) {
    if (parameter.is_tensor()) return draft.add(parameter, take_slot(parameter.target));
    const auto constant = attributes_.extract(parameter.target);
    Tensors computed;
    if (parameter.is_operand()) {
      for (const std::string_view slot :
           {std::string_view(parameter.target), parameter.slots.whole, parameter.slots.elements}) {
        if (computed.empty()) computed = take_slot(slot);
      }
    }
    if (computed.empty()) {
      // What made no difference to the operator was not kept, and any value serves.
      const Attribute any = Scalar(1);
      const bool is_lost = parameter.target.empty() && !parameter.fallback;
      return draft.set(parameter, constant ? &constant.mapped() : is_lost ? &any : nullptr);
    }
    if (computed.size() > 1) return draft.add(parameter, Numbers(computed.begin(), computed.end()));
    draft.inputs.emplace_back(computed[0].rank() == 0 ? reshape(computed[0], {1}) : computed[0]);
  }

  void require_all_taken(const Schema& schema) {
    NamedAttributes implied = schema.row->adapter.fixed;
    for (const std::string_view flag : flags_of_release(*schema.definition, kPaddle33)) {
      if (flag != "allows_rank_0") implied.emplace(flag, Scalar(true));
    }
    for (const auto& [name, value] : implied) {
      const auto own = attributes_.extract(name);
      require(own && scalars_in(own.mapped())[0].real() == scalars_in(value)[0].real(), kNoForm);
    }
    const auto is_spare = [&](const auto& entry) {
      return is_neutral(operation_, entry.first, entry.second);
    };
    require(inputs_.empty() && std::ranges::all_of(attributes_, is_spare), kNoForm);
  }

  const Operation& operation_;
  Slots<Tensor> inputs_;
  const Slots<Spec>& outputs_;
  NamedAttributes attributes_;
};

/// Runs the operator on the builder's symbols.
Slots<Tensor> rehearse(const Operation& operation, const Slots<Tensor>& inputs,
                       const Slots<Spec>& outputs) {
  Slots<BoundVariable> given;
  for (const auto& [slot, tensors] : inputs) {
    for (const Tensor& tensor : tensors)
      given[slot].emplace_back(BoundVariable{slot, std::make_shared<Cell>()}).cell->write(tensor);
  }
  Slots<BoundVariable> wanted;
  for (const auto& [slot, specs] : outputs) {
    for (size_t i = 0; i < specs.size(); ++i)
      wanted[slot].push_back({slot, std::make_shared<Cell>()});
  }
  rehearse_operator(*std::get<Operation::Named>(operation.action), given, wanted,
                    operation.attributes);
  Slots<Tensor> written;
  for (const auto& [slot, variables] : wanted) {
    for (const auto& [name, cell] : variables) {
      if (cell->is_initialized())
        written[slot].push_back(Builder::current().symbol_for(cell->values()));
    }
  }
  return written;
}

/// The ways to write an operator, the surest first. Null stands for its rehearsal.
std::vector<const Schema*> ways_for(const OperatorDefinition* definition) {
  std::vector<const Schema*> exact;
  std::vector<const Schema*> after{nullptr};
  for (const Schema& op : schema::all()) {
    // One that leaves its elements unset would take the place of one that fills them.
    if (op.definition != definition || op.name.ends_with('_') || op.name.starts_with("empty"))
      continue;
    // Paddle runs these only eagerly, or with a shape that the operator need not have been given.
    if (op.name == "view_dtype" || op.name == "expand_as") continue;
    // The ordinary rules know the types of the results that the operator does not compute.
    const bool is_whole =
        std::ranges::none_of(op.results, &std::string::empty, &schema::Result::target);
    (is_whole ? exact : after).push_back(&op);
  }
  exact.insert(exact.end(), after.begin(), after.end());
  return exact;
}

}  // namespace

Tensors write_by_schema(const Call& call) {
  const Schema* op = schema::find(call.type);
  require(op != nullptr && !call.outputs.empty(), kNoForm);
  Draft draft{*op, call.out().dtype};
  TensorList inputs = call.inputs;
  size_t fields = 0;
  for (const Parameter& parameter : op->parameters) {
    if (parameter.is_tensor()) {
      const bool is_list =
          parameter.type == Kind::Tensors || parameter.type == Kind::OptionalTensors;
      const size_t count = is_list ? inputs.size() : std::min<size_t>(1, inputs.size());
      draft.add(parameter, std::exchange(inputs, inputs.subspan(count)).first(count));
    } else if (!call.has(parameter.name)) {
      draft.set(parameter, nullptr);
    } else if (++fields; parameter.is_operand()) {
      draft.add(parameter, call.numbers(parameter.name));
    } else {
      draft.set(parameter, &call.constant(parameter.name));
    }
  }
  // A field that the op lacks would change the result.
  require(inputs.empty() && fields == call.attributes.size(), kNoForm);
  std::vector<Specs> specs;
  std::span<const Spec> outputs = call.outputs;
  for (const schema::Result& result : op->results) {
    const size_t count = result.is_list ? outputs.size() : std::min<size_t>(1, outputs.size());
    specs.emplace_back(outputs.begin(), outputs.begin() + static_cast<ptrdiff_t>(count));
    outputs = outputs.subspan(count);
  }
  require(outputs.empty(), kNoForm);
  Tensors results;
  for (const Tensors& part : draft.emit(specs))
    results.insert(results.end(), part.begin(), part.end());
  results.resize(call.outputs.size());
  return results;
}

Tensors write_operator(const Operation& operation, const Slots<Tensor>& inputs,
                       const Slots<Spec>& outputs) {
  std::string reason;
  for (const Schema* way : ways_for(std::get<Operation::Named>(operation.action))) {
    Slots<Tensor> written;
    try {
      written = way != nullptr ? Reversal(operation, inputs, outputs).write(*way)
                               : rehearse(operation, inputs, outputs);
    } catch (const Error& error) {
      if (way == nullptr) reason = error.what();
      continue;
    }
    Tensors results;
    for (const auto& [slot, specs] : outputs) {
      const Tensors found =
          written[slot].size() == specs.size()
              ? written[slot]
              : Builder::current().refuse("nothing computes its " + slot, {}, specs);
      results.insert(results.end(), found.begin(), found.end());
    }
    return results;
  }
  throw Error(ErrorKind::NotImplemented, reason);
}

}  // namespace umiak::pir_writer
