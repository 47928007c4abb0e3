// Such a call is recorded twice, with two sets of marks in place of its late numbers. Where an
// attribute holds a number's mark both times, the op gets the number's tensor. Any other difference
// between the recordings is refused, and so is a number that shows in neither.

#include "umiak/formats/pir_writer/late.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/shape.h"

namespace umiak::pir_writer {
namespace {

constexpr std::string_view kUntraceable = "PIR takes no variable for that argument";

/// Too large to be an axis or a special case, and small enough that six multiply within 64 bits.
struct Marks {
  int64_t first;
  int64_t step;

  int64_t of(size_t number) const { return first + step * static_cast<int64_t>(number); }
};

constexpr std::array<Marks, 2> kMarks{{{701, 1}, {907, 4}}};

struct Recording {
  /// With `blurs`, the inputs' sizes are unknown, so that they cannot contradict the marks.
  Recording(const Operation::Call& call, TensorList inputs, const std::vector<Scalar>& are_late,
            Marks marks, bool blurs) {
    const ModeGuard recording({grad_enabled(), program.get()});
    Tensors stand_ins;
    size_t next = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Spec spec = inputs[i].spec();
      if (are_late[i].integer() != 0) {
        const Array numbers({spec.shape, is_floating(spec.dtype) ? DType::Float64 : DType::Int64},
                            Place{});
        for (int64_t at = 0; at < numbers.size(); ++at) {
          Scalar(marks.of(next++))
              .store(numbers.data() + at * numbers.item_size(), numbers.dtype());
        }
        stand_ins.emplace_back(numbers);
        continue;
      }
      for (int64_t& size : spec.shape) size = blurs && size != 1 ? kUnknown : size;
      const VariableId id = program->declare_outputs("input", {&spec, 1}, true)[0];
      values[id] = inputs[i];
      stand_ins.push_back(program->symbol(id));
    }
    results = program->resolve({"export"}, call(stand_ins));
  }

  const auto& operations() const { return program->blocks()[0].operations; }

  std::shared_ptr<Program> program = Program::create();
  std::map<VariableId, Tensor> values;
  VariableIds results;
};

bool same(const Scalar& a, const Scalar& b) {
  return a.real() == b.real() || (std::isnan(a.real()) && std::isnan(b.real()));
}

class Substitution final : public LateAttributes {
 public:
  Substitution(TensorList inputs, const std::vector<Scalar>& are_late) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (are_late[i].integer() == 0) continue;
      const Tensor& x = inputs[i];
      require(x.size() != kUnknown && x.dtype() != DType::Bool, kUntraceable);
      for (int64_t at = 0; at < x.size(); ++at) {
        numbers_.push_back(x.rank() == 0 ? x : getitem(flatten(x), {at}));
      }
    }
    used_.resize(numbers_.size());
  }

  void compare(const Operation& first, const Operation& second) {
    require(first.type == second.type && first.attributes.size() == second.attributes.size(),
            kUntraceable);
    first_ = &first.attributes;
    second_ = &second.attributes;
  }

  bool is_complete() const { return std::ranges::count(used_, false) == 0; }

  bool is_constant(std::string_view name) const override {
    const Attribute& a = first_->at(std::string(name));
    const Attribute& b = second_->at(std::string(name));
    if (const auto* text = std::get_if<std::string>(&a)) return *text == std::get<std::string>(b);
    return std::ranges::equal(scalars_in(a), scalars_in(b), same);
  }

  Numbers numbers(std::string_view name) override {
    const std::vector<Scalar> a = scalars_in(first_->at(std::string(name)));
    const std::vector<Scalar> b = scalars_in(second_->at(std::string(name)));
    require(a.size() == b.size(), kUntraceable);
    Numbers numbers(a.begin(), a.end());
    for (size_t i = 0; i < a.size(); ++i) {
      if (same(a[i], b[i])) continue;
      size_t which = 0;
      while (which < numbers_.size() && !same(a[i], kMarks[0].of(which))) ++which;
      require(which < numbers_.size() && same(b[i], kMarks[1].of(which)), kUntraceable);
      numbers[i] = numbers_[which];
      used_[which] = true;
    }
    return numbers;
  }

 private:
  Tensors numbers_;
  std::vector<bool> used_;
  const NamedAttributes* first_ = nullptr;
  const NamedAttributes* second_ = nullptr;
};

std::array<Recording, 2> record_twice(const Operation& operation, TensorList inputs,
                                      const std::vector<Scalar>& are_late) {
  const auto& call = std::get<Operation::Call>(operation.action);
  for (const bool blurs : {false, true}) {
    try {
      return {Recording(call, inputs, are_late, kMarks[0], blurs),
              Recording(call, inputs, are_late, kMarks[1], blurs)};
    } catch (const Error&) {
      continue;
    }
  }
  throw Error(ErrorKind::NotImplemented, std::string(kUntraceable));
}

}  // namespace

Spec either(Spec a, const Spec& b) {
  require(a.shape.rank() == b.shape.rank(), "the rank of its result varies");
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) a.shape[axis] = kUnknown;
  }
  return a;
}

Tensors lower_late(const Operation& operation, TensorList inputs, const Specs& outputs) {
  const std::vector<Scalar> are_late = scalars_in(operation.attributes.at("is_late"));
  Substitution substitution(inputs, are_late);
  auto [first, second] = record_twice(operation, inputs, are_late);
  require(first.operations().size() == second.operations().size() &&
              first.results == second.results && first.results.size() == outputs.size(),
          kUntraceable);
  const auto values_of = [&values = first.values](const VariableIds& ids) {
    Tensors tensors;
    for (const VariableId id : ids) {
      require(values.contains(id), kUntraceable);
      tensors.push_back(values.at(id));
    }
    return tensors;
  };
  for (size_t step = 0; step < first.operations().size(); ++step) {
    const Operation& inner = *first.operations()[step];
    substitution.compare(inner, *second.operations()[step]);
    const VariableIds& ids = inner.outputs.at("Out");
    Specs specs;
    for (const VariableId id : ids) {
      specs.push_back(either(first.program->variable(id).spec, second.program->variable(id).spec));
      const auto at =
          static_cast<size_t>(std::ranges::find(first.results, id) - first.results.begin());
      if (at < outputs.size()) specs.back() = either(specs.back(), outputs[at]);
    }
    const Tensors results = lower(
        {inner.type, inner.attributes, values_of(inner.inputs.at("X")), specs, &substitution});
    for (size_t i = 0; i < ids.size(); ++i) first.values[ids[i]] = results[i];
  }
  require(substitution.is_complete(), kUntraceable);
  return values_of(first.results);
}

}  // namespace umiak::pir_writer
