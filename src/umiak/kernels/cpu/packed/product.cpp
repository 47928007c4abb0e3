// Products with packed weights. A convolution is one, over patches that are copied a few at a time.

#include <cstring>

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/product.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/finish-inl.h"
#include "umiak/kernels/cpu/packed/patches-inl.h"
#include "umiak/kernels/cpu/packed/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

using packed::Finish;
using packed::Weights;

constexpr int64_t kWidth = kLanes<float>;
constexpr bool kHas32Registers = HWY_TARGET <= HWY_AVX3;
constexpr int64_t kWidestPanel = kHas32Registers ? 4 : 3;
/// The rows whose sums fill the registers, beside a panel of so many vectors.
template <class Word>
constexpr int64_t tile_rows(int64_t vectors) {
  // Pairs need a register for their products.
  if (sizeof(typename Word::Input) == 2 && !kHas32Registers && vectors == 3) return 3;
  return vectors == 1 ? 8 : kHas32Registers ? (vectors == 4 ? 6 : 8) : 12 / vectors;
}

// These were timed on the PaddleOCR models, with benchmarks/inference.
/// A block's rows are a multiple of every tile's, and its inputs and results about so many floats.
constexpr int64_t kBlockUnit = 24;
constexpr int64_t kBlockFloats = 1 << 13;
/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 17;
/// With fewer rows than this, threads share out the panels.
constexpr int64_t kFewRows = 2 * kBlockUnit;

int64_t vectors_for(int64_t floats) { return (floats + kWidth - 1) / kWidth; }

/// The vectors of the next panel. A lone vector would load a number for every product.
int64_t panel_vectors(int64_t left) {
  return left == kWidestPanel + 1 ? kWidestPanel - 1 : std::min(left, kWidestPanel);
}

/// Calls `visit(first, vectors)` for each panel.
template <class Visit>
HWY_INLINE void for_panels(int64_t width, const Visit& visit) {
  const int64_t total = vectors_for(width);
  for (int64_t first = 0; first < total; first += panel_vectors(total - first)) {
    visit(first, panel_vectors(total - first));
  }
}

float* panel_at(const Weights& weights, int64_t group, int64_t first) {
  return weights.panels.data<float>() +
         (group * vectors_for(weights.width) + first) * weights.rows * kWidth;
}

Weights pack(const Array& matrices, const Array& bias) {
  Weights weights{
      {}, matrices.shape(0), matrices.shape(1), matrices.shape(2), matrices.shape(1) + 1};
  const int64_t width = weights.width;
  const int64_t floats = weights.groups * weights.rows * vectors_for(width) * kWidth;
  // A tiny array lies inside its Storage, where it is not aligned for whole vectors.
  weights.panels = Array({{std::max(floats, int64_t{kAlignment})}}, Place{});
  std::fill_n(weights.panels.data<float>(), weights.panels.size(), 0);
  for (int64_t group = 0; group < weights.groups; ++group) {
    for_panels(width, [&](int64_t first, int64_t vectors) HWY_ATTR {
      const int64_t count = std::min(vectors * kWidth, width - first * kWidth);
      for (int64_t row = 0; row <= weights.depth; ++row) {
        const float* from =
            row == 0 ? bias.data<float>() + group * width
                     : matrices.data<float>() + (group * weights.depth + row - 1) * width;
        std::copy_n(from + first * kWidth, count,
                    panel_at(weights, group, first) + row * vectors * kWidth);
      }
    });
  }
  return weights;
}

/// The inputs that a word has.
template <class Word>
constexpr int64_t kPerWord = sizeof(int32_t) / sizeof(typename Word::Input);

/// The words go through `pack` as if they were floats, and the first sums as its biases.
template <class Word>
Weights pack_words(const Array& matrices, const Array& gains, const Array& bias) {
  const int64_t depth = matrices.shape(1);
  const int64_t width = matrices.shape(2);
  const int64_t steps = (depth + kPerWord<Word> - 1) / kPerWord<Word>;
  const Array words({matrices.shape().replace(1, steps + 2)}, Place{});
  const Array starts(bias.spec(), Place{});
  std::fill_n(words.data<int32_t>(), words.size(), 0);
  std::fill_n(starts.data<int32_t>(), starts.size(), 0);
  const float* from = matrices.data<float>();
  for (int64_t group = 0; group < matrices.shape(0); ++group) {
    const Array own = words.select(0, group);
    for (int64_t row = 0; row < depth; ++row) {
      auto* to = own.select(0, row / kPerWord<Word>).template data<typename Word::Weight>();
      for (int64_t column = 0; column < width; ++column) {
        const auto level = static_cast<int32_t>(*from++);
        to[column * kPerWord<Word> + row % kPerWord<Word>] =
            static_cast<typename Word::Weight>(level);
        starts.data<int32_t>()[group * width + column] -= Word::kRaise * level;
      }
    }
    std::copy_n(gains.data<float>() + group * width, width, own.select(0, steps).data<float>());
    std::copy_n(bias.data<float>() + group * width, width, own.select(0, steps + 1).data<float>());
  }
  Weights weights = pack(words, starts);
  weights.depth = depth;
  return weights;
}

Weights pack_levels(const Array& matrices, const Array& gains, const Array& bias) {
  return with_level_words([&]<class Word>(Word)
                              HWY_ATTR { return pack_words<Word>(matrices, gains, bias); });
}

/// Rows of elements, `stride` apart.
template <class T>
struct Rows {
  T* data;
  int64_t stride;

  Rows from(int64_t row) const { return {data + row * stride, stride}; }
};

/// A row's last word may reach into the next row, where its weights are zero.
template <class Word>
using Inputs = Rows<typename Word::Input>;

template <class Word, int64_t kRows, int64_t kVectors>
HWY_INLINE void multiply_tile(Inputs<Word> x, const float* panel, int64_t depth, Rows<float> out,
                              int64_t columns) {
  using Lane = Word::Lane;
  const auto load = [&](int64_t vector)
                        HWY_ATTR { return hn::Load(Tag<float>(), panel + vector * kWidth); };
  std::array<Vector<Lane>, kRows * kVectors> sums;
#pragma GCC unroll 32
  for (int64_t s = 0; s < kRows * kVectors; ++s) {
    sums.data()[s] = hn::BitCast(Tag<Lane>(), load(s % kVectors));
  }
#pragma GCC unroll 2
  for (int64_t step = 0; step < depth; step += kPerWord<Word>) {
    panel += kVectors * kWidth;
#pragma GCC unroll 32
    for (int64_t s = 0; s < kRows * kVectors; ++s) {
      Lane word;
      std::memcpy(&word, x.from(s / kVectors).data + step, sizeof(word));
      sums.data()[s] =
          Word::dot(sums.data()[s], splat(word), hn::BitCast(Tag<Lane>(), load(s % kVectors)));
    }
  }
#pragma GCC unroll 32
  for (int64_t s = 0; s < kRows * kVectors; ++s) {
    Vector<float> sum;
    if constexpr (std::same_as<Word, Floats>) {
      sum = sums.data()[s];
    } else {
      sum = hn::MulAdd(hn::ConvertTo(Tag<float>(), sums.data()[s]), load(kVectors + s % kVectors),
                       load(2 * kVectors + s % kVectors));
    }
    const int64_t column = s % kVectors * kWidth;
    float* row = out.from(s / kVectors).data;
    if (s % kVectors < kVectors - 1 || columns >= kVectors * kWidth) {
      hn::StoreU(sum, Tag<float>(), row + column);
    } else {
      PartVector<float>{column, columns - column}.store(sum, row);
    }
  }
}

template <class Word, int64_t kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(Inputs<Word> x, int64_t count, const float* panel,
                                             int64_t depth, Rows<float> out, int64_t columns) {
  constexpr int64_t kRows = tile_rows<Word>(kVectors);
  int64_t row = 0;
  // A last tile steps back over rows that are done, where that is quicker than single rows.
  for (; count >= kRows && row + 1 < count; row += kRows) {
    row = std::min(row, count - kRows);
    multiply_tile<Word, kRows, kVectors>(x.from(row), panel, depth, out.from(row), columns);
  }
  for (; row < count; ++row) {
    multiply_tile<Word, 1, kVectors>(x.from(row), panel, depth, out.from(row), columns);
  }
}

/// Of one group, the panels that begin among `vectors`. `out` starts at the group's first column.
template <class Word>
void multiply_block(Inputs<Word> x, int64_t count, const Weights& weights, int64_t group,
                    Interval vectors, Rows<float> out) {
  constexpr std::array kByVectors{multiply_panel<Word, 1>, multiply_panel<Word, 2>,
                                  multiply_panel<Word, 3>, multiply_panel<Word, kWidestPanel>};
  for_panels(weights.width, [&](int64_t first, int64_t size) HWY_ATTR {
    if (first < vectors.begin || first >= vectors.end) return;
    kByVectors.data()[size - 1](x, count, panel_at(weights, group, first), weights.depth,
                                {out.data + first * kWidth, out.stride},
                                weights.width - first * kWidth);
  });
}

void multiply_block(Rows<float> x, int64_t count, const Weights& weights, int64_t group,
                    Interval vectors, Rows<float> out) {
  multiply_block<Floats>(x, count, weights, group, vectors, out);
}

void multiply_block(Rows<int8_t> x, int64_t count, const Weights& weights, int64_t group,
                    Interval vectors, Rows<float> out) {
  with_level_words([&]<class Word>(Word) HWY_ATTR {
    const int64_t span = (count - 1) * x.stride + weights.depth;
    auto* inputs = scratch<typename Word::Input, Word>(span + kPerWord<Word>);
    to_inputs<Word>(x.data, span, inputs);
    multiply_block<Word>({inputs, x.stride}, count, weights, group, vectors, out);
  });
}

/// Each pass over large weights serves more rows.
int64_t block_rows(const Weights& weights) {
  const int64_t units = kBlockFloats / kBlockUnit / (weights.depth + weights.width);
  return kBlockUnit * std::max<int64_t>(units, weights.depth * weights.width > 1 << 16 ? 4 : 1);
}

/// `inputs(first, count, group)` gives a block of the rows that are multiplied.
template <class T>
void multiply_all(FunctionRef<Rows<T>(int64_t, int64_t, int64_t)> inputs, const Weights& weights,
                  const Results& results) {
  const int64_t columns = weights.groups * weights.width;
  const int64_t rows = results.out.size() / columns;
  const int64_t block = block_rows(weights);
  const auto compute = [&](int64_t first, int64_t count, Interval vectors, float* sums) HWY_ATTR {
    for (int64_t group = 0; group < weights.groups; ++group) {
      multiply_block(inputs(first, count, group), count, weights, group, vectors,
                     {sums + group * weights.width, columns});
    }
  };
  if (rows < kFewRows) {
    const int64_t cost = std::max(rows, kWidth) * weights.groups * weights.depth * kWidth;
    float* sums = results.room(0, rows * columns);
    parallel_for(vectors_for(weights.width), grain_for(kGrain, cost),
                 [&](int64_t begin, int64_t end)
                     HWY_ATTR { compute(0, rows, {begin, end}, sums); });
    return results.complete(sums, 0, rows * columns);
  }
  parallel_for(rows, grain_for(kGrain, (weights.depth + kWidth) * columns),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t first = begin, count = 0; first < end; first += count) {
                   count = end - first < block + kBlockUnit ? end - first : block;
                   float* sums = results.room(first * columns, count * columns);
                   compute(first, count, {0, weights.width}, sums);
                   results.complete(sums, first * columns, count * columns);
                 }
               });
}

void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out) {
  with_element_of(x, [&]<class T>(T) HWY_ATTR {
    const auto in_place = [&](int64_t first, int64_t /*count*/, int64_t group) {
      return Rows<T>{x.data<T>() + group * weights.depth, x.shape().back()}.from(first);
    };
    multiply_all<T>(in_place, weights, {finish, residual, out});
  });
}

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out) {
  if (window.size == Dims{1, 1} && window.stride == Dims{1, 1} &&
      x.shape().slice(0, 3) == out.shape().slice(0, 3)) {
    return HWY_NAMESPACE::multiply(x, weights, finish, residual, out);
  }
  const int64_t channels = x.shape(3) / weights.groups;
  with_element_of(x, [&]<class T>(T) HWY_ATTR {
    const auto patches = [&](int64_t first, int64_t count, int64_t group) HWY_ATTR {
      T* room = scratch<T, Sliding>(count * weights.depth);
      copy_patches(x, window, out.shape(), {group * channels, (group + 1) * channels}, first, count,
                   room);
      return Rows<T>{room, weights.depth};
    };
    multiply_all<T>(patches, weights, {finish, residual, out});
  });
}

/// Deals the results of `count` pixels of a line, from `first` on, to the lines of `out`.
template <class T>
HWY_INLINE void deal(Rows<T> results, int64_t line, int64_t first, int64_t count, int64_t tall,
                     const Array& out) {
  const int64_t run = results.stride / tall;
  for (int64_t i = 0; i < tall; ++i) {
    T* to = out.data<T>() + (line * tall + i) * out.shape(2) * out.shape(3) + first * run;
    for (int64_t j = 0; j < count; ++j) {
      const T* from = results.from(j).data + i * run;
      // The next pixels write over what is too much.
      copy_run(from, from + (count - j) * run, run, to + j * run);
    }
  }
}

void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out) {
  const int64_t width = x.shape(2);
  const int64_t tall = out.shape(1) / x.shape(1);
  const int64_t block = block_rows(weights);
  const auto spread_lines = [&](int64_t begin, int64_t end) HWY_ATTR {
    const Rows<float> sums{scratch<float, Results>(block * weights.width), weights.width};
    for (int64_t line = begin; line < end; ++line) {
      for (int64_t first = 0; first < width; first += block) {
        const int64_t count = std::min(block, width - first);
        with_element_of(x, [&]<class T>(T) HWY_ATTR {
          multiply_block(Rows<T>{x.data<T>(), weights.depth}.from(line * width + first), count,
                         weights, 0, {0, weights.width}, sums);
        });
        finish_run(finish, nullptr, sums.data, count * weights.width);
        if (finish.quantizer) {
          auto* levels = scratch<int8_t, Results>(count * weights.width);
          quantize_run(*finish.quantizer, sums.data, count * weights.width, levels);
          deal<int8_t>({levels, weights.width}, line, first, count, tall, out);
        } else {
          deal(sums, line, first, count, tall, out);
        }
      }
    }
  };
  parallel_for(x.shape(0) * x.shape(1), grain_for(kGrain, width * weights.depth * weights.width),
               spread_lines);
}

void apply(const Finish& finish, const Array& out) {
  parallel_for(out.size(), kGrain / kWidth, [&](int64_t begin, int64_t end) HWY_ATTR {
    finish_run(finish, nullptr, out.data<float>() + begin, end - begin);
  });
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(pack_levels);
HWY_EXPORT(has_vnni);
HWY_EXPORT(multiply);
HWY_EXPORT(convolve);
HWY_EXPORT(spread);
HWY_EXPORT(apply);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

Weights pack(const Array& matrices, const Array& bias) {
  return HWY_DYNAMIC_DISPATCH(pack)(matrices, bias);
}

bool has_vnni() { return HWY_DYNAMIC_DISPATCH(has_vnni)(); }

Weights pack_levels(const Array& matrices, const Array& gains, const Array& bias) {
  return HWY_DYNAMIC_DISPATCH(pack_levels)(matrices, gains, bias);
}

void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out) {
  HWY_DYNAMIC_DISPATCH(multiply)(x, weights, finish, residual, out);
}

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out) {
  HWY_DYNAMIC_DISPATCH(convolve)(x, window, weights, finish, residual, out);
}

void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out) {
  HWY_DYNAMIC_DISPATCH(spread)(x, weights, finish, out);
}

void apply(const Finish& finish, const Array& out) { HWY_DYNAMIC_DISPATCH(apply)(finish, out); }

}  // namespace umiak::packed
#endif
