#pragma once

// A function declares that a program may compute an argument by taking it as a Computable. With
// constants it runs as ever. With variables, the program records it whole, and calls it when their
// values are there.

#include <tuple>

#include "umiak/core/function_ref.h"
#include "umiak/dispatch/recorder.h"
#include "umiak/ops/computed/computable.h"

namespace umiak::computed {

/// The specs of what `build` returns. Nothing is run or recorded.
std::vector<Spec> specs_of(FunctionRef<Tensors()> build);

/// Inside `specs_of`, a stand-in for `x` of which only the rank and the dtype are known.
Tensor of_any_size(const Tensor& x);
Tensors of_any_size(const Tensors& list);

namespace detail {

/// A recorded call's inputs: the operands, and then the variables for numbers.
struct Inputs {
  TensorList operands;
  TensorList numbers;

  static TensorList take(TensorList& list, size_t count) {
    return std::exchange(list, list.subspan(count)).first(count);
  }
};

/// Takes a call's arguments apart. For each, `add` returns what puts it together again from the
/// inputs of a run. That holds no variable, which would keep its own program alive.
class Recording {
 public:
  Recording(std::string_view op, std::string_view names) : call_{.type = op}, names_(names) {}

  auto add(const Tensor& x) {
    if (x.defined()) operands_.push_back(x);
    return [is_given = x.defined()](Inputs& inputs) {
      return is_given ? Inputs::take(inputs.operands, 1)[0] : Tensor();
    };
  }

  auto add(const Tensors& list) {
    operands_.insert(operands_.end(), list.begin(), list.end());
    return [count = list.size()](Inputs& inputs) {
      const TensorList taken = Inputs::take(inputs.operands, count);
      return Tensors(taken.begin(), taken.end());
    };
  }

  template <class T>
  auto add(const Computable<T>& argument) {
    const std::string_view name = next_name(names_);
    add_field(call_.attributes, name, argument.known());
    std::vector<size_t> holes;
    for (size_t i = 0; i < argument.size(); ++i) {
      if (!argument.is_computed(i)) continue;
      holes.push_back(i);
      numbers_.push_back(argument[i].tensor());
      call_.computed.emplace_back(name, i);
    }
    return [known = argument.known(), holes](Inputs& inputs) {
      Computable<T> whole(known);
      for (const size_t i : holes) whole.set(i, Inputs::take(inputs.numbers, 1)[0]);
      return whole;
    };
  }

  template <class Constant>
  auto add(const Constant& argument) {
    add_field(call_.attributes, next_name(names_), argument);
    return [argument](Inputs& /*inputs*/) { return argument; };
  }

  /// `run` is also told whether its program was cloned for testing.
  Tensors finish(std::span<const Spec> outputs, std::function<Tensors(Inputs, bool)> run);

 private:
  DeferredCall call_;
  std::string_view names_;
  Tensors operands_;
  Tensors numbers_;
};

template <class T>
bool is_computed(const T& argument) {
  if constexpr (requires { argument.known(); }) return argument.is_computed();
  return false;
}

template <class T>
const auto& known(const T& argument) {
  if constexpr (requires { argument.known(); }) {
    return argument.known();
  } else {
    return argument;
  }
}

template <class T>
T adapted(T argument, [[maybe_unused]] bool is_test) {
  if constexpr (requires { argument.for_test(); }) return is_test ? argument.for_test() : argument;
  return argument;
}

/// The first axes that it does not name, in place of its variables.
Dims some_axes(const Integers& axes);
inline int64_t some_axes(const Integer& /*axis*/) { return 0; }

}  // namespace detail

/// `function` of the arguments, as the op `name`. `names` has an attribute's name for each argument
/// that is no operand. `infer` takes the arguments as they are, and returns the results' specs.
template <class Infer, class Function, class... Arguments>
auto call(std::string_view name, std::string_view names, const Infer& infer,
          const Function& function, const Arguments&... arguments)
    -> decltype(function(detail::known(arguments)...)) {
  if (!(detail::is_computed(arguments) || ...)) return function(detail::known(arguments)...);
  detail::Recording recording(name, names);
  const std::tuple parts{recording.add(arguments)...};
  const auto run = [name, names, infer, function = std::decay_t<Function>(function), parts](
                       detail::Inputs inputs, bool is_test) {
    const auto restore = [&](const auto&... part) {
      return std::tuple<Arguments...>{detail::adapted(part(inputs), is_test)...};
    };
    const auto again = [&](const Arguments&... values) {
      return Tensors{computed::call(name, names, infer, function, values...)};
    };
    return std::apply(again, std::apply(restore, parts));
  };
  Tensors results = recording.finish(std::vector<Spec>{infer(arguments...)}, run);
  if constexpr (std::same_as<decltype(function(detail::known(arguments)...)), Tensor>) {
    return results[0];
  } else {
    return results;
  }
}

/// The shape rule of a function whose result has the spec of its first argument.
inline constexpr auto kLikeFirst = [](const Tensor& x, const auto&... /*rest*/) {
  return x.spec();
};

/// `call` for a function of some input, its axes and more. Other axes give results of the same
/// ranks, so that is all that the program knows.
template <class Function, class Input, class Axes, class... Rest>
auto along(std::string_view name, std::string_view names, const Function& function, const Input& x,
           const Computable<Axes>& axes, const Rest&... rest) {
  const auto infer = [function = std::decay_t<Function>(function)](
                         const Input& input, const Computable<Axes>& given, const Rest&... others) {
    std::vector<Spec> specs = specs_of(
        [&] { return Tensors{function(of_any_size(input), detail::some_axes(given), others...)}; });
    for (Spec& spec : specs) spec.shape = Shape::filled(spec.shape.rank(), kUnknown);
    return specs;
  };
  return computed::call(name, names, infer, function, x, axes, rest...);
}

}  // namespace umiak::computed
