#include "umiak/formats/pir_writer/ragged.h"

#include "umiak/formats/pir_writer/rules.h"

namespace umiak::pir_writer {
namespace {

Setting setting_of(const Attribute& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* dtype = std::get_if<DType>(&value)) return *dtype;
  const std::vector<Scalar> numbers = scalars_in(value);
  const bool is_list = !std::holds_alternative<Scalar>(value);
  const auto as = [&]<class T>(T (Scalar::*read)() const) {
    std::vector<T> items;
    for (const Scalar& number : numbers) items.push_back((number.*read)());
    return is_list ? Setting(items) : Setting(items[0]);
  };
  const bool is_real = std::ranges::any_of(numbers, is_floating, &Scalar::dtype);
  return is_real ? as(&Scalar::real) : as(&Scalar::integer);
}

/// Appends the slots' items to `all`, and returns the slot of each.
template <class Item, class All>
std::string flatten(const Slots<Item>& slots, All& all) {
  std::string names;
  for (const auto& [slot, items] : slots) {
    for (const Item& item : items) {
      names += (names.empty() ? "" : " ") + slot;
      all.emplace_back(item);
    }
  }
  return names;
}

}  // namespace

void RaggedWriter::pass(TensorList inputs, TensorList results) {
  Tensors sources;
  for (const Tensor& input : inputs) {
    if (!may_be_ragged(input)) continue;
    for (const Tensor& source : sources_[input.symbol()]) {
      if (std::ranges::count(sources, source.symbol(), &Tensor::symbol) == 0)
        sources.push_back(source);
    }
  }
  for (const Tensor& result : sources.empty() ? TensorList() : results) {
    if (result.defined() && result.is_symbol()) sources_.emplace(result.symbol(), sources);
  }
}

Tensors RaggedWriter::write(const Operation& operation, Slots<Tensor> inputs,
                            const Slots<Spec>& outputs) {
  // The PIR forms of the ops on the way may drop a LoD that the ops keep.
  for (auto& [slot, tensors] : inputs) {
    for (Tensor& x : tensors) {
      if (!may_be_ragged(x) || sources_[x.symbol()][0].symbol() == x.symbol()) continue;
      Inputs operands{x};
      for (const Tensor& source : sources_[x.symbol()]) operands.emplace_back(source);
      x = emit("inherit_lod", operands, {}, x.spec());
    }
  }
  Inputs operands;
  std::vector<Type> types;
  Settings settings{{"@type", operation.type},
                    {"@inputs", flatten(inputs, operands)},
                    {"@outputs", flatten(outputs, types)}};
  for (const auto& [name, value] : operation.attributes)
    settings.emplace_back(name, setting_of(value));
  const Tensors results = emit_several("ragged_operator", operands, std::move(settings), types);
  for (const Tensor& result : results) add_source(result);
  return results;
}

}  // namespace umiak::pir_writer
