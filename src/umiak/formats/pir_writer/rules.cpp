#include "umiak/formats/pir_writer/rules.h"

#include <utility>

namespace umiak::pir_writer {
namespace {

const std::map<std::string_view, Rule>& table() {
  static const auto kTable = [] {
    std::map<std::string_view, Rule> rules;
    for (const auto family : {arithmetic_rules, creation_rules, image_rules, indexing_rules,
                              network_rules, reduction_rules, shape_rules}) {
      for (const Rule& rule : family()) {
        for (const std::string_view type : rule.types.list()) rules.emplace(type, rule);
      }
    }
    return rules;
  }();
  return kTable;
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
  return {std::get<Scalar>(attribute)};
}

const Attribute& Call::constant(std::string_view name) const {
  require(late == nullptr || late->is_constant(name),
          "its " + std::string(name) + " is a variable");
  return attributes.at(std::string(name));
}

int Call::integer(std::string_view name) const {
  const int64_t value = std::get<Scalar>(constant(name)).integer();
  require(std::in_range<int32_t>(value), "its " + std::string(name) + " does not fit 32 bits");
  return static_cast<int>(value);
}

Numbers Call::numbers(std::string_view name) const {
  if (late != nullptr) return late->numbers(name);
  const std::vector<Scalar> scalars = scalars_in(constant(name));
  return {scalars.begin(), scalars.end()};
}

bool has_rule(std::string_view type) { return table().contains(type); }

Tensors lower(const Call& call) {
  require(has_rule(call.type), "umiak has no PIR form for it");
  require(std::ranges::none_of(call.inputs, is_complex, &Tensor::dtype) &&
              std::ranges::none_of(call.outputs, is_complex, &Spec::dtype),
          "its numbers are complex");
  const Rule& rule = table().at(call.type);
  return rule.one != nullptr ? Tensors{rule.one(call)} : rule.several(call);
}

}  // namespace umiak::pir_writer
