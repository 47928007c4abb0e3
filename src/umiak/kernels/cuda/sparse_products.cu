#include "umiak/kernels/cuda/launch.h"
#include "umiak/kernels/cuda/sparse_products.h"

namespace umiak::cuda {
namespace {

/// The terms of a sum that one thread takes.
constexpr int64_t kShare = 4;

/// A long row is summed in runs of this many entries, which keeps its rounding error small.
constexpr int64_t kRun = 4096;

struct Plus {
  template <class T>
  UMIAK_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

template <class T>
void multiply(const CsrPattern& pattern, const Array& values, const Array& dense,
              const Array& out) {
  if (out.size() == 0) return;
  const int64_t* starts = pointer<int64_t>(pattern.starts);
  const int64_t* columns = pointer<int64_t>(pattern.columns);
  const T* weights = pointer<T>(values);
  const T* rows = pointer<T>(dense);
  T* sums = pointer<T>(out);
  const int64_t width = out.shape(1);
  // In a wide row, neighbouring threads read neighbouring columns; in a narrow one, entries.
  const int size = width >= kWarp / 4 ? 1 : team_for(values.size() / out.shape(0), kShare);
  launch_teams(out.size(), size, [=] UMIAK_DEVICE(int64_t item, Team team) {
    const int64_t row = item / width;
    const int64_t column = item - row * width;
    const int64_t end = starts[row + 1];
    T sum = 0;
    for (int64_t first = starts[row]; first < end; first += kRun) {
      const int64_t count = end - first < kRun ? end - first : kRun;
      sum += team.fold(count, T{0}, Plus{}, [&](int64_t i) {
        return weights[first + i] * rows[columns[first + i] * width + column];
      });
    }
    if (team.lane == 0) sums[item] = sum;
  });
}

template <class T>
void sample(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out) {
  const int64_t* starts = pointer<int64_t>(pattern.starts);
  const int64_t* columns = pointer<int64_t>(pattern.columns);
  const T* left = pointer<T>(x);
  const T* right = pointer<T>(y);
  T* dots = pointer<T>(out);
  const int64_t height = x.shape(0);
  const int64_t width = x.shape(1);
  launch_teams(out.size(), team_for(width, kShare), [=] UMIAK_DEVICE(int64_t entry, Team team) {
    int64_t row = 0;
    for (int64_t end = height; end - row > 1;) {
      const int64_t middle = (row + end) / 2;
      (starts[middle] <= entry ? row : end) = middle;
    }
    const T dot = team.fold(width, T{0}, Plus{}, [&](int64_t i) {
      return left[row * width + i] * right[columns[entry] * width + i];
    });
    if (team.lane == 0) dots[entry] = dot;
  });
}

}  // namespace

void csr_matmul(const CsrPattern& pattern, const Array& values, const Array& dense,
                const Array& out) {
  (out.dtype() == DType::Float32 ? multiply<float> : multiply<double>)(pattern, values, dense, out);
}

void sampled_matmul(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out) {
  (out.dtype() == DType::Float32 ? sample<float> : sample<double>)(pattern, x, y, out);
}

}  // namespace umiak::cuda
