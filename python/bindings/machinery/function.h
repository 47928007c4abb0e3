#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// A C++ function that Python calls as it would call Paddle's.
///
/// `signature` is Python's syntax for the parameters, after the function's name. The C++ function
/// takes them all in that order, but for two cases. `name` is Paddle's label for a call, has no
/// effect on results, and is not passed on. `*args` arrives as one tuple.
///
/// As in Paddle, `dim`, `input` and a few more are other keywords for `axis`, `x` and so on, and a
/// shape may be spread over the remaining arguments, as in `x.reshape(2, 3)`. A result that is the
/// first argument's tensor is that same Python object.
struct Definition {
  using Values = std::span<PyObject* const>;
  using Names = std::span<const Argument>;

  std::string signature;
  std::string doc;
  size_t arity = 0;
  std::function<nb::object(Values, Names)> invoke;

  /// The annotations of the parameters, then that of the result.
  std::function<std::vector<std::string>()> types;

  /// A Python function whose parameters stand in place of those in `signature`.
  nb::object prototype;

  std::string name() const { return signature.substr(0, signature.find('(')); }
};

/// The callable object. As an attribute of a class, it is a method.
nb::object make_function(Definition definition);

/// What such an object was made from. Throws for any other value.
const Definition& definition_of(nb::handle function);

template <class Result, class... Params>
Definition define(std::string signature, std::string doc, std::function<Result(Params...)> body) {
  const auto invoke = [body = std::move(body)](Definition::Values values, Definition::Names names) {
    return [&]<size_t... I>(std::index_sequence<I...>) -> nb::object {
      const auto run = [&] {
        return body(from_python<std::remove_cvref_t<Params>>(values[I], names[I])...);
      };
      if constexpr (std::is_void_v<Result>) {
        run();
        return nb::none();
      } else if constexpr (std::same_as<std::remove_cvref_t<Result>, Tensor> && sizeof...(I) > 0) {
        Tensor result = run();
        const Tensor* first = as_tensor(values[0]);
        if (first != nullptr && first->is(result)) return nb::borrow(values[0]);
        return to_python(std::move(result));
      } else {
        return to_python(run());
      }
    }(std::index_sequence_for<Params...>{});
  };
  const auto types = []() -> std::vector<std::string> {
    return {Convert<std::remove_cvref_t<Params>>::type()...,
            result_type<std::remove_cvref_t<Result>>()};
  };
  return {std::move(signature), std::move(doc), sizeof...(Params), invoke, types};
}

}  // namespace umiak::python
