#include <cstdlib>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/shape/move.h"

namespace umiak::cpu {
namespace {

/// The bytes of output that are worth a thread.
constexpr int64_t kGrainBytes = int64_t{128} << 10;

/// Up to this many elements, no order of visiting them saves the time of choosing it.
constexpr int64_t kFewElements = 256;

/// A fill this large would leave nothing of use in the caches.
constexpr int64_t kStreamBytes = int64_t{32} << 20;

/// Concatenation finishes this much output, part by part, while it is in the first-level cache.
constexpr int64_t kConcatBlockBytes = int64_t{16} << 10;

/// Moves one gapless run of `out` from elements `step` apart.
void move_run(Mover mover, std::byte* out, std::byte* x, int64_t step, int64_t length) {
  if (length > 0) mover({{.data = {out, x}, .step = {1, step}, .length = length}});
}

void move_all(Mover mover, const Array& x, const Array& out) {
  const Loop loop(out.shape(), {&out, &x});
  parallel_for(out.size(), kGrainBytes / out.item_size(), [&](int64_t begin, int64_t end) {
    loop.visit_stacks(begin, end, [&](const RunStack& runs) { mover(runs); });
  });
}

/// Turns and reorders the axes of both so that `out` is written at rising addresses, except that
/// the axis along which `x` is gapless comes no earlier than second to last, where movers tile it.
void arrange_axes(Array& x, Array& out) {
  Dims order;
  for (int axis = 0; axis < out.rank(); ++axis) {
    order.push_back(axis);
    if (out.stride(axis) >= 0) continue;
    x = x.slice(axis, out.shape(axis) - 1, out.shape(axis), -1);
    out = out.slice(axis, out.shape(axis) - 1, out.shape(axis), -1);
  }
  std::ranges::sort(order, std::greater{},
                    [&](int axis) { return std::pair(out.shape(axis) == 1, out.stride(axis)); });
  auto* const last = order.end() - 1;
  auto* const gapless = std::find_if(order.begin(), last, [&](int axis) {
    return x.shape(axis) > 1 && std::abs(x.stride(axis)) == 1;
  });
  if (gapless != last && std::abs(x.stride(static_cast<int>(*last))) > 1) {
    std::rotate(gapless, gapless + 1, last);
  }
  x = x.permute(order);
  out = out.permute(order);
}

/// Fills a contiguous array of at least a few cache lines, whose elements divide 8 bytes.
void fill_streaming(std::byte* element, const Array& out) {
  constexpr auto kLine = static_cast<int64_t>(kAlignment);
  const Mover mover = mover_for(out.dtype(), out.dtype());
  const auto fill_bytes = [&](std::byte* start, int64_t bytes) {
    move_run(mover, start, element, 0, bytes / out.item_size());
  };
  uint64_t pattern = 0;
  fill_bytes(reinterpret_cast<std::byte*>(&pattern), sizeof pattern);

  const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out.data()) % kAlignment);
  const int64_t lines = (out.byte_size() - head) / kLine;
  std::byte* const aligned = out.data() + head;
  fill_bytes(out.data(), head);
  parallel_for(lines, kGrainBytes / kLine, [&](int64_t begin, int64_t end) {
    stream_fill(aligned + begin * kLine, (end - begin) * kLine, pattern);
  });
  fill_bytes(aligned + lines * kLine, out.byte_size() - head - lines * kLine);
}

void copy(const Array& x, const Array& out) {
  const Mover mover = mover_for(out.dtype(), x.dtype());
  const bool flat = x.is_contiguous() && out.is_contiguous() && x.size() == out.size();
  if (out.size() <= kFewElements && flat) {
    return move_run(mover, out.data(), x.data(), 1, out.size());
  }
  if (out.size() <= kFewElements || flat) return move_all(mover, x, out);
  Array source = x.broadcast_to(out.shape());
  if (out.is_contiguous() && out.byte_size() >= kStreamBytes && x.dtype() == out.dtype() &&
      !is_complex(out.dtype()) && std::ranges::count(source.strides(), 0) == source.rank()) {
    return fill_streaming(x.data(), out);
  }
  Array target = out;
  arrange_axes(source, target);
  move_all(mover, source, target);
}

void fill(const Scalar& value, const Array& out) {
  if (out.size() == 1) return value.store(out.data(), out.dtype());
  alignas(16) std::array<std::byte, 16> element;
  value.store(element.data(), out.dtype());
  if (out.is_contiguous() && out.byte_size() <= kGrainBytes) {
    move_run(mover_for(out.dtype(), out.dtype()), out.data(), element.data(), 0, out.size());
  } else {
    copy(Array(nullptr, element.data(), {{}, out.dtype()}, {}), out);
  }
}

void concat(std::span<const Array> parts, int axis, const Array& out) {
  if (out.size() == 0) return;
  const int64_t rows = element_count(out.shape().slice(0, axis));
  const int64_t row_bytes = out.byte_size() / rows;
  if (row_bytes > kGrainBytes || !std::ranges::all_of(parts, &Array::is_contiguous)) {
    int64_t start = 0;
    for (const Array& part : parts) {
      copy(part, out.slice(axis, start, part.shape(axis)));
      start += part.shape(axis);
    }
    return;
  }

  const Mover mover = mover_for(out.dtype(), out.dtype());
  const int64_t inner = element_count(out.shape().slice(axis + 1, out.rank()));
  const int64_t block = grain_for(kConcatBlockBytes, row_bytes);
  parallel_for(rows, grain_for(kGrainBytes, row_bytes), [&](int64_t begin, int64_t end) {
    for (int64_t top = begin; top < end; top += block) {
      RunStack runs{{.data = {out.data() + top * row_bytes}, .step = {1, 1}}, {row_bytes}};
      runs.count = std::min(block, end - top);
      for (const Array& part : parts) {
        runs.length = part.shape(axis) * inner;
        runs.stride[1] = runs.length * out.item_size();
        runs.data[1] = part.data() + top * runs.stride[1];
        if (runs.length > 0) mover(runs);
        runs.data[0] += runs.stride[1];
      }
    }
  });
}

}  // namespace

void install(CopyKernels& table) {
  table.fill.function = fill;
  table.copy.function = copy;
  table.concat.function = concat;
}

const CopyKernels& copies() {
  static const CopyKernels kTable = [] {
    CopyKernels table;
    install(table);
    return table;
  }();
  return kTable;
}

}  // namespace umiak::cpu
