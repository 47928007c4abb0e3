#include "umiak/ops/image/convolution.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/nn/channels.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

using Role = Convolution::Role;
using enum Convolution::Role;

/// One of a convolution's three arrays, from the other two in their order. Each is a derivative of
/// the same trilinear form, so the gradients of every order are again of this kind.
struct Convolve {
  static constexpr std::string_view name = "convolve";
  static constexpr bool needs_values = true;
  Convolution how;
  Shape shape;
  /// Whether the images are views of the user's channels-last ones.
  bool channels_last;

  Role role_of(size_t input) const {
    return static_cast<Role>(input < how.wanted ? input : input + 1);
  }

  Spec infer(const Tensor& first, const Tensor& /*second*/, TensorList /*bias*/) const {
    return {shape, first.dtype()};
  }

  Array room_on(Place place, DType dtype) const {
    // Tensor cores take eight channels at a time.
    constexpr int64_t kChannelGroup = 8;
    const Spec spec{shape, dtype};
    if (!place.is_gpu() || how.wanted == kWeight) return {spec, place};
    if (channels_last) return channels_last_array(spec, place);
    const bool gains = is_half(dtype) && shape.rank() > 3 && shape[1] % kChannelGroup == 0;
    return gains ? hidden_channels_last(spec, place) : Array(spec, place);
  }

  Array make(const Backend& on, const Array& first, const Array& second, const Arrays& bias) const {
    std::array<Array, 3> arrays;
    arrays[role_of(0)] = first;
    arrays[role_of(1)] = second;
    arrays[how.wanted] = room_on(default_place(), first.dtype());
    on.convolve(how, arrays, bias.empty() ? nullptr : bias.data());
    return arrays[how.wanted];
  }

  static Keep keep_for(const Saved& saved) {
    return Keep::input(0).when(saved.wants(1)) | Keep::input(1).when(saved.wants(0));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(saved.input_count());
    for (const size_t input : {0, 1}) {
      if (!saved.wants(input)) continue;
      const Convolve rule{
          {how.window, how.groups, role_of(input)}, saved.spec(input).shape, channels_last};
      const Tensor other = saved.input(1 - input);
      grads[input] = role_of(1 - input) < how.wanted ? call(rule, other, grad, TensorList())
                                                     : call(rule, grad, other, TensorList());
    }
    if (grads.size() > 2 && saved.wants(2)) {
      grads[2] = sum(grad, Dims{0, 2, 3, 4}.slice(0, grad.rank() - 1));
    }
    return grads;
  }
};

/// What a convolution and its transpose check and do alike.
struct ConvBase : ConvOptions {
  std::string_view name = op;

  Windows windows_of(const Tensor& x, const Tensor& weight) const {
    const Check check{name};
    check_floating(check, x);
    check_same_dtype(check, x, weight);
    check.value(weight.rank() == format.rank + 2, "needs a weight of rank ", format.rank + 2,
                ", got shape ", weight.shape());
    check.value(groups > 0 && (weight.shape(0) == kUnknown || weight.shape(0) % groups == 0),
                "cannot divide a weight of shape ", weight.shape(), " into ", groups, " groups");
    Windows sized = windows;
    sized.size = weight.shape().slice(2, weight.rank());
    return sized.checked(check, format.rank);
  }

  /// The number of channels on the side that the weight's second axis has for each group.
  int64_t all_groups(const Tensor& weight) const {
    return element_count({weight.shape(1), groups});
  }

  Spec result(const Tensor& x, const Tensor& weight, TensorList bias, int64_t in, int64_t out,
              const Shape& sizes) const {
    const Check check{name};
    check.value(agree(format.channels(x), in), "a weight of shape ", weight.shape(), " in ", groups,
                " groups needs ", in, " input channels, got ", format.channels(x), " in shape ",
                x.shape());
    for (const Tensor& vector : bias) {
      check_same_dtype(check, x, vector);
      check.value(agree(vector.size(), out), "needs a bias for each of ", out,
                  " channels, got shape ", vector.shape());
    }
    return {format.shape(x.shape(0), out, sizes), x.dtype()};
  }
};

struct Conv : ConvBase {
  Spec infer(const Tensor& x, const Tensor& weight, TensorList bias) const {
    const Shape sizes = format.sizes({name}, x);
    const Shape counts = windows_of(x, weight).counts({name}, sizes);
    return result(x, weight, bias, all_groups(weight), weight.shape(0), counts);
  }

  Tensor expand(const Tensor& x, const Tensor& weight, TensorList bias) const {
    const Shape sizes = format.sizes({name}, x);
    const Windows fit = windows_of(x, weight).fitted(sizes);
    const Shape shape = fit.counts({name}, sizes).splice(0, 0, {x.shape(0), weight.shape(0)});
    Tensors shifts;
    for (const Tensor& vector : bias)
      shifts.push_back(vector.rank() == 1 ? vector : flatten(vector));
    const Tensor y = call(Convolve{{fit, groups, kOutput}, shape, format.channels_last},
                          format.channels_first(x), weight, TensorList(shifts));
    return format.restore(y);
  }
};

struct ConvTranspose : ConvBase {
  Dims extra;
  Dims stated;
  UMIAK_FIELDS_AFTER(ConvBase, extra, stated)

  Shape sizes_for(const Tensor& x, const Tensor& weight) const {
    const Shape counts = format.sizes({name}, x);
    Shape sizes = windows_of(x, weight).reach({name}, counts);
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      if (sizes[axis] != kUnknown) sizes[axis] += extra[axis];
    }
    return sizes;
  }

  Spec infer(const Tensor& x, const Tensor& weight, TensorList bias) const {
    const Shape sizes = sizes_for(x, weight);
    return result(x, weight, bias, weight.shape(0), all_groups(weight),
                  stated.empty() ? sizes : stated);
  }

  Tensor expand(const Tensor& x, const Tensor& weight, TensorList bias) const {
    const Windows fit = windows_of(x, weight).fitted(format.sizes({name}, x));
    const Shape least = sizes_for(x, weight);
    for (int axis = 0; axis < stated.rank(); ++axis) {
      Check{name}.value(
          stated[axis] >= least[axis] && stated[axis] < least[axis] + fit.stride[axis],
          "output_size must be at least ", least, " and less than a stride above, got ", stated);
    }
    const Shape shape =
        (stated.empty() ? least : stated).splice(0, 0, {x.shape(0), all_groups(weight)});
    Tensor y = call(Convolve{{fit, groups, kInput}, shape, format.channels_last}, weight,
                    format.channels_first(x), TensorList());
    for (const Tensor& vector : bias) {
      y = y + reshape(vector, shape_along(y, 1));
    }
    return format.restore(y);
  }
};

constexpr ImageFormat kPlanes{2};

/// The patches that `columns` [n, c * elements, windows] hold, with axes of their own.
Array as_patches(const Backend& on, const Array& columns, const Windows& windows,
                 const Shape& image) {
  const Shape counts = windows.counts({"unfold"}, image.slice(2, 4));
  return on.reshape(columns,
                    counts.splice(0, 0, {image[0], image[1], element_count(windows.size)}));
}

struct Unfold {
  static constexpr std::string_view name = "unfold";
  Windows windows;
  UMIAK_FIELDS(windows)

  Spec infer(const Tensor& x) const {
    const Shape counts = windows.counts({name}, kPlanes.sizes({name}, x));
    return {{x.shape(0), element_count(windows.size.insert(0, x.shape(1))), element_count(counts)},
            x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.extract_patches(x, windows, as_patches(on, out, windows, x.shape()));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {fold(grad, saved.spec(0).shape.slice(2, 4), windows)};
  }
};

struct Fold {
  static constexpr std::string_view name = "fold";
  Windows windows;
  Shape sizes;
  UMIAK_FIELDS(windows, sizes)

  Spec infer(const Tensor& x) const {
    const int64_t elements = element_count(windows.size);
    const int64_t count = element_count(windows.counts({name}, sizes));
    Check{name}.value(x.rank() == 3 && agree(x.shape(2), count) &&
                          (x.shape(1) == kUnknown || x.shape(1) % elements == 0),
                      "needs shape [batch, channels * ", elements, ", ", count, "], got ",
                      x.shape());
    const int64_t channels = x.shape(1) == kUnknown ? kUnknown : x.shape(1) / elements;
    return {kPlanes.shape(x.shape(0), channels, sizes), x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.sum_patches(as_patches(on, x, windows, out.shape()), windows, out);
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    return {unfold(grad, windows)};
  }
};

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options) {
  return call(Conv{{options}}, x, weight, if_defined(bias));
}

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const ConvOptions& options, const Dims& output_padding,
                      const Dims& output_size) {
  const Check check{options.op};
  const int rank = options.format.rank;
  const Dims extra = per_axis(check, "output_padding", output_padding, rank, 0);
  const Dims stride = per_axis(check, "stride", options.windows.stride, rank, 1);
  for (int axis = 0; axis < rank; ++axis) {
    check.value(extra[axis] < stride[axis], "output_padding ", extra,
                " must be less than the stride ", stride);
    check.value(extra[axis] == 0 || output_size.empty(),
                "takes output_padding or output_size, not both");
  }
  const Dims stated =
      output_size.empty() ? Dims() : per_axis(check, "output_size", output_size, rank, 1);
  return call(ConvTranspose{{options}, extra, stated}, x, weight, if_defined(bias));
}

Tensor unfold(const Tensor& x, const Windows& windows) {
  const Check check{Unfold::name};
  return cast(call(Unfold{windows.checked(check, 2)}, widen(check, x)), x.dtype());
}

Tensor fold(const Tensor& x, const Dims& sizes, const Windows& windows) {
  const Check check{Fold::name};
  const Fold op{windows.checked(check, 2), per_axis(check, "output_sizes", sizes, 2, 0)};
  return cast(call(op, widen(check, x)), x.dtype());
}

}  // namespace umiak
