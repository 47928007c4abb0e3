#include "umiak/ops/computed/call.h"

#include "umiak/dispatch/mode.h"

namespace umiak::computed {
namespace {

/// Gives each op's results their specs, and keeps nothing.
class Inference final : public Recorder {
 public:
  Tensor variable(const Spec& spec) const { return {symbol_, spec, true}; }

  Tensors record(DeferredCall /*call*/, TensorList /*inputs*/,
                 std::span<const Spec> outputs) override {
    Tensors results;
    for (const Spec& spec : outputs) results.push_back(variable(spec));
    return results;
  }

 private:
  struct Nameless final : Symbol {
    explicit Nameless(Recorder& its_owner) : owner(its_owner) {}
    const std::string& name() const override { return label; }
    bool is_leaf() const override { return false; }
    void set_stop_gradient(bool /*stop*/) override {}
    Recorder& recorder() const override { return owner; }

    Recorder& owner;
    std::string label;
  };

  std::shared_ptr<Symbol> symbol_ = std::make_shared<Nameless>(*this);
};

}  // namespace

std::vector<Spec> specs_of(FunctionRef<Tensors()> build) {
  Inference inference;
  const ModeGuard inferring({.grad_enabled = false, .recorder = &inference});
  std::vector<Spec> specs;
  for (const Tensor& result : build()) specs.push_back(result.spec());
  return specs;
}

Tensor of_any_size(const Tensor& x) {
  return dynamic_cast<Inference&>(*mode().recorder)
      .variable({Shape::filled(x.rank(), kUnknown), x.dtype()});
}

Tensors of_any_size(const Tensors& list) {
  Tensors stand_ins;
  for (const Tensor& x : list) stand_ins.push_back(of_any_size(x));
  return stand_ins;
}

Tensors detail::Recording::finish(std::span<const Spec> outputs,
                                  std::function<Tensors(Inputs, bool)> run) {
  const auto runner = [&, count = operands_.size()](bool is_test) {
    return [run, count, is_test](TensorList all) {
      return run({all.first(count), all.subspan(count)}, is_test);
    };
  };
  call_.run = runner(false);
  call_.run_for_test = runner(true);
  call_.differentiable = grad_enabled();
  Recorder& recorder =
      mode().recorder != nullptr ? *mode().recorder : numbers_[0].symbol()->recorder();
  Tensors inputs = operands_;
  inputs.insert(inputs.end(), numbers_.begin(), numbers_.end());
  return recorder.record(std::move(call_), inputs, outputs);
}

Dims detail::some_axes(const Integers& axes) {
  Dims chosen = axes.known();
  for (int i = 0; i < chosen.rank(); ++i) {
    if (!axes.is_computed(static_cast<size_t>(i))) continue;
    int64_t free = 0;
    while (chosen.contains(free)) ++free;
    chosen[i] = free;
  }
  return chosen;
}

}  // namespace umiak::computed
