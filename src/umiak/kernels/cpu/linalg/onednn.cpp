#include "umiak/kernels/cpu/linalg/onednn.h"

#include <omp.h>

#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "umiak/core/parallel.h"
#include "umiak/core/thread_pool.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/instruction_set.h"

namespace umiak::cpu {
namespace {

using Role = Convolution::Role;
using enum Convolution::Role;
using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;

/// Each thread keeps this many prepared convolutions: the three passes of a large network. Inputs
/// of ever new sizes empty the cache, and oneDNN's own bounded one still has the generated code.
constexpr size_t kMostPrepared = 1024;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

Sizes sizes_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

dnnl::memory::data_type type_of(DType dtype) {
  return dtype == DType::Float32 ? dnnl::memory::data_type::f32 : dnnl::memory::data_type::bf16;
}

Layout row_major(const Shape& shape, DType dtype) {
  return {sizes_of(shape), type_of(dtype), sizes_of(contiguous_strides(shape))};
}

/// Such kernels serve oneDNN's own tests, and are far slower than a detour through float32.
bool is_reference(const dnnl::primitive_desc& description) {
  return std::string_view(description.impl_info_str()).starts_with("ref");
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
    const DType dtype = arrays[kInput].dtype();
    std::array<Layout, 3> any;
    for (const Role role : {kInput, kWeight, kOutput}) {
      Shape shape = arrays[role].shape();
      if (role == kWeight && how.groups > 1) {
        shape = shape.splice(0, 1, {how.groups, shape[0] / how.groups});
      }
      operands_[role].plain = row_major(shape, dtype);
      any[role] = Layout(sizes_of(shape), type_of(dtype), dnnl::memory::format_tag::any);
    }
    if (biased) bias_ = row_major({arrays[kOutput].shape(1)}, dtype);
    choose(any, geometry(how.window, arrays[kInput].shape(), arrays[kOutput].shape()));

    for (const Role role : {kInput, kWeight, kOutput}) {
      Operand& operand = operands_[role];
      if (operand.chosen == operand.plain) continue;
      const Layout& from = role == wanted_ ? operand.chosen : operand.plain;
      const Layout& to = role == wanted_ ? operand.plain : operand.chosen;
      operand.reorder = dnnl::reorder(dnnl::reorder::primitive_desc(engine(), from, engine(), to));
    }
  }

  bool is_quick() const { return is_quick_; }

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
    is_quick_ = !is_reference(description);
    scratch_ = description.scratchpad_desc();
    for (const Role role : {kInput, kWeight, kOutput}) {
      operands_[role].argument = arguments[role];
      operands_[role].chosen = description.query_md(dnnl::query::exec_arg_md, arguments[role]);
    }
  }

  Role wanted_;
  bool is_quick_ = false;
  std::array<Operand, 3> operands_;
  Layout bias_;
  Layout scratch_;
  dnnl::primitive primitive_;
};

const Prepared& prepare(const Convolution& how, const std::array<Array, 3>& arrays, bool biased) {
  thread_local std::map<Sizes, Prepared> cache;
  Sizes key{how.wanted, how.groups, biased ? 1 : 0, thread_count(), arrays[kInput].item_size()};
  const Sliding& window = how.window;
  for (const Dims* part : {&arrays[kInput].shape(), &arrays[kOutput].shape(), &window.size,
                           &window.stride, &window.dilation, &window.before}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  if (cache.size() == kMostPrepared && !cache.contains(key)) cache.clear();
  return cache.try_emplace(std::move(key), how, arrays, biased).first->second;
}

int64_t count_of(const Array& matrices) {
  return element_count(matrices.shape().slice(0, matrices.rank() - 2));
}

/// Matrices as oneDNN reads them quickly: one batch axis, and no gaps.
struct Matrices {
  explicit Matrices(const Array& x) {
    const bool is_turned = !x.is_contiguous() && x.transposed().is_contiguous();
    elements = is_turned ? x : copies().contiguous(x);
    using Tag = dnnl::memory::format_tag;
    layout = Layout({count_of(x), x.shape(x.rank() - 2), x.shape().back()}, type_of(x.dtype()),
                    is_turned ? Tag::acb : Tag::abc);
  }

  dnnl::memory memory() const { return {layout, engine(), elements.data()}; }

  Array elements;
  Layout layout;
};

bool multiply(const Array& x, const Array& y, const Array* bias, const Array& out) {
  const int64_t width = out.shape().back();
  if (bias != nullptr && (bias->rank() != 1 || bias->size() != width)) return false;
  if (x.rank() > 2 && y.rank() == 2) {
    // A batch that meets one matrix is one tall matrix.
    const int64_t height = out.size() / width;
    return multiply(copies().reshape(x, {height, y.shape(0)}), y, bias,
                    copies().reshape(out, {height, width}));
  }
  if (count_of(x) != count_of(out) || count_of(y) != count_of(out)) return false;
  const Matrices a(x);
  const Matrices b(y);
  const Matrices product(out);
  const Array shifts = bias != nullptr ? copies().contiguous(*bias) : Array();
  const Layout shifts_layout = bias != nullptr ? row_major({1, 1, width}, out.dtype()) : Layout();
  const auto description =
      describe<dnnl::matmul>(std::tuple(a.layout, b.layout, shifts_layout, product.layout));
  if (is_reference(description)) return false;

  const Buffer scratch(description.scratchpad_desc());
  std::unordered_map<int, dnnl::memory> arguments{{DNNL_ARG_SRC, a.memory()},
                                                  {DNNL_ARG_WEIGHTS, b.memory()},
                                                  {DNNL_ARG_DST, product.memory()},
                                                  {DNNL_ARG_SCRATCHPAD, scratch.memory}};
  if (bias != nullptr)
    arguments[DNNL_ARG_BIAS] = dnnl::memory(shifts_layout, engine(), shifts.data());
  dnnl::matmul(description).execute(dnnl::stream(engine()), arguments);
  return true;
}

bool on_team(FunctionRef<bool()> work) {
  const OneDnnTeam team;
  try {
    return work();
  } catch (const dnnl::error& error) {
    Check{"oneDNN"}.fail(
        error.status == dnnl_out_of_memory ? ErrorKind::Memory : ErrorKind::Runtime, error.what());
  }
}

}  // namespace

bool has_bfloat16() {
  // The flags of each instruction set include those of the ones that it extends.
  constexpr auto kFlags = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  static const bool kHas =
      (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kFlags) == kFlags;
  return kHas;
}

OneDnnTeam::OneDnnTeam() : before_(omp_get_max_threads()) { omp_set_num_threads(thread_count()); }

OneDnnTeam::~OneDnnTeam() {
  if (omp_get_max_threads() > 1) follow_openmp_team();
  omp_set_num_threads(before_);
}

bool onednn_convolve(const Convolution& how, const std::array<Array, 3>& arrays,
                     const Array* bias) {
  return on_team([&] {
    const Prepared& prepared = prepare(how, arrays, bias != nullptr);
    if (!prepared.is_quick() && arrays[kInput].dtype() != DType::Float32) return false;
    prepared.run(arrays, bias);
    return true;
  });
}

bool onednn_matmul(const Array& x, const Array& y, const Array* bias, const Array& out) {
  return on_team([&] { return multiply(x, y, bias, out); });
}

}  // namespace umiak::cpu
