#include "umiak/autograd/engine.h"

#include <gtest/gtest.h>

#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sparse/optimizer.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

Tensor leaf(const Shape& shape, double value) {
  const Tensor tensor = full({shape, DType::Float64}, value);
  tensor.set_stop_gradient(false);
  return tensor;
}

TEST(Engine, SumsTheGradientOfABroadcastInput) {
  const Tensor x = leaf({}, 3);
  backward(Tensors{x * x * ones({{2, 5}, DType::Float64})});
  EXPECT_EQ(grad_of(x).item().real(), 60);
}

TEST(Engine, DifferentiatesItsOwnGradients) {
  const Tensor x = leaf({}, 3);
  const Tensors first =
      grad(Tensors{x * x * x}, {&x, 1}, {}, {.retain_graph = true, .create_graph = true});
  EXPECT_EQ(grad(first, {&x, 1})[0].item().real(), 18);
}

TEST(Engine, RecordsNothingUnderNoGrad) {
  const Tensor x = leaf({}, 3);
  const NoGrad no_grad;
  EXPECT_TRUE((x * x).stop_gradient());
}

TEST(Engine, LeavesNoCycleThroughASavedOutput) {
  std::weak_ptr<GradNode> node = exp(leaf({}, 1)).edge().node;
  EXPECT_TRUE(node.expired());
}

TEST(Engine, TrainsOnlyTheRowsThatWereRead) {
  const Tensor table = leaf({4, 2}, 1);
  backward(Tensors{embedding(full({{3}, DType::Int64}, 2), table, {.sparse = true})});
  ASSERT_TRUE(grad_of(table).is_sparse());
  optimize({Sgd{}, table, grad_of(table), 0.25});
  EXPECT_EQ(getitem(table, {2, 0}).item().real(), 0.25);
  EXPECT_EQ(sum(table).item().real(), 6.5);
}

}  // namespace
}  // namespace umiak
