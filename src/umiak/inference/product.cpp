#include "umiak/inference/product.h"

#include "umiak/inference/layout.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::inference {
namespace {

using Kind = Product::Kind;

const Backend& cpu() { return backend_for({}); }

Array floats(const std::vector<double>& values, int64_t repeats = 1) {
  Array out({{repeats * std::ssize(values)}}, Place{});
  for (int64_t i = 0; i < out.size(); ++i) {
    out.data<float>()[i] = static_cast<float>(values.data()[i % std::ssize(values)]);
  }
  return out;
}

enum class Method : uint8_t { Matrix, Patches, Winograd, Depthwise, Spread };

Method method_for(const Product& product) {
  if (product.kind == Kind::Matrix) return Method::Matrix;
  if (product.kind == Kind::TiledTranspose) return Method::Spread;
  const int64_t outputs = product.weight.shape(0);
  const int64_t inputs = product.weight.shape(1);
  const Windows& windows = product.options.windows;
  if (product.options.groups > 1) {
    return inputs == 1 && outputs == product.options.groups ? Method::Depthwise : Method::Patches;
  }
  // With few channels the transforms cost more than they save, and with many the larger weights do.
  const bool pays = std::min(inputs, outputs) >= 16 && inputs * outputs <= 256 * 256;
  const bool fits =
      windows.size == Dims{3, 3} && windows.stride == Dims{1, 1} && windows.dilation == Dims{1, 1};
  // In pairs, levels are less than twice as quick as floats.
  const bool has_better = product.quantizer && packed::has_vnni();
  return pays && fits && !has_better ? Method::Winograd : Method::Patches;
}

packed::Weights packed_weights(const Product& product, Method method) {
  const Shape& shape = product.weight.shape();
  const int axis = product.channel_axis();
  const Tensor gains =
      reshape(Tensor(floats(product.map.gain)), Shape::filled(shape.rank(), 1).replace(axis, -1));
  const bool stays_whole =
      product.quantizer && method != Method::Depthwise && method != Method::Winograd;
  const Tensor weight = stays_whole ? product.weight : product.weight * gains;
  const auto pack = [&](const Tensor& matrices, int64_t repeats = 1) {
    const Array given = cpu().contiguous(matrices.array());
    const Array bias = floats(product.map.shift, repeats);
    return stays_whole ? packed::pack_levels(given, floats(product.map.gain, repeats), bias)
                       : packed::pack(given, bias);
  };
  if (method == Method::Matrix) return pack(unsqueeze(weight, {0}));
  if (method == Method::Spread) {
    return pack(reshape(transpose(weight, {0, 2, 3, 1}), {1, shape[0], -1}), shape[2] * shape[3]);
  }
  if (method == Method::Winograd) {
    return packed::pack_winograd(cpu().contiguous(weight.array().permute({2, 3, 1, 0})),
                                 floats(product.map.shift));
  }
  if (method == Method::Depthwise) {
    const Tensor bias = unsqueeze(Tensor(floats(product.map.shift)), {0});
    return {concat(Tensors{bias, reverse_axes(flatten(weight, 1))}, 0).array()};
  }
  const int64_t groups = product.options.groups;
  const Tensor grouped = reshape(weight, shape.splice(0, 1, {groups, shape[0] / groups}));
  return pack(flatten(transpose(grouped, {0, 3, 4, 2, 1}), 1, 3));
}

Array contiguous_pixels(const Array& image) {
  if (image.shape(1) != 3 || !image.is_contiguous() || image.dtype() != DType::Float32)
    return cpu().contiguous(pixels_of(image));
  Array pixels(pixels_of(image).spec(), Place{});
  packed::interleave(image, pixels);
  return pixels;
}

class Compiled {
 public:
  explicit Compiled(const Product& product)
      : product_(product),
        check_{product.options.op},
        method_(method_for(product)),
        weights_(packed_weights(product, method_)),
        channels_(product.channels()),
        shape_(product.weight.shape()) {
    product_.weight = {};
    product_.map = {};
  }

  Tensors operator()(TensorList inputs) const {
    const Tensor& x = inputs[0];
    const bool is_levels = product_.takes_levels && x.dtype() == DType::Int8;
    check_.type(x.is_dense() && (x.dtype() == DType::Float32 || is_levels),
                "needs float32, as its weight is, got ", x.dtype());
    const Tensor out = inputs.size() == 1 ? compute(x, product_.finish, {}) : add(x, inputs[1]);
    for (const Tensor& input : inputs) {
      if (!out.lod() && input.lod() && input.shape(0) == out.shape(0)) out.set_lod(input.lod());
    }
    return {out};
  }

  void give_levels(const packed::Quantizer& quantizer) { product_.finish.quantizer = quantizer; }

 private:
  Tensor add(const Tensor& x, const Tensor& residual) const {
    const Shape shape = result_shape(x);
    if (residual.shape() == shape && residual.dtype() == DType::Float32) {
      return compute(x, product_.finish, residual);
    }
    check_.value(!product_.has_one_rank || residual.rank() == shape.rank(),
                 "the model declares one rank for the terms ", shape, " and ", residual.shape());
    packed::Finish finish = product_.finish;
    finish.quantizer.reset();
    if (finish.adds_last) return compute(x, finish, {}) + residual;
    const Tensor sum = compute(x, {}, {}) + residual;
    check_.type(sum.dtype() == DType::Float32, "cannot add ", residual.dtype(), " to its result");
    const Array out = cpu().contiguous(sum.array());
    packed::apply(finish, out);
    return Tensor(out);
  }

  Shape result_shape(const Tensor& x) const {
    if (product_.kind == Kind::Matrix) {
      const int cut = product_.row_axes.value_or(x.rank() - 1);
      check_.value(product_.rank.value_or(x.rank()) == x.rank(),
                   "the model declares an input of rank ", product_.rank.value_or(0),
                   ", got shape ", x.shape());
      check_.value(
          cut >= 0 && cut < x.rank() && element_count(x.shape().slice(cut, x.rank())) == shape_[0],
          "cannot multiply shapes ", x.shape(), " and ", shape_);
      return x.shape().splice(cut, x.rank(), {channels_});
    }
    const Shape sizes = ImageFormat().sizes(check_, x);
    const bool spreads = product_.kind == Kind::TiledTranspose;
    const int64_t needed = spreads ? shape_[0] : shape_[1] * product_.options.groups;
    check_.value(x.shape(1) == needed, "needs ", needed, " input channels, got shape ", x.shape());
    const Windows& windows = product_.options.windows;
    return ImageFormat().shape(
        x.shape(0), channels_,
        spreads ? windows.reach(check_, sizes) : windows.counts(check_, sizes));
  }

  Array as_multiplied(const Array& x) const {
    if (!product_.quantizer || x.dtype() == DType::Int8) return x;
    Array levels({x.shape(), DType::Int8}, Place{});
    packed::quantize(*product_.quantizer, x, levels);
    return levels;
  }

  Tensor compute(const Tensor& x, const packed::Finish& finish, const Tensor& residual) const {
    const bool is_matrix = product_.kind == Kind::Matrix;
    const auto laid_out = [&](const Tensor& tensor) {
      return is_matrix ? cpu().contiguous(tensor.array()) : contiguous_pixels(tensor.array());
    };
    const Shape shape = result_shape(x);
    const Array out({is_matrix ? shape : shape.erase(1).insert(3, channels_),
                     finish.quantizer ? DType::Int8 : DType::Float32},
                    Place{});
    Tensor result(is_matrix ? out : image_of(out));
    if (out.size() == 0) return result;
    const Array input = as_multiplied(laid_out(x));
    const Array added = residual.defined() ? laid_out(residual) : Array();
    const Array* extra = residual.defined() ? &added : nullptr;
    if (is_matrix) {
      const Array rows = cpu().reshape(input, {x.size() / shape_[0], shape_[0]});
      packed::multiply(rows, weights_, finish, extra, out);
    } else if (method_ == Method::Spread) {
      packed::spread(input, weights_, finish, out);
    } else {
      const Windows window = product_.options.windows.fitted(x.shape().slice(2, 4));
      if (method_ == Method::Depthwise) {
        packed::convolve_depthwise(input, window, weights_.panels, finish, extra, out);
      } else {
        (method_ == Method::Winograd ? packed::convolve_winograd : packed::convolve)(
            input, window, weights_, finish, extra, out);
      }
    }
    return result;
  }

  Product product_;
  Check check_;
  Method method_;
  packed::Weights weights_;
  int64_t channels_;
  Shape shape_;
};

}  // namespace

Operation::Call Product::compile() const { return Compiled(*this); }

std::optional<Operation> giving_levels(const Draft& draft, size_t position,
                                       const packed::Quantizer& quantizer) {
  const auto* product = draft.call_at<Compiled>(position);
  if (product == nullptr) return std::nullopt;
  Compiled changed = *product;
  changed.give_levels(quantizer);
  Operation operation = *draft.at(position);
  operation.action = changed;
  return operation;
}

}  // namespace umiak::inference
