#include "umiak/kernels/cuda/map.h"

namespace umiak::cuda {
namespace {

struct Same {
  template <class T>
  constexpr T operator()(T x) const {
    return x;
  }
};

void fill(const Scalar& value, const Array& out) {
  visit_holder(out.dtype(), [&]<class T>() { map<T>(out, Same(), value); });
}

/// The same memory as elements that no conversion on the way will alter. Pairs of 16-bit floats
/// count as one float32 where they can, which is the quickest to move.
std::array<Array, 2> as_words(const Array& x, const Array& out) {
  const auto is_in_pairs = [&](const Array& of) {
    const auto is_even = [](int64_t n) { return n % 2 == 0; };
    return of.rank() > 0 && of.strides().back() == 1 && of.shape().back() == out.shape().back() &&
           is_even(of.shape().back()) && is_aligned(of) &&
           std::all_of(of.strides().begin(), of.strides().end() - 1, is_even);
  };
  const bool are_pairs = is_half(x.dtype()) && is_in_pairs(x) && is_in_pairs(out);
  const auto words = [&](const Array& of) -> Array {
    Spec spec = of.spec();
    Dims strides = of.strides();
    if (are_pairs) {
      spec.shape.back() /= 2;
      for (int axis = 0; axis + 1 < of.rank(); ++axis) strides[axis] /= 2;
    }
    if (is_half(of.dtype())) spec.dtype = are_pairs ? DType::Float32 : DType::Int16;
    if (of.dtype() == DType::Complex64) spec.dtype = DType::Int64;
    return {of.storage(), of.data(), spec, strides};
  };
  return {words(x), words(out)};
}

void convert_into(const Array& x, const Array& out) {
  const bool is_mask = x.dtype() == DType::Bool;
  visit_holder(is_mask ? out.dtype() : x.dtype(), [&]<class T>() { map<T>(out, Same(), x); });
}

constexpr int kTile = 64;
/// How many rows of a tile a block moves at once.
constexpr int kStep = kBlock / kTile;

/// Passes square tiles through shared memory, so that both reads and writes are of adjacent words.
template <class Word>
void transpose_tiles(const Array& x, const Array& out, Walk<2> walk, int along_x) {
  // A spare column keeps the threads of a warp in different banks.
  using Row = std::array<Word, kTile + 1>;
  const int64_t width = walk.axes[0].size.value();
  const int64_t height = walk.axes[along_x].size.value();
  const int64_t x_step = walk.axes[0].strides[0];
  const int64_t out_step = walk.axes[along_x].strides[1];
  for (const int axis : {0, along_x}) {
    walk.axes[axis].size = Divisor(divide_up(walk.axes[axis].size.value(), kTile));
    for (int64_t& stride : walk.axes[axis].strides) stride *= kTile;
  }
  const Divisor across = walk.axes[0].size;
  const Divisor down = walk.axes[along_x].size;
  int64_t inside = 1;
  for (int axis = 0; axis < along_x; ++axis) inside *= walk.axes[axis].size.value();
  const Divisor between(inside);
  const Word* from = pointer<Word>(x);
  Word* to = pointer<Word>(out);

  const int64_t tiles = out.size() / width / height * across.value() * down.value();
  launch_teams(tiles, kBlock, [=] UMIAK_DEVICE(int64_t item, Team team) {
    auto* tile = shared_memory<Row, kTile>();
    const auto [source, target] = walk(item);
    const int64_t columns = width - across.divide(item).remainder * kTile;
    const int64_t rows = height - down.divide(between.divide(item).quotient).remainder * kTile;
    const int own = team.lane % kTile;
    const int first = team.lane / kTile;
    std::array<Word, kTile / kStep> words{};
    UMIAK_UNROLL for (int j = 0; j < kTile / kStep; ++j) {
      const int column = first + j * kStep;
      if (own < rows && column < columns) words[j] = from[source + column * x_step + own];
    }
    UMIAK_UNROLL for (int j = 0; j < kTile / kStep; ++j) tile[first + j * kStep][own] = words[j];
    barrier();
    UMIAK_UNROLL for (int j = 0; j < kTile / kStep; ++j) {
      const int row = first + j * kStep;
      if (own < columns && row < rows) to[target + row * out_step + own] = tile[own][row];
    }
  });
}

/// Returns false, having done nothing, unless the two have their adjacent elements along different
/// axes that are long enough.
bool transpose(const Array& x, const Array& out) {
  constexpr int64_t kLeastSide = 16;
  const auto walk = walk_through<2>(out, {strides_as(x, out.shape()), out.strides()});
  const auto runs_along = [&](int axis, size_t array) {
    return walk.axes[axis].strides[array] == 1 && walk.axes[axis].size.value() >= kLeastSide;
  };
  if (!runs_along(0, 1) || walk.axes[0].strides[0] <= 1) return false;
  for (int axis = 1; axis < walk.rank; ++axis) {
    if (!runs_along(axis, 0)) continue;
    if (x.item_size() == 2) return (transpose_tiles<uint16_t>(x, out, walk, axis), true);
    if (x.item_size() == 4) return (transpose_tiles<uint32_t>(x, out, walk, axis), true);
    if (x.item_size() == 8) return (transpose_tiles<uint64_t>(x, out, walk, axis), true);
  }
  return false;
}

void copy(const Array& x, const Array& out) {
  if (out.size() == 0) return;
  if (x.dtype() != out.dtype()) return convert_into(x, out);
  if (x.size() != out.size() || !x.is_contiguous() || !out.is_contiguous()) {
    if (transpose(x, out)) return;
    const auto [from, to] = as_words(x, out);
    return convert_into(from, to);
  }
  driver::copy(pointer(x), pointer(out), static_cast<size_t>(out.byte_size()));
}

void concat(std::span<const Array> parts, int axis, const Array& out) {
  int64_t start = 0;
  for (const Array& part : parts) {
    copy(part, out.slice(axis, start, part.shape(axis)));
    start += part.shape(axis);
  }
}

}  // namespace

void install(CopyKernels& table) {
  table.fill.function = fill;
  table.copy.function = copy;
  table.concat.function = concat;
}

}  // namespace umiak::cuda
