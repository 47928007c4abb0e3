#include "umiak/ops/computed/image.h"

#include "umiak/ops/computed/call.h"
#include "umiak/ops/image/grid_sample.h"

namespace umiak::computed {
namespace {

/// An image like `x`. Its spatial sizes are those given, or unknown if there is not one for each.
Spec resized(std::string_view op, ImageFormat format, const Tensor& x, const Dims& sizes = {}) {
  format.sizes({op}, x);
  return {format.shape(x.shape(0), format.channels(x),
                       sizes.rank() == format.rank ? sizes : Shape::filled(format.rank, kUnknown)),
          x.dtype()};
}

constexpr auto kPooled = [](const Tensor& x, const PoolOptions& options, const Integers& /*size*/,
                            const Integers& /*stride*/, const Integers& adaptive,
                            const auto&... /*rest*/) {
  return resized(options.op, options.format, x, adaptive.known());
};

PoolOptions with_sizes(PoolOptions options, const Dims& size, const Dims& stride,
                       const Dims& adaptive) {
  options.windows.size = size;
  options.windows.stride = stride;
  options.adaptive = adaptive;
  return options;
}

}  // namespace

Tensors max_pool(const Tensor& x, const Pooling& pooling) {
  const auto infer = [](const auto&... arguments) {
    const Spec spec = kPooled(arguments...);
    return std::vector<Spec>{spec, {spec.shape, DType::Int32}};
  };
  const auto run = [](const Tensor& input, const auto&... options) {
    return umiak::max_pool(input, with_sizes(options...));
  };
  const auto& [options, size, stride, adaptive] = pooling;
  return call(options.op, "options, size, stride, adaptive", infer, run, x, options, size, stride,
              adaptive);
}

Tensor avg_pool(const Tensor& x, const Pooling& pooling, bool exclusive,
                std::optional<double> divisor) {
  const auto run = [](const Tensor& input, const PoolOptions& options, const Dims& size,
                      const Dims& stride, const Dims& adaptive, auto... rest) {
    return umiak::avg_pool(input, with_sizes(options, size, stride, adaptive), rest...);
  };
  const auto& [options, size, stride, adaptive] = pooling;
  return call(options.op, "options, size, stride, adaptive, exclusive, divisor", kPooled, run, x,
              options, size, stride, adaptive, exclusive, divisor);
}

Tensor max_unpool(const Tensor& x, const Tensor& positions, const PoolOptions& options,
                  const Integers& sizes) {
  const auto infer = [](const Tensor& input, const Tensor& /*positions*/, const PoolOptions& how,
                        const Integers& stated) {
    return resized(how.op, how.format, input, stated.known());
  };
  return call(options.op, "options, stated", infer, umiak::max_unpool, x, positions, options,
              sizes);
}

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const ConvOptions& options, const Dims& output_padding,
                      const Integers& output_size) {
  const auto infer = [](const Tensor& input, const Tensor& filter, const Tensor& shifts,
                        const ConvOptions& how, const Dims& extra, const Integers& stated) {
    const Spec least = specs_of(
        [&] { return Tensors{umiak::conv_transpose(input, filter, shifts, how, extra, {})}; })[0];
    Spec spec = resized(how.op, how.format, input, stated.known());
    const int channels = how.format.channels_last ? input.rank() - 1 : 1;
    spec.shape[channels] = least.shape[channels];
    return spec;
  };
  return call(options.op, "options, extra, stated", infer, umiak::conv_transpose, x, weight, bias,
              options, output_padding, output_size);
}

Tensor interpolate(const Tensor& x, const ResizeOptions& options, const Integers& sizes,
                   const Reals& factors) {
  const auto infer = [](const Tensor& input, const ResizeOptions& how, const Integers& stated,
                        const Reals& /*factors*/) {
    return resized("interpolate", how.format, input, stated.known());
  };
  const auto run = [](const Tensor& input, ResizeOptions how, const Dims& stated,
                      const std::vector<double>& scales) {
    how.sizes = stated;
    how.factors = scales;
    return umiak::interpolate(input, std::move(how));
  };
  return call("interpolate", "options, sizes, factors", infer, run, x, options, sizes, factors);
}

Tensor affine_grid(const Tensor& theta, const Integers& shape, bool align_corners) {
  const auto infer = [](const Tensor& maps, const Integers& image, bool /*align_corners*/) {
    const int rank = image.known().rank();
    Check{"affine_grid"}.value((rank == 4 || rank == 5) && maps.rank() == 3,
                               "needs a theta of rank 3 and 4 or 5 sizes, got ", maps.shape(),
                               " and ", rank);
    return Spec{image.known().insert(rank, rank - 2).splice(0, 2, {maps.shape(0)}), maps.dtype()};
  };
  return call("affine_grid", "output_shape, align_corners", infer, umiak::affine_grid, theta, shape,
              align_corners);
}

}  // namespace umiak::computed
