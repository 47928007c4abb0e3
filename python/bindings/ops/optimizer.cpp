#include "umiak/ops/sparse/optimizer.h"

#include "bindings/machinery/api.h"
#include "bindings/ops/embedding_table.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sparse/compression.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::python {
namespace {

using MaybeTensor = std::optional<Tensor>;
using MaybeScale = std::optional<Operand>;

void step(const UpdateRule& rule, const Tensor& param, const Tensor& grad, const Operand& rate,
          Tensors state, double l1, double l2, const MaybeScale& scale, const MaybeTensor& master,
          nb::handle table) {
  optimize({rule, param, grad, rate, std::move(state), scale.value_or(1), l1, l2,
            master.value_or(Tensor()), shared_table(table)});
}

/// Ends a signature with the keywords that every rule takes.
std::string with_shared(const std::string& start) {
  return start + " l1=0, l2=0, grad_scale=None, master=None, table=None)";
}

const Family kOptimizers([](Api& api) {
  api.internal(with_shared("sgd(param, grad, lr, *,"), "Takes a step of gradient descent.",
               [](const Tensor& param, const Tensor& grad, const Operand& rate, double l1,
                  double l2, const MaybeScale& scale, const MaybeTensor& master, nb::handle table) {
                 step(Sgd{}, param, grad, rate, {}, l1, l2, scale, master, table);
               });
  api.internal(with_shared("momentum(param, grad, lr, velocity, mu, nesterov, *,"),
               "Takes a step with momentum.",
               [](const Tensor& param, const Tensor& grad, const Operand& rate,
                  const Tensor& velocity, double mu, bool nesterov, double l1, double l2,
                  const MaybeScale& scale, const MaybeTensor& master, nb::handle table) {
                 step(Momentum{mu, nesterov}, param, grad, rate, {velocity}, l1, l2, scale, master,
                      table);
               });
  api.internal(with_shared("adagrad(param, grad, lr, moment, epsilon, *,"),
               "Takes an Adagrad step.",
               [](const Tensor& param, const Tensor& grad, const Operand& rate,
                  const Tensor& moment, double epsilon, double l1, double l2,
                  const MaybeScale& scale, const MaybeTensor& master, nb::handle table) {
                 step(Adagrad{epsilon}, param, grad, rate, {moment}, l1, l2, scale, master, table);
               });
  api.internal(
      "row_wise_adagrad(param, grad, lr, moment, epsilon, *, l1=0, l2=0, table=None)",
      "Takes an Adagrad step with one moment for each row.",
      [](const Tensor& param, const Tensor& grad, const Operand& rate, const Tensor& moment,
         double epsilon, double l1, double l2, nb::handle table) {
        optimize_by_row(
            {Adagrad{epsilon}, param, grad, rate, {moment}, 1, l1, l2, {}, shared_table(table)});
      });
  api.internal(with_shared("rmsprop(param, grad, lr, mean_square, momentum_state, mean_grad, rho, "
                           "epsilon, momentum, *,"),
               "Takes an RMSProp step, centered if there is a mean gradient.",
               [](const Tensor& param, const Tensor& grad, const Operand& rate,
                  const Tensor& mean_square, const Tensor& velocity, const MaybeTensor& mean_grad,
                  double rho, double epsilon, double momentum, double l1, double l2,
                  const MaybeScale& scale, const MaybeTensor& master, nb::handle table) {
                 Tensors state{mean_square, velocity};
                 if (mean_grad) state.push_back(*mean_grad);
                 step(RmsProp{rho, epsilon, momentum, mean_grad.has_value()}, param, grad, rate,
                      std::move(state), l1, l2, scale, master, table);
               });
  api.internal(
      with_shared(
          "adam(param, grad, lr, moment1, moment2, beta1_pow, beta2_pow, beta1, "
          "beta2, epsilon, *, lazy=False, early_epsilon=False, weight_decay=0, moment2_max=None,"),
      "Takes an Adam step, and advances the powers of the betas.",
      [](const Tensor& param, const Tensor& grad, const Operand& rate, const Tensor& moment1,
         const Tensor& moment2, const Tensor& power1, const Tensor& power2, double beta1,
         double beta2, double epsilon, bool lazy, bool early_epsilon, double decay,
         const MaybeTensor& largest, double l1, double l2, const MaybeScale& scale,
         const MaybeTensor& master, nb::handle table) {
        Tensors state{moment1, moment2, power1, power2};
        if (largest) state.insert(state.begin() + 2, *largest);
        step(Adam{beta1, beta2, epsilon, decay, largest.has_value(), lazy, early_epsilon}, param,
             grad, rate, std::move(state), l1, l2, scale, master, table);
      });

  api.internal("compress_gradient(grad, velocity, residual, mu, nesterov, k)",
               "Returns the next velocity and residual, and the message of the k largest elements.",
               [](const Tensor& grad, const Tensor& velocity, const Tensor& residual, double mu,
                  bool nesterov, int64_t k) {
                 const Compressed sent =
                     compress_gradient(grad, velocity, residual, {mu, nesterov}, k);
                 return Tuple{{sent.velocity, sent.residual, sent.message}};
               });
  api.internal("unscale(grad, scale)",
               "Returns the gradient over the scale, and whether all of it is finite.",
               [](const Tensor& grad, double scale) {
                 const Tensor values = values_of(grad) * (1 / scale);
                 return Tuple{{with_rows_of(grad, values), all(isfinite(values))}};
               });
  api.internal("clip_by_value(grad, min, max)", "Returns the gradient held between the bounds.",
               clip_by_value);
  api.internal("clip_by_norm(grad, max_norm)", "Returns the gradient with a bounded norm.",
               clip_by_norm);
  api.internal(
      "clip_by_global_norm(grads, max_norm)",
      "Returns the gradients, scaled alike so that their joint norm is bounded.",
      [](const Tensors& grads, double limit) { return clip_by_global_norm(grads, limit); });
});

}  // namespace
}  // namespace umiak::python
