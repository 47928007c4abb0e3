#include "bindings/tensor/memory.h"

#include "bindings/machinery/api.h"
#include "umiak/autograd/sink.h"
#include "umiak/dispatch/recorder.h"

namespace umiak::python {
namespace {

constexpr const char* kNoValue =
    "a tensor has no value, as it was made under LazyGuard or cleared: call initialize(), "
    "set_value or set_state_dict first";

/// A symbol of no program. Every read of a value and every op asks it for its name or its
/// recorder, so no kernel meets the missing memory.
class Uninitialized final : public Symbol {
 public:
  Uninitialized(Place place, std::string reason) : place_(place), reason_(std::move(reason)) {}

  const std::string& name() const override { fail(); }
  Recorder& recorder() const override { fail(); }
  bool is_leaf() const override { return true; }
  void set_stop_gradient(bool /*stop*/) override {}
  Place place() const { return place_; }

 private:
  [[noreturn]] void fail() const { throw Error(ErrorKind::Runtime, reason_); }

  Place place_;
  std::string reason_;
};

/// All that C++ sees of a COO or CSR tensor, whose parts Python holds. It keeps every op out as
/// `Uninitialized` does.
class SparseShell final : public Symbol {
 public:
  const std::string& name() const override { fail(); }
  Recorder& recorder() const override { fail(); }
  bool is_leaf() const override { return true; }
  void set_stop_gradient(bool /*stop*/) override { fail(); }

  [[noreturn]] static void fail() {
    throw Error(
        ErrorKind::Type,
        "needs a dense tensor, got a sparse one: use paddle.sparse, values() or to_dense()");
  }
};

const Uninitialized* as_uninitialized(const Tensor& tensor) {
  return dynamic_cast<const Uninitialized*>(tensor.symbol().get());
}

Tensor uninitialized(const Spec& spec, Place place, Edge edge, bool stop_gradient,
                     const std::string& reason = kNoValue) {
  Tensor tensor(std::make_shared<Uninitialized>(place, reason), spec, stop_gradient);
  tensor.set_edge(edge.node ? std::move(edge) : Edge{std::make_shared<LeafNode>()});
  tensor.set_stop_gradient(stop_gradient);
  return tensor;
}

void clear_data(const Tensor& self) {
  if (!is_initialized(self)) return;
  Check{"_clear_data"}.type(self.is_dense(), "needs a dense tensor that has a value");
  self.rebind(uninitialized(self.spec(), self.place(), self.edge(), self.stop_gradient()));
}

void widen_grad(const Tensor& leaf) {
  const bool stop = leaf.stop_gradient();
  leaf.set_stop_gradient(false);
  GradNode* node = leaf.edge().node.get();
  leaf.set_stop_gradient(stop);
  Check{"master_grad"}.type(node != nullptr && node->is_leaf(), "needs an eager parameter");
  const Tensor before = grad_of(leaf);
  const GradNode::Value wide{{leaf.shape(), compute_dtype(leaf.dtype())}, destination_of(leaf)};
  if (before.defined()) node->sink(0).grad = {make_private(follow_change(before, wide)), {}};
  static_cast<LeafNode*>(node)->changed = GradNode::Value{wide.spec, wide.place};
}

const Family kMemory([](Api& api) {
  api.internal("uninitialized(shape, dtype, place)", "Returns a tensor that has no memory.",
               [](const Shape& shape, DType dtype, Place place) {
                 return uninitialized({shape, dtype}, place, {}, true);
               });
  api.internal("withhold(tensor, reason)", "Lets go of its memory. An op on it raises that reason.",
               [](const Tensor& x, const std::string& reason) {
                 x.rebind(uninitialized(x.spec(), x.place(), x.edge(), x.stop_gradient(), reason));
               });
  api.internal("sparse_shell(shape, dtype)", "Returns a tensor that every op refuses as sparse.",
               [](const Shape& shape, DType dtype) {
                 return Tensor(std::make_shared<SparseShell>(), {shape, dtype}, true);
               });
  api.internal("widen_grad(leaf)", "Has a leaf of 16 bits collect its gradient in float32.",
               widen_grad);
  api.member("_is_initialized(self)", "Returns whether it has memory.", is_initialized);
  api.member("_clear_data(self)", "Lets go of its memory, and keeps its shape and dtype.",
             clear_data);
  api.member("_clear(self)", "Lets go of its memory.", clear_data);
  api.member(
      "_retype(self, dtype, place)", "Changes what one without memory will be.",
      [](const Tensor& self, DType dtype, Place place) {
        Check{"_retype"}.type(!is_initialized(self), "needs a tensor without memory");
        if (dtype != self.dtype() && self.edge().node->is_leaf()) {
          static_cast<LeafNode&>(*self.edge().node).changed.reset();
        }
        self.rebind(uninitialized({self.shape(), dtype}, place, self.edge(), self.stop_gradient()));
      });
  api.internal("grad_dtype(leaf)", "Returns the dtype in which it collects its gradient.",
               [](const Tensor& leaf) {
                 const auto* node = dynamic_cast<const LeafNode*>(leaf.edge().node.get());
                 return node != nullptr && node->changed ? node->changed->spec.dtype : leaf.dtype();
               });
  api.member("value(self)", "Returns itself.", [](nb::handle self) { return nb::borrow(self); });
  api.member("get_tensor(self)", "Returns a handle to its memory.", [](nb::handle self) {
    return nb::module_::import_("umiak.tensor._memory").attr("Memory")(self);
  });
  api.member("is_dist(self)", "Returns False: umiak has no auto-parallel tensors.",
             [](const Tensor& /*self*/) { return false; });
});

}  // namespace

bool is_initialized(const Tensor& tensor) { return as_uninitialized(tensor) == nullptr; }

bool is_coo_or_csr(const Tensor& tensor) {
  return dynamic_cast<const SparseShell*>(tensor.symbol().get()) != nullptr;
}

Place destination_of(const Tensor& tensor) {
  const Uninitialized* waiting = as_uninitialized(tensor);
  return waiting != nullptr ? waiting->place() : tensor.place();
}

}  // namespace umiak::python
