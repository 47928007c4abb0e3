#include "umiak/kernels/cpu/loops/map.h"

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/shape/move.h"

namespace umiak::cpu {
namespace {

/// Elements go through the buffers this many at a time, which keeps them in the first-level cache.
constexpr int64_t kPiece = 512;

/// Shorter runs are packed together, so that one call of the loop serves several.
constexpr int64_t kShortRun = 128;

/// Shorter runs do not fill a vector.
constexpr int64_t kLeastPlainRun = 8;

/// One operand's passage through a buffer. Operand 0 is the output.
struct Stage {
  alignas(kAlignment) std::array<std::byte, kPiece * item_size(DType::Complex128)> buffer;
  const std::byte* source = nullptr;
  int64_t length = 0;
  int64_t count = 0;
};

struct Plan {
  const SpanKernel& kernel;
  size_t operands;
  std::array<DType, kMaxOperands> stored;
  std::array<DType, kMaxOperands> seen;

  bool is_direct(const RunStack& runs, size_t which, bool packed) const {
    return stored[which] == seen[which] && (runs.step[which] == 1 || runs.length == 1) &&
           (!packed || runs.stride[which] == runs.length * item_size(stored[which]));
  }

  /// Returns `count` runs of `length` elements from `source`, gapless and converted. An operand
  /// that repeats is already in the buffer from the piece before.
  const std::byte* load(const RunStack& runs, size_t which, std::byte* source, int64_t length,
                        int64_t count, Stage& stage) const {
    if (source != stage.source || length != stage.length || count > stage.count) {
      mover_for(seen[which],
                stored[which])({{{stage.buffer.data(), source}, {1, runs.step[which]}, length},
                                {length * item_size(seen[which]), runs.stride[which]},
                                count});
      stage.source = source;
      stage.length = length;
      stage.count = count;
    }
    return stage.buffer.data();
  }

  /// Whether the runs need no buffers, given a loop that repeats elements itself.
  bool are_plain(const RunStack& runs) const {
    return runs.length >= kLeastPlainRun && stored == seen && runs.step[0] == 1 &&
           runs.step[1] >= 0 && runs.step[2] >= 0 && (runs.step[1] | runs.step[2]) == 1;
  }

  void run(const RunStack& runs) const {
    if (kernel.repeating != nullptr && are_plain(runs)) return kernel.repeating(runs);
    const bool packed = runs.count > 1 && runs.length < kShortRun;
    std::array<bool, kMaxOperands> direct{true, true, true, true};
    for (size_t i = 0; i < operands; ++i) direct[i] = is_direct(runs, i, packed);
    const int64_t height = packed ? kPiece / runs.length : 1;
    const int64_t width = std::ranges::all_of(direct, std::identity{}) ? runs.length : kPiece;

    std::array<Stage, kMaxOperands> stages;
    for (int64_t top = 0; top < runs.count; top += height) {
      const int64_t count = std::min(height, runs.count - top);
      for (int64_t left = 0; left < runs.length; left += width) {
        const int64_t length = std::min(width, runs.length - left);
        const auto start = [&](size_t i) {
          return runs.row<std::byte>(i, top) + left * runs.step[i] * item_size(stored[i]);
        };
        SpanInputs inputs{};
        for (size_t i = 1; i < operands; ++i) {
          inputs[i - 1] = direct[i] ? start(i) : load(runs, i, start(i), length, count, stages[i]);
        }
        std::byte* result = direct[0] ? start(0) : stages[0].buffer.data();
        kernel.function(inputs, result, length * count);
        if (!direct[0])
          mover_for(stored[0], seen[0])({{{start(0), result}, {1, 1}, length * count}});
      }
    }
  }
};

/// Whether each element of a row lies on a cache line of its own, in an array too large to keep
/// those lines until the next rows need them. A copy in tiles then pays for itself.
bool is_transposed(const Array& x) {
  return x.size() > kPiece * kPiece && x.shape().back() > 1 && !x.repeats_elements() &&
         std::abs(x.strides().back()) * x.item_size() >= static_cast<int64_t>(kAlignment);
}

[[gnu::noinline]] void map_in_runs(const SpanKernel& kernel, std::initializer_list<MapInput> inputs,
                                   const Array& out) {
  Plan plan{kernel, 1, {out.dtype()}, {kernel.result}};
  alignas(16) std::array<std::array<std::byte, 16>, kMaxOperands> numbers;
  std::array<const Array*, kMaxOperands> arrays{&out, &out, &out, &out};
  Run whole{{out.data()}, {1}, out.size()};
  bool one_run = true;
  for (const auto& [source, dtype] : inputs) {
    const size_t i = plan.operands++;
    plan.seen[i] = plan.stored[i] = dtype;
    if (const Array* array = source.array) {
      arrays[i] = array;
      plan.stored[i] = array->dtype();
      whole.data[i] = array->data();
      whole.step[i] = array->size() == out.size() ? 1 : 0;
      one_run &= array->size() == 1 || (array->size() == out.size() && array->is_contiguous());
    } else {
      whole.data[i] = numbers[i].data();
      source.number.store(whole.data[i], dtype);
    }
  }

  if (one_run) {
    return parallel_for(out.size(), kernel.grain, [&](int64_t begin, int64_t end) {
      RunStack part{whole};
      part.length = end - begin;
      for (size_t i = 0; i < plan.operands; ++i) {
        part.data[i] += begin * part.step[i] * item_size(plan.stored[i]);
      }
      plan.run(part);
    });
  }
  std::array<Array, kMaxMapInputs> upright;
  for (size_t i = 1; i < plan.operands; ++i) {
    if (!is_transposed(*arrays[i])) continue;
    upright[i - 1] = copies().copy_of(*arrays[i]);
    arrays[i] = &upright[i - 1];
  }
  // In the loop, the output stands in for numbers.
  const Loop loop(out.shape(), {arrays[0], arrays[1], arrays[2], arrays[3]});
  parallel_for(out.size(), kernel.grain, [&](int64_t begin, int64_t end) {
    loop.visit_stacks(begin, end, [&](RunStack runs) {
      for (size_t i = 1; i < plan.operands; ++i) {
        if (whole.data[i] != numbers[i].data()) continue;
        runs.data[i] = whole.data[i];
        runs.step[i] = runs.stride[i] = 0;
      }
      plan.run(runs);
    });
  });
}

}  // namespace

void map(const SpanKernel& kernel, std::initializer_list<MapInput> inputs, const Array& out) {
  // Small operands that the loop can take as they are need no plan.
  if (out.size() > kernel.grain || out.dtype() != kernel.result)
    return map_in_runs(kernel, inputs, out);
  SpanInputs spans{};
  auto* span = spans.begin();
  for (const auto& [source, dtype] : inputs) {
    const Array* x = source.array;
    if (x == nullptr || x->size() != out.size() || x->dtype() != dtype || !x->is_contiguous()) {
      return map_in_runs(kernel, inputs, out);
    }
    *span++ = x->data();
  }
  kernel.function(spans, out.data(), out.size());
}

}  // namespace umiak::cpu
