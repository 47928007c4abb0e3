// Python's collector needs each reference to be reported by exactly one object, but many tensors
// share a node. So, for the time of a full collection, the backward graph is mirrored in lists.

#include "bindings/tensor/cycles.h"

#include <map>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/tensor.h"
#include "umiak/dispatch/ownership.h"

namespace umiak::python {
namespace {

constexpr int kOldestGeneration = 2;

/// Reports a node's reference as its own.
struct Claim {
  std::shared_ptr<PyObject> object;
};

/// Guarded by the GIL.
struct Books {
  std::multimap<const GradNode*, std::weak_ptr<PyObject>> held;
  /// During a collection: the mirror of each tensor, and of what something else keeps alive too.
  std::unordered_map<PyObject*, nb::list> mirrors;
  std::vector<nb::list> roots;
  traverseproc traverse_attributes = nullptr;
};

/// Never destroyed, as nodes may outlive the statics.
Books& books() {
  static auto* const kBooks = new Books;
  return *kBooks;
}

int traverse_claim(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Claim>(self)->object.get());
  return 0;
}

int traverse_tensor(PyObject* self, visitproc visit, void* arg) {
  const Books& known = books();
  if (const auto found = known.mirrors.find(self); found != known.mirrors.end()) {
    Py_VISIT(found->second.ptr());
  }
  return known.traverse_attributes(self, visit, arg);
}

void mirror_graph() {
  Books& known = books();
  Ownership ownership;
  std::vector<std::pair<PyObject*, size_t>> tensors;
  const nb::list live = live_tensors();
  for (const nb::handle object : live) {
    tensors.emplace_back(object.ptr(), ownership.add(*nb::inst_ptr<Tensor>(object)));
  }
  const std::vector<Ownership::Part>& parts = ownership.parts();
  std::vector<nb::list> mirrors(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const size_t owned : parts[i].owned) mirrors[i].append(mirrors[owned]);
    const auto [first, last] = known.held.equal_range(parts[i].node);
    for (auto entry = first; entry != last; ++entry) mirrors[i].append(Claim{entry->second.lock()});
    if (parts[i].outside_references > 0) known.roots.push_back(mirrors[i]);
  }
  for (const auto& [tensor, part] : tensors) known.mirrors.emplace(tensor, mirrors[part]);
}

void on_collection(const nb::str& phase, const nb::dict& info) {
  if (phase.equal(nb::str("stop"))) {
    books().mirrors.clear();
    books().roots.clear();
  } else if (!books().held.empty() && nb::cast<int>(info["generation"]) == kOldestGeneration) {
    mirror_graph();
  }
}

const Family kCycles([](Api& api) {
  static std::array<PyType_Slot, 2> slots{
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse_claim)}}};
  const nb::class_<Claim> claim(api.module(), "_Claim", nb::type_slots(slots.data()));
});

/// A program without hooks and rules pays nothing.
void join_collections() {
  auto* tensor_type = reinterpret_cast<PyTypeObject*>(nb::type<Tensor>().ptr());
  books().traverse_attributes = std::exchange(tensor_type->tp_traverse, traverse_tensor);
  nb::module_::import_("gc").attr("callbacks").attr("append")(nb::cpp_function(on_collection));
}

}  // namespace

std::shared_ptr<PyObject> held_by(const GradNode* node, nb::handle object) {
  if (books().traverse_attributes == nullptr) join_collections();
  const auto entry = books().held.emplace(node, std::weak_ptr<PyObject>());
  std::shared_ptr<PyObject> held(object.inc_ref().ptr(), [entry](PyObject* released) {
    if (!nb::is_alive()) return;
    const Locked gil;
    books().held.erase(entry);
    Py_DECREF(released);
  });
  entry->second = held;
  return held;
}

}  // namespace umiak::python
