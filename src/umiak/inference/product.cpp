#include "umiak/inference/product.h"

#include "umiak/inference/layout.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/shape.h"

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

bool is_depthwise(const Product& product) {
  return product.kind == Kind::Convolution && product.weight.shape(1) == 1 &&
         product.options.groups == product.channels() && product.channels() > 1;
}

packed::Weights packed_weights(const Product& product) {
  const Shape& shape = product.weight.shape();
  const int axis = product.kind == Kind::Convolution ? 0 : 1;
  const Tensor gains =
      reshape(Tensor(floats(product.map.gain)), Shape::filled(shape.rank(), 1).replace(axis, -1));
  const Tensor weight = product.weight * gains;
  const auto pack = [&](const Tensor& matrices, int64_t repeats = 1) {
    return packed::pack(cpu().contiguous(matrices.array()), floats(product.map.shift, repeats));
  };
  if (product.kind == Kind::Matrix) return pack(unsqueeze(weight, {0}));
  if (product.kind == Kind::TiledTranspose) {
    return pack(reshape(transpose(weight, {0, 2, 3, 1}), {1, shape[0], -1}), shape[2] * shape[3]);
  }
  if (is_depthwise(product)) {
    const Tensor bias = unsqueeze(Tensor(floats(product.map.shift)), {0});
    return {concat(Tensors{bias, reverse_axes(flatten(weight, 1))}, 0).array()};
  }
  const int64_t groups = product.options.groups;
  const Tensor grouped = reshape(weight, shape.splice(0, 1, {groups, shape[0] / groups}));
  return pack(flatten(transpose(grouped, {0, 3, 4, 2, 1}), 1, 3));
}

class Compiled {
 public:
  explicit Compiled(const Product& product)
      : product_(product),
        check_{product.options.op},
        weights_(packed_weights(product)),
        channels_(product.channels()),
        is_depthwise_(is_depthwise(product)),
        shape_(product.weight.shape()) {
    product_.weight = {};
    product_.map = {};
  }

  Tensors operator()(TensorList inputs) const {
    const Tensor& x = inputs[0];
    check_.type(x.is_dense() && x.dtype() == DType::Float32,
                "needs float32, as its weight is, got ", x.dtype());
    const Tensor out = inputs.size() == 1 ? compute(x, product_.finish, {}) : add(x, inputs[1]);
    for (const Tensor& input : inputs) {
      if (!out.lod() && input.lod() && input.shape(0) == out.shape(0)) out.set_lod(input.lod());
    }
    return {out};
  }

 private:
  Tensor add(const Tensor& x, const Tensor& residual) const {
    const Shape shape = result_shape(x);
    if (residual.shape() == shape && residual.dtype() == DType::Float32) {
      return compute(x, product_.finish, residual);
    }
    check_.value(!product_.has_one_rank || residual.rank() == shape.rank(),
                 "the model declares one rank for the terms ", shape, " and ", residual.shape());
    if (product_.finish.adds_last) return compute(x, product_.finish, {}) + residual;
    const Tensor sum = compute(x, {}, {}) + residual;
    check_.type(sum.dtype() == DType::Float32, "cannot add ", residual.dtype(), " to its result");
    const Array out = cpu().contiguous(sum.array());
    packed::apply(product_.finish, out);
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

  Tensor compute(const Tensor& x, const packed::Finish& finish, const Tensor& residual) const {
    const bool is_matrix = product_.kind == Kind::Matrix;
    const auto laid_out = [&](const Tensor& tensor) {
      return cpu().contiguous(is_matrix ? tensor.array() : pixels_of(tensor.array()));
    };
    const Shape shape = result_shape(x);
    const Array out({is_matrix ? shape : shape.erase(1).insert(3, channels_)}, Place{});
    Tensor result(is_matrix ? out : image_of(out));
    if (out.size() == 0) return result;
    const Array input = laid_out(x);
    const Array added = residual.defined() ? laid_out(residual) : Array();
    const Array* extra = residual.defined() ? &added : nullptr;
    if (is_matrix) {
      const Array rows = cpu().reshape(input, {x.size() / shape_[0], shape_[0]});
      packed::multiply(rows, weights_, finish, extra, out);
    } else if (product_.kind == Kind::TiledTranspose) {
      packed::spread(input, weights_, finish, out);
    } else {
      const Windows window = product_.options.windows.fitted(x.shape().slice(2, 4));
      is_depthwise_ ? packed::convolve_depthwise(input, window, weights_.panels, finish, extra, out)
                    : packed::convolve(input, window, weights_, finish, extra, out);
    }
    return result;
  }

  Product product_;
  Check check_;
  packed::Weights weights_;
  int64_t channels_;
  bool is_depthwise_;
  Shape shape_;
};

}  // namespace

Operation::Call Product::compile() const { return Compiled(*this); }

}  // namespace umiak::inference
