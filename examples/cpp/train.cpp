// Learns whether two ids have the same parity, with a sparse embedding and one hidden layer.

#include <umiak.h>

#include <iostream>

int main() {
  using namespace umiak;
  constexpr int64_t kIds = 100;
  constexpr int64_t kWidth = 8;
  constexpr int64_t kHidden = 32;
  constexpr int64_t kBatch = 256;

  set_generator_state({.seed = 1});
  const Tensor table = normal({{kIds, kWidth}}, 0, 0.3);
  const Tensor hidden = normal({{2 * kWidth, kHidden}}, 0, 0.3);
  const Tensor bias = zeros({{kHidden}});
  const Tensor last = normal({{kHidden, 2}}, 0, 0.3);
  Optimizer adam(Adam{.lazy = true}, Tensors{table, hidden, bias, last}, 0.02);

  const auto draw = [] { return randint({{kBatch, 2}, DType::Int64}, 0, kIds); };
  const auto label = [](const Tensor& ids) { return remainder(sum(ids, {1}), 2); };
  const auto logits = [&](const Tensor& ids) {
    const Tensor rows = embedding(ids, table, {.sparse = true});
    return matmul(relu(linear(flatten(rows, 1), hidden, bias)), last);
  };

  for (int step = 0; step <= 300; ++step) {
    const Tensor ids = draw();
    const Tensor loss = cross_entropy(logits(ids), label(ids));
    backward(Tensors{loss});
    adam.step();
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << loss.item() << '\n';
  }

  const NoGrad no_grad;
  const Tensor ids = draw();
  const Tensor hits = equal(argmax(logits(ids), 1), label(ids));
  std::cout << "accuracy " << mean(cast(hits, DType::Float32)).item() << '\n';
}
