// Attention in tiles of queries and keys that stay in the cache, after Dao and others (2022). The
// forward pass keeps a running softmax, and the backward pass computes the weights again.

#include "umiak/kernels/attention.h"

#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/creation/random_values.h"
#include "umiak/kernels/cpu/linalg/blocked_product.h"
#include "umiak/kernels/cpu/shape/move.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/nn/attention.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/highest-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

// A tile's sides, timed with AVX2 by benchmarks.specialists.
constexpr int64_t kQueries = 288;
constexpr int64_t kKeys = 256;
/// Scores for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 12;
/// With this many tasks for each thread, few are idle at the end.
constexpr int64_t kTasksPerThread = 8;

template <class T>
constexpr T kUnseen = -std::numeric_limits<T>::infinity();

template <class T>
constexpr auto kHidden = static_cast<T>(FusedAttention::kHidden);

int64_t tiles_in(int64_t size, int64_t side) { return (size + side - 1) / side; }

template <class T>
struct Matrix {
  T* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride = 1;

  T* operator[](int64_t row) const { return data + row * row_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

template <class T>
void multiply(Matrix<T> a, Matrix<T> b, Matrix<T> out, bool accumulate) {
  multiply_blocked(Tile<T>{a.data, b.data, out.data, a.rows, b.columns, a.columns, a.row_stride,
                           a.column_stride, b.row_stride, b.column_stride, out.row_stride,
                           accumulate});
}

template <class T>
HWY_INLINE void scale_row(const T* x, T factor, int64_t length, T* out) {
  for_vectors<T>(length, [=](auto at) HWY_ATTR { at.store(at.load(x) * splat(factor), out); });
}

/// What one thread needs to work on one tile after another.
template <class T>
class Tiles {
 public:
  Tiles(const FusedAttention& how, const AttentionArrays& arrays)
      : how_(how),
        arrays_(arrays),
        heads_(arrays.query.shape(2)),
        queries_(arrays.query.shape(1)),
        keys_(arrays.key.shape(1)),
        scaled_(room(arrays.query.shape(3))),
        sums_(room(arrays.value.shape(3))),
        scores_(room((tiles_in(std::min(kKeys, keys_), kLine) | 1) * kLine)),
        pulls_(room(scores_.shape(1))),
        draws_(how.dropout == 0 ? 0 : kQueries) {}

  /// Turns to the queries of one row of tiles. `head` counts through the batch.
  void choose_queries(int64_t head, int64_t tile) {
    batch_ = head / heads_;
    head_ = head % heads_;
    top_ = tile * kQueries;
    rows_ = std::min(kQueries, queries_ - top_);
    end_ = how_.causal ? std::min(keys_, top_ + rows_) : keys_;
    const Matrix<T> query = of_queries(arrays_.query);
    for (int64_t i = 0; i < rows_; ++i) {
      scale_row(query[i], static_cast<T>(how_.scale), query.columns, in(scaled_)[i]);
    }
  }

  /// Returns false if those queries see none of the keys.
  bool choose_keys(int64_t tile) {
    left_ = tile * kKeys;
    columns_ = std::min(kKeys, end_ - left_);
    return columns_ > 0;
  }

  /// Writes the output of the chosen queries.
  HWY_FLATTEN void attend() {
    for (int64_t tile = 0; choose_keys(tile); ++tile) {
      const Matrix<T> scores = score();
      for (int64_t i = 0; i < rows_; ++i) weigh_so_far(i, scores[i]);
      multiply(scores, of_keys(arrays_.value), in(sums_), tile > 0);
    }
    const Matrix<T> out = of_queries(arrays_.out);
    for (int64_t i = 0; i < rows_; ++i) {
      T& total = log_sum(i)[1];
      scale_row(in(sums_)[i], total == 0 ? T{NAN} : T{1}, out.columns, out[i]);
      total = std::log(total);
    }
  }

  /// Adds the chosen tile's part of each gradient.
  HWY_FLATTEN void add_gradients(const Array& out_grad, const AttentionGrads& grads) {
    const Matrix<T> grad = of_queries(out_grad);
    const Matrix<T> out = of_queries(arrays_.out);
    const Matrix<T> weights = score();
    const Matrix<T> pulls = in(pulls_, columns_);
    multiply(grad, of_keys(arrays_.value).transposed(), pulls, false);
    for (int64_t i = 0; i < rows_; ++i) {
      const T mean_pull = fold_run<Adding, T>(
          out.columns, [&](auto at) HWY_ATTR { return at.load(grad[i]) * at.load(out[i]); });
      weigh_again(i, mean_pull, weights[i], pulls[i]);
      // Scores that were all replaced have no gradient.
      if (log_sum(i)[0] == kHidden<T> && arrays_.bias.dtype() == DType::Bool) {
        std::fill_n(pulls[i], columns_, 0);
      }
      if (grads.bias.has_data() && grads.bias.shape(3) > 1) {
        T* sums = reinterpret_cast<T*>(row_of(grads.bias, i));
        for_vectors<T>(columns_, [sums, row = pulls[i]](auto at)
                                     HWY_ATTR { at.store(at.load(sums) + at.load(row), sums); });
      }
    }
    multiply(weights.transposed(), grad, of_keys(grads.value), true);
    multiply(pulls.transposed(), in(scaled_), of_keys(grads.key), true);
    const Matrix<T> query_grad = of_queries(grads.query);
    multiply(pulls, of_keys(arrays_.key), query_grad, true);
    for (int64_t i = 0; left_ + columns_ == end_ && i < rows_; ++i) {
      scale_row(query_grad[i], static_cast<T>(how_.scale), query_grad.columns, query_grad[i]);
    }
  }

 private:
  /// Rows of scores lie an odd number of cache lines apart, or they would compete for a few sets.
  static constexpr auto kLine = static_cast<int64_t>(kAlignment / sizeof(T));

  Array room(int64_t width) const {
    return {{{std::min(kQueries, queries_), width}, arrays_.query.dtype()}, Place{}};
  }
  Matrix<T> in(const Array& room, int64_t columns) const {
    return {room.data<T>(), rows_, columns, room.stride(0)};
  }
  Matrix<T> in(const Array& room) const { return in(room, room.shape(1)); }

  Matrix<T> positions(const Array& x, int64_t first, int64_t count) const {
    const int64_t head = head_ / (heads_ / x.shape(2));
    return {x.data<T>() + batch_ * x.stride(0) + first * x.stride(1) + head * x.stride(2), count,
            x.shape(3), x.stride(1)};
  }
  Matrix<T> of_queries(const Array& x) const { return positions(x, top_, rows_); }
  Matrix<T> of_keys(const Array& x) const { return positions(x, left_, columns_); }

  /// The place of the tile's row `i` among the rows of all the scores.
  int64_t row_number(int64_t i) const { return (batch_ * heads_ + head_) * queries_ + top_ + i; }
  T* log_sum(int64_t i) const { return arrays_.log_sums.data<T>() + 2 * row_number(i); }

  /// Where that row starts in an array that broadcasts to the scores.
  std::byte* row_of(const Array& x, int64_t i) const {
    const auto along = [&](int axis, int64_t at) {
      return x.shape(axis) > 1 ? at * x.stride(axis) : 0;
    };
    return x.data() + (along(0, batch_) + along(1, head_) + along(2, top_ + i) + along(3, left_)) *
                          x.item_size();
  }

  Matrix<T> score() {
    const Matrix<T> scores = in(scores_, columns_);
    multiply(in(scaled_), of_keys(arrays_.key).transposed(), scores, false);
    if (arrays_.bias.has_data()) add_bias(scores);
    for (int64_t i = 0; how_.causal && i < rows_; ++i) {
      const int64_t seen = std::clamp<int64_t>(top_ + i + 1 - left_, 0, columns_);
      std::fill(scores[i] + seen, scores[i] + columns_, kUnseen<T>);
    }
    return scores;
  }

  void add_bias(Matrix<T> scores) {
    const Array& bias = arrays_.bias;
    const Mover convert = mover_for(arrays_.query.dtype(), bias.dtype());
    const int64_t step = bias.shape(3) > 1 ? bias.stride(3) : 0;
    T* terms = line_.data();
    for (int64_t i = 0; i < rows_; ++i) {
      if (i == 0 || bias.shape(2) > 1) {
        convert({{{reinterpret_cast<std::byte*>(terms), row_of(bias, i)}, {1, step}, columns_}});
      }
      for_vectors<T>(columns_, [terms, row = scores[i],
                                hides = bias.dtype() == DType::Bool](auto at) HWY_ATTR {
        const Vector<T> term = at.load(terms);
        const Vector<T> hidden = splat(kHidden<T>);
        at.store(hides ? hn::IfThenElse(term == splat<T>(0), hidden, at.load(row))
                       : at.load(row) + hn::IfThenElse(term < hidden, hidden, term),
                 row);
      });
    }
  }

  /// Returns what dropout multiplies each weight of row `i` by.
  HWY_INLINE const T* dropout_factors(int64_t i) {
    const auto p = static_cast<float>(how_.dropout);
    const auto gain = static_cast<T>(1 / (1 - how_.dropout));
    auto& [drawn, values] = draws_[i];
    for (int64_t done = 0; done < columns_;) {
      const int64_t position = row_number(i) * keys_ + left_ + done;
      const int64_t batch = position / kRandomBatch;
      if (std::exchange(drawn, batch) != batch) draw_uniform(how_.stream, batch, values);
      const int64_t count = std::min(columns_ - done, kRandomBatch - position % kRandomBatch);
      const float* draws = values.data() + position % kRandomBatch;
      T* __restrict factors = line_.data() + done;
      for (int64_t j = 0; j < count; ++j) factors[j] = draws[j] >= p ? gain : T{0};
      done += count;
    }
    return line_.data();
  }

  /// Turns a row of scores into weights among the keys so far, and has the earlier ones make room.
  /// The output thus stays a mean of values, which cannot overflow.
  HWY_INLINE void weigh_so_far(int64_t i, T* row) {
    const Tag<T> d;
    T& peak = log_sum(i)[0];
    T& total = log_sum(i)[1];
    const T before = left_ == 0 ? kUnseen<T> : peak;
    peak = Largest::scalars(
        before, fold_run<Highest, T>(columns_, [row](auto at) HWY_ATTR { return at.load(row); }));
    const Vector<T> shift = splat(peak == kUnseen<T> ? T{0} : peak);
    const T earlier = left_ == 0 ? 0 : total * hn::GetLane(exp_up_to_one(d, splat(before) - shift));
    total = earlier + fold_run<Adding, T>(columns_, [=](auto at) HWY_ATTR {
              const Vector<T> power = exp_up_to_one(d, at.load(row) - shift);
              at.store(power, row);
              return power;
            });
    const T share = total == 0 ? 0 : 1 / total;
    if (left_ > 0) scale_row(in(sums_)[i], earlier * share, sums_.shape(1), in(sums_)[i]);
    if (how_.dropout == 0) return scale_row(row, share, columns_, row);
    for_vectors<T>(columns_, [=, factors = dropout_factors(i)](auto at) HWY_ATTR {
      at.store(at.load(row) * splat(share) * at.load(factors), row);
    });
  }

  /// Turns a row of scores into the weights after dropout, and their gradient into the scores'.
  HWY_INLINE void weigh_again(int64_t i, T mean_pull, T* row, T* pulls) {
    const Vector<T> peak = splat(log_sum(i)[0]);
    const Vector<T> excess = splat(log_sum(i)[1]);
    const T* factors = how_.dropout == 0 ? nullptr : dropout_factors(i);
    for_vectors<T>(columns_, [=](auto at) HWY_ATTR {
      const Vector<T> weight = exp_up_to_one(Tag<T>(), at.load(row) - peak - excess);
      const Vector<T> factor = factors != nullptr ? at.load(factors) : splat<T>(1);
      at.store(weight * factor, row);
      at.store(weight * hn::MulSub(at.load(pulls), factor, splat(mean_pull)), pulls);
    });
  }

  const FusedAttention& how_;
  const AttentionArrays& arrays_;
  int64_t heads_, queries_, keys_;
  /// The chosen tile, and where the keys end that its queries see.
  int64_t batch_ = 0, head_ = 0, top_ = 0, rows_ = 0, left_ = 0, columns_ = 0, end_ = 0;
  /// The queries times the scale, their outputs so far, their scores, and the gradient of those.
  Array scaled_, sums_, scores_, pulls_;
  std::array<T, kKeys> line_{};
  /// Each row's latest random numbers, of which the next tile needs the rest.
  struct Draws {
    int64_t batch = -1;
    Batch<float> values;
  };
  std::vector<Draws> draws_;
};

/// Calls `work(tiles, task)` for each task. Under a causal mask they differ in size, so each thread
/// takes the next few whenever it is free.
template <class T, class Work>
void share(const FusedAttention& how, const AttentionArrays& arrays, int64_t tasks,
           const Work& work) {
  const int64_t scores = arrays.log_sums.size() / 2 * arrays.key.shape(1);
  const int64_t grain = grain_for(kGrain, scores / tasks);
  std::atomic<int64_t> next = 0;
  parallel_for(tasks, grain, [&](int64_t /*begin*/, int64_t /*end*/) {
    Tiles<T> tiles(how, arrays);
    for (int64_t first = 0; (first = next.fetch_add(grain)) < tasks;) {
      for (int64_t task = first; task < std::min(first + grain, tasks); ++task) work(tiles, task);
    }
  });
}

template <class T>
void attend_as(const FusedAttention& how, const AttentionArrays& arrays) {
  const int64_t heads = arrays.query.shape(0) * arrays.query.shape(2);
  const int64_t down = tiles_in(arrays.query.shape(1), kQueries);
  share<T>(how, arrays, heads * down, [&](Tiles<T>& tiles, int64_t task) {
    tiles.choose_queries(task / down, down - 1 - task % down);
    tiles.attend();
  });
}

/// The heads that add to the same gradients form a team, which one thread takes in turn. If there
/// are few teams, the tiles are cut into squares, and those of one antidiagonal run at once. Either
/// way a tile follows the one above it and the one to its left, so every sum keeps its order.
template <class T>
void attend_grad_as(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                    const AttentionGrads& out) {
  const int64_t batch = arrays.query.shape(0);
  const int64_t heads = arrays.query.shape(2);
  const auto is_shared_along = [&](int axis) {
    return out.bias.has_data() && out.bias.shape(axis) == 1;
  };
  const int64_t team_samples = is_shared_along(0) ? batch : 1;
  const int64_t team_heads = is_shared_along(1) ? heads : heads / arrays.key.shape(2);
  const int64_t teams = batch / team_samples * (heads / team_heads);

  const int64_t down = tiles_in(arrays.query.shape(1), kQueries);
  const int64_t across = tiles_in(arrays.key.shape(1), kKeys);
  const int64_t wanted = teams % thread_count() == 0 ? 1 : kTasksPerThread * thread_count() / teams;
  const int64_t cuts = std::clamp<int64_t>(wanted, 1, std::min(down, across));
  const auto add_square = [&](Tiles<T>& tiles, int64_t team, int64_t row, int64_t column) {
    const int64_t first = team * team_heads;
    for (int64_t i = down * row / cuts; i < down * (row + 1) / cuts; ++i) {
      for (int64_t member = 0; member < team_samples * team_heads; ++member) {
        tiles.choose_queries(first + member / team_heads * heads + member % team_heads, i);
        for (int64_t j = across * column / cuts; j < across * (column + 1) / cuts; ++j) {
          if (tiles.choose_keys(j)) tiles.add_gradients(grad, out);
        }
      }
    }
  };
  for (int64_t diagonal = 0; diagonal < 2 * cuts - 1; ++diagonal) {
    const int64_t lowest = std::min(diagonal, cuts - 1);
    share<T>(how, arrays, teams * (2 * lowest + 1 - diagonal), [&](Tiles<T>& tiles, int64_t task) {
      const int64_t row = lowest - task / teams;
      add_square(tiles, task % teams, row, diagonal - row);
    });
  }
}

Array with_gapless_rows(const Array& x) { return x.stride(3) == 1 ? x : copies().copy_of(x); }

AttentionArrays with_gapless_rows(AttentionArrays arrays) {
  for (Array* x : {&arrays.query, &arrays.key, &arrays.value}) *x = with_gapless_rows(*x);
  return arrays;
}

void forward(const FusedAttention& how, const AttentionArrays& arrays) {
  const auto run = arrays.query.dtype() == DType::Float32 ? attend_as<float> : attend_as<double>;
  run(how, with_gapless_rows(arrays));
}

void backward(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
              const AttentionGrads& out) {
  // A bias that is the same for all keys moves no weight, and keeps this gradient.
  for (const Array* x : {&out.query, &out.key, &out.value, &out.bias}) {
    if (x->has_data()) copies().fill(0, *x);
  }
  const auto run = grad.dtype() == DType::Float32 ? attend_grad_as<float> : attend_grad_as<double>;
  run(how, with_gapless_rows(arrays), with_gapless_rows(grad), out);
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void attend(const FusedAttention& how, const AttentionArrays& arrays) {
  HWY_DYNAMIC_DISPATCH(forward)(how, arrays);
}

void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                 const AttentionGrads& out) {
  HWY_DYNAMIC_DISPATCH(backward)(how, arrays, grad, out);
}

}  // namespace umiak::cpu
#endif
