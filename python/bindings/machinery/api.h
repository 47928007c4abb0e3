#pragma once

#include "bindings/machinery/function.h"

namespace umiak::python {

/// Where Python finds a function. They combine with `|`.
enum Home : uint8_t {
  kOps = 1,         // paddle.f
  kTensor = 2,      // Tensor.f
  kFunctional = 4,  // paddle.nn.functional.f
  kLinalg = 8,      // paddle.linalg.f
  kFft = 16,        // paddle.fft.f
  kSignal = 32,     // paddle.signal.f
  kGeometric = 64,  // paddle.geometric.f
  kInternal = 128,  // for umiak's own Python code
};

/// Defines the extension's functions. `Definition` says how a signature is read, and `convert.h`
/// which types a body may take and return.
class Api {
 public:
  Api(nb::module_ module, nb::handle tensor_class);

  template <class Body>
  void add(int homes, std::string signature, std::string doc, Body body) {
    publish(homes, define(std::move(signature), std::move(doc), std::function(std::move(body))));
  }

  template <class Body>
  void method(std::string signature, std::string doc, Body body) {
    add(kOps | kTensor, std::move(signature), std::move(doc), std::move(body));
  }
  template <class Body>
  void function(std::string signature, std::string doc, Body body) {
    add(kOps, std::move(signature), std::move(doc), std::move(body));
  }
  template <class Body>
  void member(std::string signature, std::string doc, Body body) {
    add(kTensor, std::move(signature), std::move(doc), std::move(body));
  }
  template <class Body>
  void functional(std::string signature, std::string doc, Body body) {
    add(kFunctional, std::move(signature), std::move(doc), std::move(body));
  }
  template <class Body>
  void linalg(std::string signature, std::string doc, Body body) {
    add(kLinalg, std::move(signature), std::move(doc), std::move(body));
  }
  template <class Body>
  void internal(std::string signature, std::string doc, Body body) {
    add(kInternal, std::move(signature), std::move(doc), std::move(body));
  }

  /// A property of Tensor. `get` takes the tensor, and `set` the tensor and the new value.
  template <class Get>
  void property(const std::string& name, std::string doc, Get get) {
    publish_property(define(name + "(self)", std::move(doc), std::function(std::move(get))), {});
  }
  template <class Get, class Set>
  void property(const std::string& name, std::string doc, Get get, Set set) {
    publish_property(define(name + "(self)", std::move(doc), std::function(std::move(get))),
                     define(name + "(self, value)", "", std::function(std::move(set))));
  }

  nb::module_& module() { return module_; }
  nb::handle tensor_class() const { return tensor_class_; }

 private:
  void publish(int homes, Definition definition);
  void publish_property(Definition get, std::optional<Definition> set);

  nb::module_ module_;
  nb::handle tensor_class_;
  std::vector<std::pair<Home, nb::module_>> submodules_;
};

/// One file's definitions, which are made when the module is imported:
///
///     const Family kSorting([](Api& api) { api.method(...); });
class Family {
 public:
  explicit Family(void (*define)(Api&)) noexcept : define_(define), next_(first_) { first_ = this; }

  static void define_all(Api& api) {
    for (const Family* family = first_; family != nullptr; family = family->next_) {
      family->define_(api);
    }
  }

 private:
  static inline constinit const Family* first_ = nullptr;
  void (*define_)(Api&);
  const Family* next_;
};

}  // namespace umiak::python
