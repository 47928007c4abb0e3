#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/cycles.h"
#include "bindings/tensor/memory.h"
#include "bindings/tensor/numpy.h"
#include "umiak/autograd/engine.h"
#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/gradients.h"

namespace umiak::python {
namespace {

using Seeds = std::optional<std::vector<std::optional<Tensor>>>;

Tensors seeds_of(const Seeds& given) {
  Tensors seeds;
  if (!given) return seeds;
  for (const std::optional<Tensor>& seed : *given) seeds.push_back(seed.value_or(Tensor()));
  return seeds;
}

std::vector<std::optional<Tensor>> gradients(const Tensors& outputs, const Tensors& inputs,
                                             const Seeds& seeds, std::optional<bool> retain_graph,
                                             bool create_graph, bool only_inputs, bool allow_unused,
                                             const std::optional<Tensors>& no_grad_vars) {
  Check{"grad"}.value(only_inputs, "only_inputs=False is not supported");
  const Tensors constants = no_grad_vars.value_or(Tensors{});
  if (!outputs.empty() && outputs[0].is_symbol()) {
    const Tensors symbols = append_gradients(outputs, inputs, seeds_of(seeds), constants);
    Check{"grad"}.value(
        allow_unused || std::ranges::all_of(symbols, &Tensor::defined),
        "an input does not affect the outputs; pass allow_unused=True to get None for it");
    for (const Tensor& symbol : symbols) {
      if (symbol.defined() && !create_graph) symbol.set_stop_gradient(true);
    }
    return {symbols.begin(), symbols.end()};
  }
  const Tensors results =
      grad(outputs, inputs, seeds_of(seeds),
           {retain_graph.value_or(create_graph), create_graph, allow_unused, constants});
  return {results.begin(), results.end()};
}

/// `gradients`, which sees the values of sparse tensors in their place.
nb::object any_gradients(nb::handle outputs, nb::handle inputs, nb::handle seeds,
                         std::optional<bool> retain_graph, bool create_graph, bool only_inputs,
                         bool allow_unused, const std::optional<Tensors>& no_grad_vars) {
  const auto from = from_python<Tensors>(outputs, {"grad", "outputs"});
  const auto to = from_python<Tensors>(inputs, {"grad", "inputs"});
  if (std::ranges::any_of(from, is_coo_or_csr) || std::ranges::any_of(to, is_coo_or_csr)) {
    return nb::module_::import_("umiak.sparse._tensor")
        .attr("grad")(outputs, inputs, seeds, to_python(retain_graph), create_graph, only_inputs,
                      allow_unused, to_python(no_grad_vars));
  }
  return to_python(gradients(from, to, from_python<Seeds>(seeds, {"grad", "grad_outputs"}),
                             retain_graph, create_graph, only_inputs, allow_unused, no_grad_vars));
}

nb::object register_hook(const Tensor& self, nb::handle hook) {
  if (PyCallable_Check(hook.ptr()) == 0) Argument{"register_hook", "hook"}.refuse(hook, "callable");
  return nb::cast(add_hook(
      self, [function = held_by(home_of(self.edge()).node.get(), hook)](const Tensor& gradient) {
        const Locked gil;
        const nb::object result = call_back(function.get(), nb::make_tuple(to_python(gradient)));
        if (result.is_none()) return Tensor();
        return from_python<Tensor>(result, {"register_hook", "a hook's result"});
      }));
}

nb::object gradient_as_numpy(const Tensor& self) {
  const Tensor gradient = grad_of(self);
  if (!gradient.defined()) return nb::none();
  if (!gradient.is_sparse()) return to_numpy(gradient.array());
  return nb::make_tuple(to_numpy(gradient.array()), to_numpy(gradient.sparse().rows));
}

/// A node of the backward graph, to look at.
struct NodeHandle {
  std::shared_ptr<GradNode> node;

  static nb::object of(const Edge& edge) {
    return edge.node ? nb::cast(NodeHandle{edge.node}) : nb::none();
  }
};

void define_nodes(Api& api) {
  nb::class_<NodeHandle>(api.module(), "GradNode", "A step of the backward pass.")
      .def(
          "name", [](const NodeHandle& self) { return to_python(std::string(self.node->name())); },
          "Returns the name of its op.")
      .def(
          "node_ptr",
          [](const NodeHandle& self) { return reinterpret_cast<intptr_t>(self.node.get()); },
          "Returns a number that no other living node has.")
      .def_prop_ro(
          "next_functions",
          [](const NodeHandle& self) {
            nb::list nodes;
            for (const GradNode::Value& input : self.node->inputs())
              nodes.append(NodeHandle::of(input.edge));
            return nodes;
          },
          "For each input of the op, its node or None.");
  api.property("grad_fn", "The node that its gradient goes to, or None.", [](const Tensor& self) {
    return NodeHandle::of(self.needs_gradient() ? self.edge() : Edge{});
  });
}

const Family kAutograd([](Api& api) {
  define_nodes(api);
  nb::class_<HookHandle>(api.module(), "HookHandle")
      .def("remove", &HookHandle::remove, "Removes the hook, and returns whether it was there.");

  api.property(
      "stop_gradient", "Whether gradients stop here.",
      [](const Tensor& self) { return self.stop_gradient(); },
      [](const Tensor& self, bool stop) { self.set_stop_gradient(stop); });
  api.property("is_leaf", "Whether no recorded op made it.",
               [](const Tensor& self) { return self.is_leaf(); });
  api.property(
      "grad", "The gradient that backward passes have collected, dense or SelectedRows, or None.",
      [](const Tensor& self) { return std::optional(grad_of(self)); },
      [](const Tensor& self, const std::optional<Tensor>& gradient) {
        set_grad(self, gradient.value_or(Tensor()));
      });
  api.member("gradient(self)", "Returns `grad` as NumPy; a sparse one as (values, rows).",
             gradient_as_numpy);
  api.member("backward(self, grad_tensor=None, retain_graph=False)",
             "Adds its gradient to the `grad` of every leaf that it depends on.",
             [](const Tensor& self, const std::optional<Tensor>& seed, bool retain_graph) {
               const Tensor given = seed.value_or(Tensor());
               backward({&self, 1}, {&given, 1}, retain_graph);
             });
  api.member("clear_gradient(self, set_to_zero=True)", "Zeroes or removes `grad`.", clear_grad);
  api.member("clear_grad(self, set_to_zero=True)", "Zeroes or removes `grad`.", clear_grad);
  api.member("retain_grads(self)", "Has it collect `grad` although it is no leaf, if it takes one.",
             [](const Tensor& self) {
               if (self.is_symbol() || !self.stop_gradient()) retain_grad(self);
             });
  api.member("register_hook(self, hook)",
             "Has `hook(gradient)` see, and perhaps replace, its gradient. Returns a handle.",
             register_hook);
  api.internal(
      "watch_grad(leaf, complete, finished)",
      "Has `backward` call `complete(gradient)` as early as it can, and `finished()` last.",
      [](const Tensor& leaf, nb::handle complete, nb::handle finished) {
        watch_grad(leaf, {[call = nb::borrow(complete)](const Tensor& gradient) {
                            call(to_python(gradient));
                          },
                          [call = nb::borrow(finished)] { call(); }});
      });
  api.member("detach(self)", "Returns a tensor on the same memory, without a history.",
             [](const Tensor& self) { return self.detach(); });

  api.function(
      "grad(outputs, inputs, grad_outputs=None, retain_graph=None, create_graph=False, "
      "only_inputs=True, allow_unused=False, no_grad_vars=None)",
      "Returns the gradients of `outputs` with respect to `inputs`, and changes no `grad`.",
      any_gradients);
  api.internal("append_gradients(targets, inputs, target_gradients, no_grad_set)",
               "Appends a backward pass to a program, and returns the gradients' variables.",
               [](const Tensors& targets, const Tensors& inputs, const Seeds& seeds,
                  const Tensors& constants) {
                 const Tensors symbols =
                     append_gradients(targets, inputs, seeds_of(seeds), constants);
                 return std::vector<std::optional<Tensor>>(symbols.begin(), symbols.end());
               });
  api.function("is_grad_enabled()", "Returns whether this thread records gradients.", grad_enabled);
  api.internal("set_grad_enabled(mode)", "Sets whether this thread records gradients.",
               [](bool enabled) { mode().grad_enabled = enabled; });
  api.internal("backward(tensors, grad_tensors=None, retain_graph=False)",
               "Runs one backward pass from several tensors.",
               [](const Tensors& outputs, const Seeds& seeds, bool retain_graph) {
                 backward(outputs, seeds_of(seeds), retain_graph);
               });
});

}  // namespace
}  // namespace umiak::python
