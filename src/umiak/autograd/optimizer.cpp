#include "umiak/autograd/optimizer.h"

#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/ops/creation/creation.h"

namespace umiak {
namespace {

int moments_of(const Sgd& /*rule*/) { return 0; }
int moments_of(const Momentum& /*rule*/) { return 1; }
int moments_of(const Adagrad& /*rule*/) { return 1; }
int moments_of(const RmsProp& rule) { return rule.centered ? 3 : 2; }
int moments_of(const Adam& rule) { return rule.amsgrad ? 3 : 2; }

}  // namespace

Optimizer::Optimizer(const UpdateRule& rule, TensorList parameters, double learning_rate)
    : learning_rate_(learning_rate) {
  const int moments = std::visit([](const auto& its) { return moments_of(its); }, rule);
  for (const Tensor& parameter : parameters) {
    const DType dtype = parameter.dtype();
    Check{"Optimizer"}.type(dtype == DType::Float32 || dtype == DType::Float64,
                            "needs parameters of float32 or float64, got ", dtype);
    parameter.set_stop_gradient(false);
    Tensors& state = steps_.emplace_back(Step{rule, parameter}).state;
    for (int i = 0; i < moments; ++i) state.push_back(zeros_like(parameter));
    if (const auto* adam = std::get_if<Adam>(&rule)) {
      for (const double beta : {adam->beta1, adam->beta2})
        state.push_back(full({{1}, dtype}, beta));
    }
  }
}

void Optimizer::step() {
  const NoGrad no_grad;
  for (Step step : steps_) {
    step.grad = grad_of(step.param);
    if (!step.grad.defined()) continue;
    step.learning_rate = learning_rate_;
    optimize(step);
    clear_grad(step.param, false);
  }
}

}  // namespace umiak
