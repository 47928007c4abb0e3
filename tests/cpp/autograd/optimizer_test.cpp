#include "umiak/autograd/optimizer.h"

#include <gmock/gmock.h>

#include "umiak/autograd/engine.h"
#include "umiak/ops/elements.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// Where two steps down the squares take [1, -2].
std::vector<double> descend(const UpdateRule& rule) {
  const Tensor x = tensor_of(std::array{1.0, -2.0}, {2});
  Optimizer optimizer(rule, Tensors{x}, 0.1);
  for (int step = 0; step < 2; ++step) {
    backward(Tensors{x * x});
    optimizer.step();
  }
  optimizer.step();  // without a gradient
  return elements_of<double>(x);
}

TEST(Optimizer, KeepsEachRulesState) {
  const auto near = [](double a, double b) { return Pointwise(DoubleNear(1e-4), {a, b}); };
  EXPECT_THAT(descend(Sgd{}), near(0.64, -1.28));
  EXPECT_THAT(descend(Momentum{}), near(0.46, -0.92));
  EXPECT_THAT(descend(Adagrad{}), near(0.8331, -1.83113));
  EXPECT_THAT(descend(Adam{.amsgrad = true}), near(0.80041, -1.80017));
}

TEST(Optimizer, TakesANewRate) {
  const Tensor x = tensor_of(std::array{1.0}, {1});
  Optimizer optimizer(Sgd{}, Tensors{x}, 0.1);
  optimizer.set_learning_rate(0.25);
  backward(Tensors{x * x});
  optimizer.step();
  EXPECT_EQ(x.item().real(), 0.5);
}

TEST(Elements, MustFillTheShape) { EXPECT_THROW(tensor_of(std::array{1, 2, 3}, {2, 2}), Error); }

}  // namespace
}  // namespace umiak
