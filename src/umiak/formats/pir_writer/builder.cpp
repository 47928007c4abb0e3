#include "umiak/formats/pir_writer/builder.h"

#include "umiak/formats/pir_writer/sizes.h"

namespace umiak::pir_writer {
namespace {

class ValueSymbol final : public Symbol {
 public:
  ValueSymbol(Builder& builder, ValueId id)
      : builder_(builder), id_(id), name_("%" + std::to_string(id)) {}

  ValueId id() const { return id_; }
  const std::string& name() const override { return name_; }
  bool is_leaf() const override { return false; }
  void set_stop_gradient(bool /*stop*/) override {}
  Recorder& recorder() const override { return builder_; }

 private:
  Builder& builder_;
  ValueId id_;
  std::string name_;
};

bool needs_gradient(const Input& input) {
  if (const auto* x = std::get_if<Tensor>(&input)) return x->defined() && x->needs_gradient();
  return std::ranges::any_of(std::get<Tensors>(input), &Tensor::needs_gradient);
}

const std::string& text_of(const Op& op) { return std::get<std::string>(op.settings[0].second); }

void list_refusals(const Region& region, std::vector<std::string>& refusals) {
  for (const Op& op : region.ops) {
    if (op.name == "refusal" && std::ranges::count(refusals, text_of(op)) == 0) {
      refusals.push_back(text_of(op));
    }
    for (const Region& inner : op.regions) list_refusals(inner, refusals);
  }
}

/// Gives each lookup its table's position among `serials`, in place of the serial number.
void number_tables(Region& region, std::vector<int64_t>& serials) {
  for (Op& op : region.ops) {
    for (Region& inner : op.regions) number_tables(inner, serials);
    if (op.name != "table_lookup") continue;
    auto& table = std::get<int64_t>(op.settings[0].second);
    if (std::ranges::count(serials, table) == 0) serials.push_back(table);
    table = std::ranges::find(serials, table) - serials.begin();
  }
}

bool has_assertion(const Region& region) {
  return std::ranges::any_of(region.ops, [](const Op& op) { return op.name == "assert"; });
}

}  // namespace

Tensors Builder::record(DeferredCall call, TensorList inputs, std::span<const Spec> outputs) {
  const NamedAttributes attributes(call.attributes.begin(), call.attributes.end());
  const size_t operands = inputs.size() - call.computed.size();
  Tensors symbols;
  for (const Tensor& input : inputs.first(operands)) symbols.push_back(symbol_for(input));
  Call lowered{call.type, attributes, symbols, outputs};
  for (size_t i = operands; const auto& [name, position] : call.computed)
    lowered.computed.push_back({name, position, inputs[i++]});
  const size_t first = open_->ops.size();
  Tensors results = lower(lowered);
  for (Op& op : std::span(open_->ops).subspan(first)) {
    if (op.name != "assert") continue;
    for (const Tensor& result : results) {
      if (result.defined() && result.is_symbol()) op.guarded.push_back(id_of(result));
    }
  }
  return results;
}

Tensor Builder::symbol_for(const Tensor& x) {
  return x.is_symbol() ? x : store("constant", x, true);
}

Tensor Builder::symbol(const Value& value) {
  const auto* spec = std::get_if<Spec>(&value.type);
  return {std::make_shared<ValueSymbol>(*this, value.id),
          spec != nullptr ? *spec : Spec{{}, DType::Float32}, value.stop_gradient};
}

ValueId Builder::id_of(const Input& input) {
  if (const auto* list = std::get_if<Tensors>(&input)) {
    Specs specs;
    for (const Tensor& item : *list) specs.push_back(item.spec());
    return id_of(append("combine", {list->begin(), list->end()}, {}, {specs})[0]);
  }
  const auto& x = std::get<Tensor>(input);
  return x.defined() ? dynamic_cast<const ValueSymbol&>(*x.symbol()).id() : 0;
}

Tensors Builder::append(std::string_view name, const Inputs& inputs, Settings settings,
                        const std::vector<Type>& results, std::vector<Region> regions) {
  // A region or an array may get values that need gradients without their being operands.
  const bool passes = grad_enabled() && (!regions.empty() || name == "create_array" ||
                                         std::ranges::any_of(inputs, needs_gradient));
  Op op{std::string(name), {}, std::move(settings), {}, std::move(regions)};
  for (const Input& input : inputs) op.operands.push_back(id_of(input));
  Tensors symbols;
  for (const Type& type : results) {
    const auto* spec = std::get_if<Spec>(&type);
    op.results.push_back({++results_, type, !passes || (spec && !is_inexact(spec->dtype))});
    symbols.push_back(symbol(op.results.back()));
  }
  open_->ops.push_back(std::move(op));
  return symbols;
}

Tensor Builder::feed(const std::string& name, const Spec& spec, bool stop_gradient) {
  const Value value{++results_, spec, stop_gradient || !is_inexact(spec.dtype)};
  const Settings settings{
      {"name", name}, {"shape", spec.shape}, {"dtype", spec.dtype}, {"place", kAnywhere}};
  main_.ops.push_back({"data", {}, settings, {value}});
  feeds_.push_back(name);
  return symbol(value);
}

Tensor Builder::store(std::string name, const Tensor& value, bool stop_gradient) {
  const std::string stem = name;
  for (int number = 1; stored_.contains(name) || std::ranges::count(feeds_, name) > 0; ++number) {
    name = stem + "_" + std::to_string(number);
  }
  stored_[name] = value;
  const Value result{++results_, value.spec(), stop_gradient || !is_inexact(value.dtype())};
  parameters_.push_back({"parameter", {}, {{"name", name}}, {result}});
  return symbol(result);
}

Region Builder::region(const Specs& arguments,
                       const std::function<Tensors(const Tensors&)>& build) {
  Region made;
  Tensors symbols;
  for (const Spec& spec : arguments) {
    made.arguments.push_back({--arguments_, spec, !is_inexact(spec.dtype)});
    symbols.push_back(symbol(made.arguments.back()));
  }
  Region* const outer = std::exchange(open_, &made);
  // Paddle hands on the memory of what is yielded, one value after another, and may reuse it in
  // place. Only a value that is made for the purpose is safe from that.
  Inputs results;
  for (const Tensor& result : build(symbols)) {
    results.emplace_back(append("assign", {result}, {}, {result.spec()})[0]);
  }
  append("yield", results, {}, {});
  open_ = outer;
  return made;
}

// Paddle's predictor drops one whose results are unused, whatever it asserts. So such a one gets a
// further result, which is asserted in turn.
Tensors Builder::append_control_flow(std::string_view name, Inputs inputs,
                                     std::vector<Type> results, std::vector<Region> regions) {
  if (std::ranges::none_of(regions, has_assertion)) {
    return append(name, inputs, {}, results, std::move(regions));
  }
  const Spec flag{{}, DType::Bool};
  const auto new_flag = [&] { return emit("assign", {constant(flag, true)}, {}, flag); };
  for (Region& region : regions) {
    Op yield = std::move(region.ops.back());
    region.ops.pop_back();
    Region* const outer = std::exchange(open_, &region);
    yield.operands.push_back(id_of(new_flag()));
    open_ = outer;
    region.ops.push_back(std::move(yield));
  }
  if (name == "while") {
    inputs.emplace_back(new_flag());
    regions[0].arguments.push_back({--arguments_, flag});
  }
  results.emplace_back(flag);
  Tensors symbols = append(name, inputs, {}, results, std::move(regions));
  emit_assert(symbols.back(), "");
  symbols.pop_back();
  return symbols;
}

Tensors Builder::refuse(std::string_view reason, TensorList inputs, std::span<const Spec> outputs) {
  return append("refusal", {inputs.begin(), inputs.end()},
                {{"text", subject_ + " (" + std::string(reason) + ")"}},
                {outputs.begin(), outputs.end()});
}

std::string Builder::finish(const Check& check, std::map<std::string, Tensor>& parameters,
                            std::vector<int64_t>& tables) {
  main_.ops.insert(main_.ops.begin(), parameters_.begin(), parameters_.end());
  prune(main_);
  std::vector<std::string> refusals;
  list_refusals(main_, refusals);
  if (!refusals.empty()) {
    std::string list;
    for (const std::string& refusal : refusals) list += (list.empty() ? "" : "; ") + refusal;
    check.fail(ErrorKind::NotImplemented, "cannot write ", list);
  }
  if (main_.ops.front().name != "parameter") {
    // Paddle's loaders refuse a file of no parameters.
    const Array nothing({{1}, DType::Int64}, Place{});
    *nothing.data<int64_t>() = 0;
    store("unused", Tensor(nothing), true);
    main_.ops.insert(main_.ops.begin(), parameters_.back());
  }
  for (const Op& op : main_.ops) {
    if (op.name == "parameter") parameters[text_of(op)] = stored_.at(text_of(op));
  }
  number_tables(main_, tables);
  return to_json(main_);
}

}  // namespace umiak::pir_writer
