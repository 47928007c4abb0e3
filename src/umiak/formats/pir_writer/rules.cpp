#include "umiak/formats/pir_writer/rules.h"

#include <utility>

#include "umiak/formats/pir_writer/by_schema.h"

namespace umiak::pir_writer {
namespace {

const std::map<std::string_view, Rule>& table() {
  static const auto kTable = [] {
    std::map<std::string_view, Rule> rules;
    for (const auto family : {arithmetic_rules, creation_rules, image_rules, indexing_rules,
                              network_rules, reduction_rules, shape_rules, geometric_rules,
                              linalg_rules, loss_rules, special_rules, spectral_rules}) {
      for (const Rule& rule : family()) {
        for (const std::string_view type : rule.types.list()) rules.emplace(type, rule);
      }
    }
    return rules;
  }();
  return kTable;
}

/// Whether an op's rule is right for complex numbers, and Paddle has the kernels that it needs.
bool takes_complex(std::string_view type) {
  static const Names kTypes =
      "abs exp log sqrt square sin cos tanh neg add subtract multiply divide matmul sum mean "
      "assign "
      "contiguous share_data shape full full_like reshape view_shape broadcast_to "
      "broadcast_tensors expand_as "
      "unsqueeze squeeze flatten transpose flip split unstack getitem narrow gather index_select "
      "complex fft ifft rfft irfft hfft ihfft stft fftshift ifftshift frame";
  return kTypes.contains(type);
}

/// The reason, with the attribute's name as the caller knows it.
std::string is_variable(std::string_view attribute) {
  return "its " + std::string(attribute == "stated" ? "output_size" : attribute) + " is a variable";
}

}  // namespace

void require(bool holds, std::string_view reason) {
  if (!holds) throw Error(ErrorKind::NotImplemented, std::string(reason));
}

std::vector<Scalar> scalars_in(const Attribute& attribute) {
  if (const auto* dims = std::get_if<Dims>(&attribute)) {
    return std::vector<Scalar>(dims->begin(), dims->end());
  }
  if (const auto* list = std::get_if<std::vector<Scalar>>(&attribute)) return *list;
  require(std::holds_alternative<Scalar>(attribute), "an attribute is not a number");
  return {std::get<Scalar>(attribute)};
}

const Attribute& Call::constant(std::string_view name) const {
  require(std::ranges::count(computed, name, &ComputedNumber::attribute) == 0, is_variable(name));
  require(has(name),
          computed.empty() ? "it has no " + std::string(name) : is_variable(computed[0].attribute));
  return attributes.find(name)->second;
}

int Call::integer(std::string_view name) const {
  const int64_t value = std::get<Scalar>(constant(name)).integer();
  require(std::in_range<int32_t>(value), "its " + std::string(name) + " does not fit 32 bits");
  return static_cast<int>(value);
}

Numbers Call::numbers(std::string_view name) const {
  const bool is_computed = std::ranges::count(computed, name, &ComputedNumber::attribute) > 0;
  const std::vector<Scalar> scalars =
      scalars_in(is_computed ? attributes.find(name)->second : constant(name));
  Numbers numbers(scalars.begin(), scalars.end());
  for (const ComputedNumber& number : computed) {
    if (number.attribute != name) continue;
    numbers[number.position] = number.variable;
    number.is_read = true;
  }
  return numbers;
}

Tensors lower(const Call& call) {
  const auto rule = table().find(call.type);
  require(rule == table().end() || takes_complex(call.type) ||
              (std::ranges::none_of(call.inputs, is_complex, &Tensor::dtype) &&
               std::ranges::none_of(call.outputs, is_complex, &Spec::dtype)),
          "its numbers are complex");
  Tensors results = rule == table().end()         ? write_by_schema(call)
                    : rule->second.one != nullptr ? Tensors{rule->second.one(call)}
                                                  : rule->second.several(call);
  for (const ComputedNumber& number : call.computed)
    require(number.is_read, is_variable(number.attribute));
  return results;
}

}  // namespace umiak::pir_writer
