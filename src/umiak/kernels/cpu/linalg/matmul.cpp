#include "umiak/kernels/matmul.h"

#include <atomic>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/linalg/blas.h"
#include "umiak/kernels/cpu/linalg/blocked_product.h"
#include "umiak/kernels/cpu/linalg/onednn.h"
#include "umiak/kernels/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/linalg/matmul.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 16;
/// Up to this many multiplications a matrix, packing for a library costs more than it gains.
constexpr int64_t kSmallProduct = 1 << 14;
/// Up to this many, a batch is better shared out by whole matrices.
constexpr int64_t kOneThreadProduct = 1 << 22;
/// The rows and columns of the output that make one task.
constexpr int64_t kTileRows = 64;
constexpr int64_t kTileColumns = 256;
/// The rows of the second operand that are swept together, few enough for the prefetcher.
constexpr int64_t kDepth = 16;
/// With AVX2, oneDNN takes twice as long for some common shapes and layouts, and gains on few.
constexpr bool kMultipliesInBlocks = HWY_TARGET == HWY_AVX2;
/// Up to so many rows, and so many elements in the second operand, that is best read where it lies:
/// it stays in the cache, and packing it would take as long as the product. Timed on GRU shapes.
constexpr int64_t kFewRows = kMultipliesInBlocks ? 24 : 128;
constexpr int64_t kCachedOperand = 1 << 17;
constexpr int64_t kPanelColumns = 64;
/// Such products are quick, and come between serial steps, when the other threads have to be woken.
constexpr int64_t kPanelGrain = 1 << 22;
/// oneDNN generates code for each new shape, which fewer multiplications than these would not
/// repay.
constexpr int64_t kLeastBfloat16 = 1 << 20;

int64_t rows(const Array& x) { return x.shape(x.rank() - 2); }
int64_t columns(const Array& x) { return x.shape().back(); }
int64_t row_stride(const Array& x) { return x.stride(x.rank() - 2); }
int64_t column_stride(const Array& x) { return x.strides().back(); }
bool is_row_major(const Array& x) { return columns(x) == 1 || column_stride(x) == 1; }
bool is_column_major(const Array& x) { return rows(x) == 1 || row_stride(x) == 1; }
int64_t batch_size(const Array& out) { return out.size() / (rows(out) * columns(out)); }

/// The matrix of `x` that goes into matrix `index` of `out`.
const std::byte* matrix_at(const Array& x, const Array& out, int64_t index) {
  int64_t offset = 0;
  for (int axis = x.rank() - 3; axis >= 0 && index > 0; --axis) {
    const int64_t size = out.shape(axis + out.rank() - x.rank());
    if (x.shape(axis) > 1) offset += index % size * x.stride(axis);
    index /= size;
  }
  return x.data() + offset * x.item_size();
}

/// For `a` with adjacent elements in its rows and `b` in its columns.
template <class T>
HWY_FLATTEN void multiply_by_dots(const Tile<T> tile) {
  for (int64_t i = 0; i < tile.m; ++i) {
    const T* row = tile.a + i * tile.a_row;
    for (int64_t j = 0; j < tile.n; ++j) {
      const T* column = tile.b + j * tile.b_column;
      const T dot = fold_run<Adding, T>(
          tile.k, [&](auto at) HWY_ATTR { return hn::Mul(at.load(row), at.load(column)); });
      T& out = tile.out[i * tile.out_row + j];
      out = tile.accumulate ? out + dot : dot;
    }
  }
}

/// For `b` with adjacent elements in its rows: each row of the output is a weighted sum of them.
template <class T>
HWY_FLATTEN void multiply_by_rows(const Tile<T> tile) {
  for (int64_t start = 0; start < tile.k; start += kDepth) {
    const int64_t depth = std::min(kDepth, tile.k - start);
    const bool accumulate = tile.accumulate || start > 0;
    const T* b = tile.b + start * tile.b_row;
    for (int64_t i = 0; i < tile.m; ++i) {
      const T* weights = tile.a + i * tile.a_row + start * tile.a_column;
      T* out = tile.out + i * tile.out_row;
      for_vectors<T>(tile.n, [&](auto at) HWY_ATTR {
        const Vector<T> sum = fold_vectors<Adding, T>(depth, [&](int64_t j) HWY_ATTR {
          return hn::Mul(splat(weights[j * tile.a_column]), at.load(b + j * tile.b_row));
        });
        at.store(accumulate ? hn::Add(at.load(out), sum) : sum, out);
      });
    }
  }
}

/// So many rows of the output from `row`, and vectors from `column`, summed in registers.
template <int64_t kRows, int64_t kVectors>
HWY_INLINE void multiply_block(const Tile<float>& tile, int64_t row, int64_t column) {
  const auto at = [&](int64_t v) { return WholeVector<float>{column + v * kLanes<float>}; };
  const float* a = tile.a + row * tile.a_row;
  float* out = tile.out + row * tile.out_row;
  std::array<Vector<float>, kRows * kVectors> sums;
  sums.fill(splat(0.F));
  for (int64_t step = 0; step < tile.k; ++step) {
#pragma GCC unroll 32
    for (int64_t s = 0; s < kRows * kVectors; ++s) {
      const float weight = a[s / kVectors * tile.a_row + step * tile.a_column];
      sums.data()[s] = hn::MulAdd(splat(weight), at(s % kVectors).load(tile.b + step * tile.b_row),
                                  sums.data()[s]);
    }
  }
#pragma GCC unroll 32
  for (int64_t s = 0; s < kRows * kVectors; ++s) {
    float* target = out + s / kVectors * tile.out_row;
    const WholeVector<float> lanes = at(s % kVectors);
    lanes.store(tile.accumulate ? sums.data()[s] + lanes.load(target) : sums.data()[s], target);
  }
}

/// For one panel, in the same layout. Takes the rows from `row` on in blocks of `kRows`, and the
/// rest in one.
template <int64_t kRows>
HWY_FLATTEN void multiply_rows_from(const Tile<float>& tile, int64_t row) {
  constexpr int64_t kVectors = HWY_TARGET <= HWY_AVX3 || kRows == 2 ? 4 : kRows == 1 ? 8 : 2;
  for (; row + kRows <= tile.m; row += kRows) {
    for (int64_t j = 0; j < kPanelColumns; j += kVectors * kLanes<float>) {
      multiply_block<kRows, kVectors>(tile, row, j);
    }
  }
  if constexpr (kRows > 1) multiply_rows_from<kRows - 1>(tile, row);
}

void multiply_by_blocks(const Tile<float> tile) { multiply_rows_from<6>(tile, 0); }

/// Needs the same layout. Without a sign, the arithmetic wraps.
void multiply_integers(const Tile<uint64_t> tile) {
  for (int64_t i = 0; i < tile.m; ++i) {
    uint64_t* __restrict out = tile.out + i * tile.out_row;
    if (!tile.accumulate) std::fill_n(out, tile.n, 0);
    for (int64_t step = 0; step < tile.k; ++step) {
      const uint64_t weight = tile.a[i * tile.a_row + step * tile.a_column];
      for (int64_t j = 0; j < tile.n; ++j) out[j] += weight * tile.b[step * tile.b_row + j];
    }
  }
}

template <class T>
void multiply_tiles(void (*multiply)(Tile<T>), const Array& a, const Array& b, bool accumulate,
                    const Array& out, int64_t width = kTileColumns, int64_t grain = kGrain) {
  const int64_t m = rows(a);
  const int64_t n = columns(b);
  const int64_t k = columns(a);
  const int64_t across = (n + width - 1) / width;
  const int64_t tiles = (m + kTileRows - 1) / kTileRows * across;
  const int64_t cost = std::min(m, kTileRows) * std::min(n, width) * k;
  parallel_for(batch_size(out) * tiles, grain_for(grain, cost), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t index = tiles == 1 ? task : task / tiles;
      const int64_t i = tiles == 1 ? 0 : task % tiles / across * kTileRows;
      const int64_t j = tiles == 1 ? 0 : task % across * width;
      multiply({reinterpret_cast<const T*>(matrix_at(a, out, index)) + i * row_stride(a),
                reinterpret_cast<const T*>(matrix_at(b, out, index)) + j * column_stride(b),
                out.data<T>() + (index * m + i) * n + j, std::min(kTileRows, m - i),
                std::min(width, n - j), k, row_stride(a), column_stride(a), row_stride(b),
                column_stride(b), n, accumulate});
    }
  });
}

/// Products that are small or have a vector on one side, where memory sets the pace.
template <class T>
void multiply_directly(const Array& a, const Array& b, bool accumulate, const Array& out) {
  if (columns(b) == 1 && rows(a) > 1 && is_column_major(a)) {
    // A column lies in memory as its transpose does.
    return multiply_tiles<T>(multiply_by_rows<T>, b.transposed(), a.transposed(), accumulate, out);
  }
  if (columns(b) == 1 || (!is_row_major(b) && is_column_major(b) && rows(b) >= kLanes<T>)) {
    return multiply_tiles<T>(multiply_by_dots<T>, is_row_major(a) ? a : copies().copy_of(a),
                             is_column_major(b) ? b : copies().copy_of(b), accumulate, out);
  }
  multiply_tiles<T>(multiply_by_rows<T>, a, is_row_major(b) ? b : copies().copy_of(b), accumulate,
                    out);
}

void multiply_in_blocks(const Array& a, const Array& b, bool accumulate, const Array& out) {
  const int64_t m = rows(a);
  const int64_t n = columns(b);
  const int64_t cost = m * n * columns(a);
  const int64_t count = batch_size(out);
  const bool by_matrices = cost <= kOneThreadProduct || count % thread_count() == 0;
  parallel_for(
      count, by_matrices ? grain_for(kGrain, cost) : count, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          multiply_blocked(Tile<float>{reinterpret_cast<const float*>(matrix_at(a, out, index)),
                                       reinterpret_cast<const float*>(matrix_at(b, out, index)),
                                       out.data<float>() + index * m * n, m, n, columns(a),
                                       row_stride(a), column_stride(a), row_stride(b),
                                       column_stride(b), n, accumulate});
        }
      });
}

/// How a library can read the matrices of `x` where they lie, if it can.
std::optional<BlasMatrix> blas_layout(const Array& x) {
  if (is_row_major(x) && (rows(x) == 1 || row_stride(x) >= columns(x))) {
    return BlasMatrix{nullptr, rows(x) == 1 ? columns(x) : row_stride(x), false};
  }
  if (is_column_major(x) && (columns(x) == 1 || column_stride(x) >= rows(x))) {
    return BlasMatrix{nullptr, columns(x) == 1 ? rows(x) : column_stride(x), true};
  }
  return std::nullopt;
}

void multiply_by_library(const Array& a, const Array& b, bool accumulate, const Array& out) {
  const std::optional<BlasMatrix> a_layout = blas_layout(a);
  const std::optional<BlasMatrix> b_layout = blas_layout(b);
  if (!a_layout) return multiply_by_library(copies().copy_of(a), b, accumulate, out);
  if (!b_layout) return multiply_by_library(a, copies().copy_of(b), accumulate, out);

  const Gemm common{out.dtype(), rows(a),   columns(b), columns(a),
                    *a_layout,   *b_layout, nullptr,    accumulate};
  const auto multiply = [&](int64_t begin, int64_t end) {
    Gemm product = common;
    for (int64_t index = begin; index < end; ++index) {
      product.a.data = matrix_at(a, out, index);
      product.b.data = matrix_at(b, out, index);
      product.out = out.data() + index * product.m * product.n * out.item_size();
      gemm(product);
    }
  };
  // OpenBLAS has a pool of its own, and is not called from ours.
  const int64_t cost = common.m * common.n * common.k;
  if (out.dtype() == DType::Float32 && cost <= kOneThreadProduct) {
    parallel_for(batch_size(out), grain_for(kGrain, cost), multiply);
  } else {
    multiply(0, batch_size(out));
  }
}

void multiply(const Array& a, const Array& b, bool accumulate, const Array& out) {
  if (a.rank() > 2 && b.rank() == 2) {
    // A batch that meets one matrix is one tall matrix.
    const int64_t height = out.size() / columns(out);
    if (const std::optional<Array> tall = a.reshape({height, columns(a)})) {
      return multiply(*tall, b, accumulate, copies().reshape(out, {height, columns(out)}));
    }
  }
  const bool direct = std::min({rows(a), columns(a), columns(b)}) == 1 ||
                      rows(a) * columns(b) <= kSmallProduct / columns(a);
  const bool is_skinny = rows(a) <= kFewRows && rows(b) * columns(b) <= kCachedOperand &&
                         columns(b) % kPanelColumns == 0 && is_row_major(b);
  if (out.dtype() == DType::Int64) {
    multiply_tiles(multiply_integers, a, copies().contiguous(b), accumulate, out);
  } else if (is_skinny && out.dtype() == DType::Float32) {
    multiply_tiles(multiply_by_blocks, a, b, accumulate, out, kPanelColumns,
                   batch_size(out) > 1 ? kGrain : kPanelGrain);
  } else if (direct && out.dtype() == DType::Float32) {
    multiply_directly<float>(a, b, accumulate, out);
  } else if (direct && out.dtype() == DType::Float64) {
    multiply_directly<double>(a, b, accumulate, out);
  } else if (out.dtype() == DType::Float32 && kMultipliesInBlocks) {
    multiply_in_blocks(a, b, accumulate, out);
  } else {
    multiply_by_library(a, b, accumulate, out);
  }
}

void matmul(const Array& x, const Array& y, const Array* bias, const Array& out) {
  if (out.size() == 0) return;
  if (out.dtype() == DType::BFloat16 && out.size() * columns(x) >= kLeastBfloat16 &&
      has_bfloat16() && onednn_matmul(x, y, bias, out)) {
    return;
  }
  const DType dtype = is_inexact(out.dtype()) ? compute_dtype(out.dtype()) : DType::Int64;
  if (dtype != out.dtype()) {
    const Array wide({out.shape(), dtype}, out.place());
    matmul(copies().copy_of(x, dtype), copies().copy_of(y, dtype), bias, wide);
    return copies().copy(wide, out);
  }
  if (bias != nullptr) copies().copy(*bias, out);
  if (columns(x) > 0) {
    multiply(x, y, bias != nullptr, out);
  } else if (bias == nullptr) {
    copies().fill(0, out);
  }
}

void matmul_each(std::span<const Product> products) {
  const auto cost_of = [](const Product& each) { return each.out.size() * columns(each.x); };
  int64_t total = 0;
  for (const Product& product : products) total += cost_of(product);

  // Threads take whole products, but for those that would keep the others waiting.
  const int64_t most = total / thread_count() / 4;
  std::vector<const Product*> small;
  for (const Product& product : products) {
    if (product.out.dtype() == DType::Float32 && cost_of(product) <= most) {
      small.push_back(&product);
    } else {
      matmul(product.x, product.y, nullptr, product.out);
    }
  }
  std::atomic<size_t> next = 0;
  const int64_t workers =
      small.empty() ? 0 : std::clamp<int64_t>(total / kGrain, 1, thread_count());
  parallel_for(workers, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    for (size_t i = next++; i < small.size(); i = next++) {
      matmul(small[i]->x, small[i]->y, nullptr, small[i]->out);
    }
  });
}

}  // namespace

void install_matmul(MatmulKernels& table) {
  table.matmul.function = matmul;
  table.gate_matmul.function = matmul;
  table.matmul_each.function = matmul_each;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_matmul);

void install(MatmulKernels& table) { HWY_DYNAMIC_DISPATCH(install_matmul)(table); }

}  // namespace umiak::cpu
#endif
