#include "umiak/kernels/cuda/moments.h"

namespace umiak::cuda {
namespace {

/// The numbers' deviations from each channel's `centres`, which lie `step` apart, and the squares.
template <class T>
struct Deviations {
  Elements<T> centres;
  int64_t step;

  UMIAK_DEVICE T centre(int64_t channel) const { return centres.load(channel * step); }

  UMIAK_DEVICE auto operator()(int64_t channel) const {
    return [from = centre(channel)](const std::array<T, 1>& x) { return with_square(x[0] - from); };
  }
};

template <class T>
struct ChannelMoments {
  T* means;
  T* variances;
  T* precisions;
  T epsilon;

  UMIAK_DEVICE void write(int64_t channel, const ScaledMoments<T>& found) const {
    means[channel] = found.mean / found.scale;
    variances[channel] = found.variance / found.scale / found.scale;
    precisions[channel] = found.precision(epsilon);
  }
};

template <class T>
void measure_around(const Array& x, int axis, Deviations<T> deviations, ChannelMoments<T> out) {
  const T share = static_cast<T>(x.shape(axis)) / static_cast<T>(x.size());
  fold_elements<T, 1>(
      x.shape(), all_axes(x.rank()).erase(axis), {&x}, Sums<T>{}, Add(), deviations,
      [=] UMIAK_DEVICE(int64_t channel, Sums<T> sums) {
        out.write(channel, ScaledMoments<T>::around(deviations.centre(channel), sums, share, 1));
      });
}

/// Has a team measure each channel again whose squares were out of range. That is slow, and rare.
template <class T>
void measure_extremes(const Array& x, int axis, ChannelMoments<T> out) {
  const Folding<1> over(x.shape(), all_axes(x.rank()).erase(axis), {&x});
  const T share = T{1} / static_cast<T>(over.length);
  const Elements<T> from(x);
  launch_teams(over.results, team_for(over.length, kWarp), [=] UMIAK_DEVICE(int64_t i, Team team) {
    const T scale = FloatRange<T>::scale_for(out.means[i], out.variances[i], out.epsilon);
    if (scale == 1) return;
    const int64_t start = over.kept(i)[0];
    const auto sum = [&](auto term) {
      return team.fold(over.length, decltype(term(share)){}, Add(),
                       [&](int64_t j) { return term(from.load(start + over.folded(j)[0])); });
    };
    const auto found = ScaledMoments<T>::measure(sum, from.load(start), share, scale);
    if (team.lane == 0) out.write(i, found);
  });
}

/// A large batch takes its rough mean from a sixteenth of the samples. That lies within four
/// standard deviations of the true one, so the variance loses at most four bits, and mostly none.
template <class T>
void channel_moments_as(const Array& x, int axis, T epsilon, const Array& means,
                        const Array& variances, const Array& precisions) {
  const bool is_large = axis != 0 && x.size() > kFullLoad;
  const Array sample = is_large ? x.slice(0, 0, divide_up(x.shape(0), 16)) : x;
  const Array rough = fresh(means.shape(), means.dtype());
  ChannelMoments<T> out{pointer<T>(rough), pointer<T>(variances), pointer<T>(precisions), epsilon};
  measure_around<T>(sample, axis, {Elements<T>(x), x.stride(axis)}, out);
  out.means = pointer<T>(means);
  measure_around<T>(x, axis, {Elements<T>(rough), 1}, out);
  measure_extremes(x, axis, out);
}

void channel_moments(const Array& x, int axis, double epsilon, const Array& mean,
                     const Array& variance, const Array& precision) {
  visit_real(x.dtype(), [&]<class T>() {
    channel_moments_as<T>(x, axis, static_cast<T>(epsilon), mean, variance, precision);
  });
}

/// `x` itself if it lies in memory as the dense `model` does, and otherwise a copy that does.
Array laid_out_as(const Array& model, const Array& x) {
  if (model.is_contiguous()) return dense_and_aligned(x);
  if (is_channels_last(x) && is_aligned(x)) return x;
  Array copy = channels_last_array(x.spec(), here());
  kernels().copy(x, copy);
  return copy;
}

/// Writes `function_for(channel)(elements)`. In memory the arrays are rows that each have all the
/// channels, and a thread takes one pack of several rows, so that it reads its channels' terms
/// once.
template <class T, size_t N, class FunctionFor>
struct ChannelMap {
  static constexpr int kRows = 8 / N;

  UMIAK_DEVICE void operator()(int64_t item) const {
    const auto [band, pack] = packs.divide(item);
    const int count = pack_size(pack, width);
    const auto function = [&, pack = pack](int k) {
      return function_for(plane.divide(pack * kPack + (k < count ? k : 0)).quotient);
    };
    const int64_t first = band * kRows * width + pack * kPack;
    const auto apply = [&](const auto& functions, const std::array<Pack<T>, N>& packs_read) {
      Pack<T> results;
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        std::array<T, N> values;
        UMIAK_UNROLL for (size_t i = 0; i < N; ++i) values[i] = packs_read[i][k];
        results[k] = functions[k](values);
      }
      return results;
    };

    if constexpr (std::is_same_v<T, float>) {
      if (width % kPack == 0 && first + (kRows - 1) * width < size) {
        const auto floats = [](const Elements<T>& x) { return AlignedFloats(x.data(), x.dtype()); };
        std::array<std::array<AlignedFloats::Stored, N>, kRows> stored;
        UMIAK_UNROLL for (int j = 0; j < kRows; ++j) {
          UMIAK_UNROLL for (size_t i = 0; i < N; ++i) {
            stored[j][i] = floats(inputs[i]).fetch(first + j * width);
          }
        }
        const std::array functions{function(0), function(1), function(2), function(3)};
        UMIAK_UNROLL for (int j = 0; j < kRows; ++j) {
          std::array<Pack<T>, N> read;
          UMIAK_UNROLL for (size_t i = 0; i < N; ++i) {
            read[i] = floats(inputs[i]).convert(stored[j][i]);
          }
          floats(out).store(apply(functions, read), first + j * width);
        }
        return;
      }
    }
    const std::array functions{function(0), function(1), function(2), function(3)};
    for (int64_t at = first; at < size && at < first + kRows * width; at += width) {
      std::array<Pack<T>, N> read;
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) read[i] = inputs[i].load({at, 1, count});
      out.store(apply(functions, read), {at, 1, count});
    }
  }

  std::array<Elements<T>, N> inputs;
  Elements<T> out;
  int64_t size;
  int64_t width;
  Divisor packs;
  Divisor plane;
  FunctionFor function_for;
};

/// The inputs lie in memory as `out` does.
template <class T, size_t N, class FunctionFor>
void map_channels(const std::array<Array, N>& inputs, int axis, const Array& out,
                  FunctionFor function_for) {
  using Kernel = ChannelMap<T, N, FunctionFor>;
  const int64_t plane = out.stride(axis);
  const int64_t width = plane * out.shape(axis);
  Kernel kernel{{},
                Elements<T>(out),
                out.size(),
                width,
                Divisor(divide_up(width, kPack)),
                Divisor(plane),
                function_for};
  for (size_t i = 0; i < N; ++i) kernel.inputs[i] = Elements<T>(inputs[i]);
  launch(divide_up(out.size() / width, Kernel::kRows) * kernel.packs.value(), kernel);
}

template <class T>
struct Terms {
  explicit Terms(const ChannelTerms& terms)
      : means(pointer<T>(terms.mean)),
        precisions(pointer<T>(terms.precision)),
        weights(pointer<T>(terms.weight)) {}

  const T* means;
  const T* precisions;
  const T* weights;
};

template <class T>
struct Normalize : Terms<T> {
  const T* biases;

  UMIAK_DEVICE auto operator()(int64_t i) const {
    return [mean = this->means[i], gain = this->precisions[i] * this->weights[i], bias = biases[i]](
               const std::array<T, 1>& x) { return standardize(x[0], mean, gain) + bias; };
  }
};

void batch_norm(const Array& x, int axis, const ChannelTerms& terms, const Array& out) {
  visit_real(x.dtype(), [&]<class T>() {
    map_channels<T, 1>({laid_out_as(out, x)}, axis, out,
                       Normalize<T>{Terms<T>(terms), pointer<T>(terms.bias)});
  });
}

// These two read x and then the gradient.

template <class T>
struct AffineTerms : Terms<T> {
  UMIAK_DEVICE auto operator()(int64_t i) const {
    return [mean = this->means[i], precision = this->precisions[i]](const std::array<T, 2>& at) {
      return Sums<T>{at[1] * standardize(at[0], mean, precision), at[1]};
    };
  }
};

template <class T>
struct PullBack : Terms<T> {
  AffineGrads<T> sums;
  /// One over the elements of a channel, or zero if the moments are not those of x.
  T share;

  UMIAK_DEVICE auto operator()(int64_t i) const {
    return [moves = share != 0, mean = this->means[i], precision = this->precisions[i],
            weight = this->weights[i], along = sums.weight[i] * share,
            shift = sums.bias[i] * share](const std::array<T, 2>& at) {
      const T grad = moves ? at[1] - (shift + standardize(at[0], mean, precision) * along) : at[1];
      return grad * (precision * weight);
    };
  }
};

void batch_norm_grad(const Array& given, int axis, const ChannelTerms& terms, bool own_moments,
                     const Array& given_grad, const NormalizationGrads& out) {
  const Array x = laid_out_as(out.x, given);
  const Array grad = laid_out_as(out.x, given_grad);
  visit_real(x.dtype(), [&]<class T>() {
    const AffineGrads<T> sums(out);
    fold_elements<T, 2>(x.shape(), all_axes(x.rank()).erase(axis), {&x, &grad}, Sums<T>{}, Add(),
                        AffineTerms<T>{Terms<T>(terms)}, sums);
    const T share = own_moments ? static_cast<T>(x.shape(axis)) / static_cast<T>(x.size()) : 0;
    map_channels<T, 2>({x, grad}, axis, out.x, PullBack<T>{Terms<T>(terms), sums, share});
  });
}

}  // namespace

void install(NormalizationKernels& table) {
  table.layer_norm.function = layer_norm;
  table.layer_norm_grad.function = layer_norm_grad;
  table.channel_moments.function = channel_moments;
  table.batch_norm.function = batch_norm;
  table.batch_norm_grad.function = batch_norm_grad;
}

}  // namespace umiak::cuda
