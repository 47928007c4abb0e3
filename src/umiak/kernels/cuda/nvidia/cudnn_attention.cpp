// Attention by cuDNN's fused kernels, through NVIDIA's C++ front end.

#include <cudnn_frontend.h>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/cudnn.h"
#include "umiak/kernels/cuda/nvidia/plans.h"

namespace umiak::cuda::library {
namespace {

namespace fe = cudnn_frontend;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

enum Port : uint8_t {
  kQuery = 1,
  kKey,
  kValue,
  kBias,
  kOut,
  kLogSums,
  kSeed,
  kOffset,
  kGrad,
  kQueryGrad,
  kKeyGrad,
  kValueGrad
};

/// The graph of the forward or the backward pass for one shape, if cuDNN has kernels for it.
class Plan {
 public:
  static constexpr size_t kMostKept = 1024;

  Plan(cudnnHandle_t handle, const FusedAttention& how, const AttentionArrays& arrays, bool is_grad)
      : handle_(handle) {
    const bool is_brain = arrays.query.dtype() == DType::BFloat16;
    graph_.set_io_data_type(is_brain ? fe::DataType_t::BFLOAT16 : fe::DataType_t::HALF)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    describe(how, arrays, is_grad);
    const fe::error_t status = graph_.build(handle, {fe::HeurMode_t::A});
    exists_ = status.is_good();
    if (!exists_ && is_card_full()) throw_from("cuDNN", status.err_msg);
  }

  bool exists() const { return exists_; }

  void run(std::unordered_map<int64_t, void*>& addresses) const {
    const Array workspace = room_for<std::byte>(graph_.get_workspace_size() + 1);
    const fe::error_t status = graph_.execute(handle_, addresses, pointer(workspace));
    if (status.is_bad()) throw_from("cuDNN", status.err_msg);
  }

 private:
  static Node dense(const Node& node, Port port, const Shape& shape) {
    const Dims strides = contiguous_strides(shape);
    node->set_uid(port).set_dim({shape.begin(), shape.end()});
    node->set_stride({strides.begin(), strides.end()});
    return node;
  }

  /// cuDNN names the heads before the positions.
  static Node by_head(const Node& node, Port port, const Shape& shape) {
    const Dims strides = contiguous_strides(shape);
    node->set_uid(port).set_dim({shape[0], shape[2], shape[1], shape[3]});
    node->set_stride({strides[0], strides[2], strides[1], strides[3]});
    return node;
  }

  Node input(fe::DataType_t type = fe::DataType_t::NOT_SET) {
    return graph_.tensor(fe::graph::Tensor_attributes().set_data_type(type));
  }

  void describe(const FusedAttention& how, const AttentionArrays& arrays, bool is_grad) {
    const Shape& queries = arrays.query.shape();
    const Shape outs = queries.replace(3, arrays.value.shape(3));
    const Shape sums{queries[0], queries[2], queries[1], 1};
    const Node query = by_head(input(), kQuery, queries);
    const Node key = by_head(input(), kKey, arrays.key.shape());
    const Node value = by_head(input(), kValue, arrays.value.shape());
    const auto with_options = [&](auto options) {
      options.set_attn_scale(static_cast<float>(how.scale)).set_causal_mask(how.causal);
      if (arrays.bias.has_data()) options.set_bias(dense(input(), kBias, arrays.bias.shape()));
      if (how.dropout != 0) {
        const auto number = [&](Port port) {
          return dense(input(fe::DataType_t::INT64), port, {1, 1, 1, 1});
        };
        options.set_dropout(static_cast<float>(how.dropout), number(kSeed), number(kOffset));
      }
      return options;
    };

    if (!is_grad) {
      const auto [out, log_sums] = graph_.sdpa(
          query, key, value, with_options(fe::graph::SDPA_attributes().set_generate_stats(true)));
      by_head(out, kOut, outs)->set_output(true);
      dense(log_sums, kLogSums, sums)->set_output(true).set_data_type(fe::DataType_t::FLOAT);
      return;
    }
    const auto [query_grad, key_grad, value_grad] = graph_.sdpa_backward(
        query, key, value, by_head(input(), kOut, outs), by_head(input(), kGrad, outs),
        dense(input(fe::DataType_t::FLOAT), kLogSums, sums),
        with_options(fe::graph::SDPA_backward_attributes().set_deterministic_algorithm(true)));
    by_head(query_grad, kQueryGrad, queries)->set_output(true);
    by_head(key_grad, kKeyGrad, arrays.key.shape())->set_output(true);
    by_head(value_grad, kValueGrad, arrays.value.shape())->set_output(true);
  }

  cudnnHandle_t handle_;
  fe::graph::Graph graph_;
  bool exists_ = false;
};

struct Planner : Cudnn {
  const Plan& find(const FusedAttention& how, const AttentionArrays& arrays, bool is_grad) {
    std::vector<int64_t> problem{is_grad, how.causal, std::bit_cast<int64_t>(how.scale),
                                 std::bit_cast<int64_t>(how.dropout),
                                 static_cast<int64_t>(arrays.query.dtype())};
    for (const Array* x : {&arrays.query, &arrays.key, &arrays.value, &arrays.bias}) {
      problem.insert(problem.end(), x->shape().begin(), x->shape().end());
    }
    return plans.find(problem, handle, how, arrays, is_grad);
  }

  Plans<Plan> plans;
};

void run(const FusedAttention& how, const AttentionArrays& arrays, bool is_grad,
         std::unordered_map<int64_t, void*> addresses) {
  addresses.insert({{kQuery, pointer(arrays.query)},
                    {kKey, pointer(arrays.key)},
                    {kValue, pointer(arrays.value)},
                    {kOut, pointer(arrays.out)},
                    {kLogSums, pointer(arrays.log_sums)}});
  if (arrays.bias.has_data()) addresses[kBias] = pointer(arrays.bias);
  const Array random = fresh({how.dropout != 0 ? 2 : 0}, DType::Int64);
  if (how.dropout != 0) {
    // cuDNN adds its offset to a position, so each stream gets a seed of its own and no offset.
    const std::array<uint32_t, 4> bits = how.stream.block(0);
    const auto seed = static_cast<int64_t>(uint64_t{bits[0]} << 31 ^ bits[1]);
    kernels().progression(seed, -seed, random);
    addresses.insert({{kSeed, pointer<int64_t>(random)}, {kOffset, pointer<int64_t>(random) + 1}});
  }
  Turn<Planner>()->find(how, arrays, is_grad).run(addresses);
}

}  // namespace

bool can_attend(const FusedAttention& how, const AttentionArrays& arrays, bool with_grad) {
  const Turn<Planner> planner;
  return planner->find(how, arrays, false).exists() &&
         (!with_grad || planner->find(how, arrays, true).exists());
}

void attend(const FusedAttention& how, const AttentionArrays& arrays) {
  run(how, arrays, false, {});
}

void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                 const AttentionGrads& out) {
  run(how, arrays, true,
      {{kGrad, pointer(grad)},
       {kQueryGrad, pointer(out.query)},
       {kKeyGrad, pointer(out.key)},
       {kValueGrad, pointer(out.value)}});
}

}  // namespace umiak::cuda::library
