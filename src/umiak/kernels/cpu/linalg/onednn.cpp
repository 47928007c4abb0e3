#include "umiak/kernels/cpu/linalg/onednn.h"

#include <omp.h>

#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "umiak/core/parallel.h"
#include "umiak/core/thread_pool.h"

namespace umiak::cpu {
namespace {

using Role = Convolution::Role;
using enum Convolution::Role;
using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;

constexpr auto kFloat = dnnl::memory::data_type::f32;

/// Each thread keeps this many prepared convolutions: the three passes of a large network. Inputs
/// of ever new sizes empty the cache, and oneDNN's own bounded one still has the generated code.
constexpr size_t kMostPrepared = 1024;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

Sizes sizes_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

Layout row_major(const Shape& shape) {
  return {sizes_of(shape), kFloat, sizes_of(contiguous_strides(shape))};
}

/// Memory from umiak's allocator, which keeps freed blocks for the next call.
struct Buffer {
  explicit Buffer(const Layout& layout)
      : bytes({{static_cast<int64_t>(layout.get_size())}, DType::UInt8}, Place{}),
        memory(layout, engine(), bytes.data()) {}

  Array bytes;
  dnnl::memory memory;
};

/// Version 2 takes the operation's arguments in a struct of their own.
template <class Primitive, class... Arguments>
auto describe(const std::tuple<Arguments...>& arguments, const auto&... hint) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return std::apply(
      [&](const Arguments&... each) {
#if DNNL_VERSION_MAJOR >= 3
        return typename Primitive::primitive_desc(engine(), each..., hint..., attributes);
#else
        return typename Primitive::primitive_desc({each...}, attributes, engine(), hint...);
#endif
      },
      arguments);
}

/// One pass of a convolution of given shapes, in the layouts that oneDNN likes best.
class Prepared {
 public:
  Prepared(const Convolution& how, const std::array<Array, 3>& arrays, bool biased)
      : wanted_(how.wanted) {
    std::array<Layout, 3> any;
    for (const Role role : {kInput, kWeight, kOutput}) {
      Shape shape = arrays[role].shape();
      if (role == kWeight && how.groups > 1) {
        shape = shape.splice(0, 1, {how.groups, shape[0] / how.groups});
      }
      operands_[role].plain = row_major(shape);
      any[role] = Layout(sizes_of(shape), kFloat, dnnl::memory::format_tag::any);
    }
    if (biased) bias_ = row_major({arrays[kOutput].shape(1)});
    choose(any, geometry(how.window, arrays[kInput].shape(), arrays[kOutput].shape()));

    for (const Role role : {kInput, kWeight, kOutput}) {
      Operand& operand = operands_[role];
      if (operand.chosen == operand.plain) continue;
      const Layout& from = role == wanted_ ? operand.chosen : operand.plain;
      const Layout& to = role == wanted_ ? operand.plain : operand.chosen;
      operand.reorder = dnnl::reorder(dnnl::reorder::primitive_desc(engine(), from, engine(), to));
    }
  }

  void run(const std::array<Array, 3>& arrays, const Array* bias) const {
    const dnnl::stream stream(engine());
    const Buffer scratch(scratch_);
    std::unordered_map<int, dnnl::memory> arguments{{DNNL_ARG_SCRATCHPAD, scratch.memory}};
    if (bias != nullptr) arguments[DNNL_ARG_BIAS] = dnnl::memory(bias_, engine(), bias->data());

    std::array<dnnl::memory, 3> plain;
    std::array<std::optional<Buffer>, 3> chosen;
    for (const Role role : {kInput, kWeight, kOutput}) {
      const Operand& operand = operands_[role];
      plain[role] = dnnl::memory(operand.plain, engine(), arrays[role].data());
      if (operand.reorder) chosen[role].emplace(operand.chosen);
      arguments[operand.argument] = chosen[role] ? chosen[role]->memory : plain[role];
      if (chosen[role] && role != wanted_) {
        operand.reorder.execute(stream, plain[role], chosen[role]->memory);
      }
    }
    primitive_.execute(stream, arguments);
    if (std::optional<Buffer>& result = chosen[wanted_]) {
      operands_[wanted_].reorder.execute(stream, result->memory, plain[wanted_]);
    }
  }

 private:
  struct Operand {
    Layout plain;
    Layout chosen;
    int argument = 0;
    /// Empty if the two layouts are one.
    dnnl::reorder reorder;
  };

  /// Strides, gaps between the window's elements, and the padding on either side.
  using Geometry = std::tuple<Sizes, Sizes, Sizes, Sizes>;

  static Geometry geometry(const Sliding& window, const Shape& input, const Shape& output) {
    Sizes gaps;
    Sizes after;
    for (int axis = 0; axis < window.size.rank(); ++axis) {
      const int64_t reach = (output[axis + 2] - 1) * window.stride[axis] + window.extent(axis);
      gaps.push_back(window.dilation[axis] - 1);
      after.push_back(std::max<int64_t>(reach - window.before[axis] - input[axis + 2], 0));
    }
    return {sizes_of(window.stride), gaps, sizes_of(window.before), after};
  }

  void choose(const std::array<Layout, 3>& any, const Geometry& geometry) {
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    const auto& [x, weight, y] = any;
    const auto forward = describe<dnnl::convolution_forward>(std::tuple_cat(
        std::tuple(dnnl::prop_kind::forward_training, kDirect, x, weight, bias_, y), geometry));
    const auto backward = std::tuple_cat(std::tuple(kDirect, x, weight, y), geometry);
    if (wanted_ == kOutput) {
      adopt(forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
    } else if (wanted_ == kInput) {
      adopt(describe<dnnl::convolution_backward_data>(backward, forward),
            {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
    } else {
      adopt(describe<dnnl::convolution_backward_weights>(backward, forward),
            {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
    }
  }

  void adopt(const dnnl::primitive_desc& description, const std::array<int, 3>& arguments) {
    primitive_ = dnnl::primitive(description);
    scratch_ = description.scratchpad_desc();
    for (const Role role : {kInput, kWeight, kOutput}) {
      operands_[role].argument = arguments[role];
      operands_[role].chosen = description.query_md(dnnl::query::exec_arg_md, arguments[role]);
    }
  }

  Role wanted_;
  std::array<Operand, 3> operands_;
  Layout bias_;
  Layout scratch_;
  dnnl::primitive primitive_;
};

const Prepared& prepare(const Convolution& how, const std::array<Array, 3>& arrays, bool biased) {
  thread_local std::map<Sizes, Prepared> cache;
  Sizes key{how.wanted, how.groups, biased ? 1 : 0, thread_count()};
  const Sliding& window = how.window;
  for (const Dims* part : {&arrays[kInput].shape(), &arrays[kOutput].shape(), &window.size,
                           &window.stride, &window.dilation, &window.before}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  if (cache.size() == kMostPrepared && !cache.contains(key)) cache.clear();
  return cache.try_emplace(std::move(key), how, arrays, biased).first->second;
}

}  // namespace

OneDnnTeam::OneDnnTeam() : before_(omp_get_max_threads()) { omp_set_num_threads(thread_count()); }

OneDnnTeam::~OneDnnTeam() {
  if (omp_get_max_threads() > 1) follow_openmp_team();
  omp_set_num_threads(before_);
}

void onednn_convolve(const Convolution& how, const std::array<Array, 3>& arrays,
                     const Array* bias) {
  const OneDnnTeam team;
  try {
    prepare(how, arrays, bias != nullptr).run(arrays, bias);
  } catch (const dnnl::error& error) {
    Check{"oneDNN"}.fail(
        error.status == dnnl_out_of_memory ? ErrorKind::Memory : ErrorKind::Runtime, error.what());
  }
}

}  // namespace umiak::cpu
