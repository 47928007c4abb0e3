// The shape rule of such a call is found by experiment: the function is recorded in a scratch
// program with several values in place of the late ones, and a size that varies is unknown. So no
// op needs a second rule for its attributes being tensors.

#include "bindings/late.h"

#include <algorithm>

#include "bindings/gil.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/program.h"

namespace umiak::python {
namespace {

/// An object that no caller can pass.
nb::handle hole() {
  static const nb::handle kHole = nb::dict().release();
  return kHole;
}

/// A call's arguments, with holes where its symbols were.
class Arguments {
 public:
  Arguments(const Definition& definition, Definition::Names names)
      : definition_(definition), names_(names) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  ~Arguments() {
    if (!nb::is_alive()) {
      // A thread's program outlives the interpreter, which has then freed these itself.
      for (nb::object& value : values_) value.release();
      return;
    }
    const Locked gil;
    values_.clear();
  }

  /// Adds an argument, and moves its symbols to `symbols`: for an operand, all its tensors.
  void add(nb::handle value, bool is_operand, Tensors& symbols) {
    values_.push_back(replace(value, [&](nb::handle item) {
      const Tensor* tensor = as_tensor(item);
      if (tensor == nullptr || !(is_operand || tensor->is_symbol())) return nb::borrow(item);
      symbols.push_back(*tensor);
      return nb::borrow(hole());
    }));
  }

  std::vector<nb::object> filled(TensorList tensors) const {
    std::vector<nb::object> values;
    size_t next = 0;
    for (const nb::object& value : values_) {
      values.push_back(replace(value, [&](nb::handle item) {
        return item.is(hole()) ? to_python(tensors[next++]) : nb::borrow(item);
      }));
    }
    return values;
  }

  nb::object call(TensorList tensors) const {
    const std::vector<nb::object> values = filled(tensors);
    std::vector<PyObject*> pointers;
    for (const nb::object& value : values) pointers.push_back(value.ptr());
    return definition_.invoke(pointers, names_);
  }

 private:
  static nb::object replace(nb::handle value, FunctionRef<nb::object(nb::handle)> change) {
    if (!is_sequence(value)) return change(value);
    nb::list items;
    for (const nb::handle item : value) items.append(replace(item, change));
    return items;
  }

  const Definition& definition_;
  Definition::Names names_;
  std::vector<nb::object> values_;
};

/// Whether a symbol in a parameter of this annotation stands for plain numbers.
bool is_late(std::string_view annotation, const Tensor& symbol) {
  if (annotation == "Any") return is_integer(symbol.dtype());
  return std::ranges::any_of(std::array{"int | ", "float | ", "complex | Tensor", "bool"},
                             [&](const char* start) { return annotation.starts_with(start); });
}

bool names_axes(std::string_view parameter) {
  return std::ranges::count(std::array{"axis", "perm", "source", "destination"}, parameter) > 0;
}

/// Values for the late numbers of one experiment: the first, and the others, each `step` above the
/// one before.
struct Trial {
  int64_t first;
  int64_t others;
  int64_t step = 0;
};

std::vector<Trial> trials() {
  std::vector<Trial> all{{-1, 1}, {1, -1}, {1, 2}, {2, 1}, {0, 1, 1}};
  for (int64_t value = -1; value <= kMaxRank; ++value) all.push_back({value, value});
  // A size may stay put for all small numbers, as that of arange(50, end) does.
  constexpr int64_t kFar = int64_t{1} << 30;
  all.insert(all.end(), {{kFar, kFar}, {-kFar, -kFar}});
  return all;
}

class Experiments {
 public:
  Experiments(const Check& check, const Arguments& arguments, TensorList symbols,
              std::vector<bool> late)
      : check_(check), arguments_(arguments), symbols_(symbols), late_(std::move(late)) {}

  /// Returns the result of one trial that succeeded, and its tensors' specs in `specs`.
  nb::object run(std::vector<Spec>& specs, std::optional<size_t> shape_argument,
                 int64_t late_axes) {
    nb::object example;
    std::exception_ptr failure;
    int successes = 0;
    for (const Trial trial : trials()) {
      const std::shared_ptr<Program> scratch = Program::create();
      const ModeGuard recording({grad_enabled(), scratch.get()});
      const Tensors inputs = stand_ins(*scratch, trial);
      try {
        example = arguments_.call(inputs);
      } catch (const Error&) {
        failure = std::current_exception();
        continue;
      }
      if (as_tensor(example) == nullptr && !is_sequence(example)) return {};
      merge(from_python<Tensors>(example, {check_.op, "its result"}), specs, successes++ == 0);
    }
    if (successes == 0) std::rethrow_exception(failure);
    // The trials hold every single axis, but few of the sets of them.
    if (successes == 1 || shape_argument || late_axes > 1) doubt(specs, shape_argument);
    return example;
  }

 private:
  Tensors stand_ins(Program& scratch, Trial trial) const {
    Tensors inputs;
    int64_t value = trial.first;
    for (size_t i = 0; i < symbols_.size(); ++i) {
      const Spec& spec = symbols_[i].spec();
      if (!late_[i]) {
        inputs.push_back(scratch.symbol(scratch.declare_outputs("input", {&spec, 1}, true)[0]));
        continue;
      }
      check_.value(symbols_[i].size() != kUnknown && symbols_[i].size() <= 1024, "variable '",
                   symbols_[i].symbol()->name(),
                   "' must hold a few numbers, and a known count of them");
      const Array numbers(spec, Place{});
      for (int64_t at = 0; at < numbers.size(); ++at) {
        Scalar(std::exchange(value, std::exchange(trial.others, trial.others + trial.step)))
            .store(numbers.data() + at * numbers.item_size(), spec.dtype);
      }
      inputs.emplace_back(numbers);
    }
    return inputs;
  }

  void merge(const Tensors& results, std::vector<Spec>& specs, bool is_first) const {
    for (size_t i = 0; is_first && i < results.size(); ++i) specs.push_back(results[i].spec());
    check_.value(results.size() == specs.size(), "the number of its results depends on a variable");
    for (size_t i = 0; i < specs.size(); ++i) {
      Shape& shape = specs[i].shape;
      check_.value(results[i].rank() == shape.rank(),
                   "the rank of its result depends on a variable");
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] != results[i].shape(axis)) shape[axis] = kUnknown;
      }
    }
  }

  /// Where few trials can succeed, their agreement proves nothing: only stated sizes are known.
  void doubt(std::vector<Spec>& specs, std::optional<size_t> shape_argument) const {
    Shape stated;
    if (shape_argument) {
      const Tensors inputs = stand_ins(*Program::create(), {kUnknown, kUnknown});
      stated = from_python<Dims>(arguments_.filled(inputs)[*shape_argument], {check_.op, "shape"});
    }
    for (Spec& spec : specs) {
      for (int axis = 0; axis < spec.shape.rank(); ++axis) {
        if (stated.rank() != spec.shape.rank() || stated[axis] < 0) spec.shape[axis] = kUnknown;
      }
    }
  }

  const Check& check_;
  const Arguments& arguments_;
  TensorList symbols_;
  std::vector<bool> late_;
};

}  // namespace

std::optional<nb::object> record_late_call(const Definition& definition, Definition::Values values,
                                           Definition::Names names) {
  const Check check{names[0].function};
  const std::vector<std::string> annotations = definition.types();
  const auto arguments = std::make_shared<Arguments>(definition, names);
  Tensors symbols;
  std::vector<bool> late;
  std::optional<size_t> shape_argument;
  int64_t late_axes = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    arguments->add(values[i], annotations[i].starts_with("Tensor"), symbols);
    while (late.size() < symbols.size()) {
      late.push_back(is_late(annotations[i], symbols[late.size()]));
      if (late.back() && names[i].name == "shape") shape_argument = i;
      if (late.back() && names_axes(names[i].name)) late_axes += symbols[late.size() - 1].size();
    }
  }
  // A write in place would go to a stand-in, and Python's protocols need their answers now.
  if (check.op.ends_with('_') || std::ranges::count(late, true) == 0) return std::nullopt;

  std::vector<Spec> specs;
  const nb::object example =
      Experiments(check, *arguments, symbols, late).run(specs, shape_argument, late_axes);
  if (!example.is_valid()) return std::nullopt;
  const auto run = [arguments, op = check.op](TensorList inputs) {
    const Locked gil;
    return from_python<Tensors>(arguments->call(inputs), {op, "its result"});
  };
  std::vector<Scalar> flags;
  for (const bool flag : late) flags.emplace_back(flag);
  // With these, an exporter can make the call again and see where the late numbers go.
  const Attributes attributes{{"is_late", flags}};
  const Tensors results = program_for(check, symbols)
                              .record({check.op, attributes, run, grad_enabled()}, symbols, specs);
  if (PyTuple_Check(example.ptr())) return to_python(Tuple{results});
  return is_sequence(example) ? to_python(results) : to_python(results[0]);
}

}  // namespace umiak::python
