// Convolution, pooling and resampling. PIR has these for two and three spatial axes, so an image of
// one is given a height of 1.

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/image/sliding.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// A call's image and attributes, with at least two spatial axes.
class Image {
 public:
  explicit Image(const Call& call)
      : call_(call), format_{call.x().rank() - 2, call.flag("channels_last")} {}

  bool is_line() const { return format_.rank == 1; }
  bool is_volume() const { return format_.rank == 3; }
  int first_axis() const { return format_.first_axis(); }

  std::string op(std::string_view stem, std::string_view suffix = "") const {
    return std::string(stem) + (is_volume() ? "3d" : "2d") + std::string(suffix);
  }

  std::string layout() const {
    const std::string axes = is_volume() ? "DHW" : "HW";
    return format_.channels_last ? "N" + axes + "C" : "NC" + axes;
  }

  Tensor x() const { return is_line() ? unsqueeze(call_.x(), {first_axis()}) : call_.x(); }
  Spec lifted(const Spec& spec) const {
    return {is_line() ? spec.shape.insert(first_axis(), 1) : spec.shape, spec.dtype};
  }
  Tensor restore(const Tensor& y) const { return is_line() ? squeeze(y, {first_axis()}) : y; }

  /// Appends an op that gives the call's result.
  Tensor result(std::string_view name, const Inputs& inputs, Settings settings) const {
    settings.emplace_back("data_format", layout());
    return restore(emit(name, inputs, std::move(settings), lifted(call_.out())));
  }

  Dims per_axis(std::string_view name, int64_t neutral = 1) const {
    const Dims& given = call_.dims(name);
    if (is_line()) return given.insert(0, neutral);
    return given.rank() == 1 ? Dims::filled(format_.rank, given[0]) : given;
  }

  Numbers per_axis(Numbers numbers) const {
    if (is_line() && !numbers.empty()) numbers.insert(numbers.begin(), 1);
    return numbers;
  }

  /// One amount for each axis where that says all, since some of Paddle's passes expect it.
  Dims paddings() const {
    const Dims before = per_axis("before", 0);
    const Dims after = per_axis("after", 0);
    if (before == after) return before;
    Dims pairs;
    for (int axis = 0; axis < before.rank(); ++axis) {
      pairs.push_back(before[axis]);
      pairs.push_back(after[axis]);
    }
    return pairs;
  }

  std::string padding_algorithm() const { return call_.flag("same") ? "SAME" : "EXPLICIT"; }
  bool is_adaptive() const { return !call_.numbers("adaptive").empty(); }

  /// An attribute's numbers, of which one stands for all axes.
  Numbers numbers(std::string_view name) const {
    const Numbers given = call_.numbers(name);
    return given.size() == 1 ? Numbers(static_cast<size_t>(format_.rank), given[0]) : given;
  }

  Settings convolution() const {
    return {{"strides", int32s(per_axis("stride"))},
            {"paddings", int32s(paddings())},
            {"padding_algorithm", padding_algorithm()},
            {"dilations", int32s(per_axis("dilation"))},
            {"groups", call_.integer("groups")}};
  }

  Tensor weight() const { return is_line() ? unsqueeze(call_.inputs[1], {2}) : call_.inputs[1]; }

  Tensor biased(const Tensor& y) const {
    if (call_.inputs.size() < 3) return y;
    const Shape ones = Shape::filled(format_.rank, 1);
    return y + reshape(call_.inputs[2], format_.shape(1, -1, ones));
  }

  /// The sizes that an attribute asks for, in which kUnknown keeps the image's.
  Numbers target(std::string_view name) const {
    Numbers sizes = numbers(name);
    for (int axis = first_axis(); Operand& size : sizes) {
      if (!size.is_tensor() && size.scalar().integer() == kUnknown) size = size_of(call_.x(), axis);
      ++axis;
    }
    return sizes;
  }

  /// Without `strides`, there is a window at every position.
  Tensor pool(const Numbers& sizes, std::string kind, bool is_adaptive,
              const Dims& strides = {}) const {
    const int rank = std::max(format_.rank, 2);
    Settings settings{{"strides", int64s(strides.empty() ? Dims::filled(rank, 1) : strides)},
                      {"paddings", int64s(is_adaptive ? Dims::filled(rank, 0) : paddings())},
                      {"padding_algorithm", is_adaptive ? "EXPLICIT" : padding_algorithm()},
                      {"ceil_mode", call_.flag("ceil")},
                      {"exclusive", is_adaptive || kind == "max" || call_.flag("exclusive")},
                      {"pooling_type", std::move(kind)},
                      {"global_pooling", false},
                      {"adaptive", is_adaptive}};
    if (!is_volume()) return result("pool2d", {x(), vector_of(per_axis(sizes))}, settings);
    std::vector<int64_t> window;
    for (const Operand& size : sizes) {
      require(!size.is_tensor(), "the size of its result is not constant");
      window.push_back(size.scalar().integer());
    }
    settings.emplace_back("kernel_size", window);
    return result("pool3d", {x()}, settings);
  }

  Tensor pool(std::string kind) const {
    if (is_adaptive()) return pool(target("adaptive"), std::move(kind), true);
    const Numbers strides = numbers("stride");
    if (std::ranges::none_of(strides, &Operand::is_tensor)) {
      return pool(target("size"), std::move(kind), false, per_axis("stride"));
    }
    // PIR's strides are constants. A window that has the image's size is the usual reason for this.
    require(
        !call_.flag("ceil") && !call_.flag("same") &&
            std::ranges::count(call_.out().shape.slice(first_axis(), first_axis() + format_.rank),
                               kUnknown) == format_.rank,
        "only some of its strides are variables, or it rounds up");
    Tensor y = pool(target("size"), std::move(kind), false);
    for (int axis = first_axis(); const Operand& stride : strides) {
      y = gather(y, count_to(floor_divide(size_of(y, axis) - 1, stride) + 1) * stride, axis);
      ++axis;
    }
    return y;
  }

 private:
  const Call& call_;
  ImageFormat format_;
};

Tensor write_conv(const Call& call) {
  const Image image(call);
  const Tensor weight = image.weight();
  const bool is_depthwise =
      !image.is_volume() && call.integer("groups") > 1 && weight.shape(1) == 1;
  return image.biased(image.result(is_depthwise ? "depthwise_conv2d" : image.op("conv"),
                                   {image.x(), weight}, image.convolution()));
}

Tensor write_conv_transpose(const Call& call) {
  const Image image(call);
  Inputs inputs{image.x(), image.weight()};
  Settings settings = image.convolution();
  const Dims extra = image.per_axis("extra", 0);
  settings.emplace_back("output_padding", int32s(std::ranges::max(extra) > 0 ? extra : Dims()));
  if (image.is_volume()) {
    settings.emplace_back("output_size", int32s(call.dims("stated")));
  } else {
    inputs.emplace_back(vector_of(image.per_axis(image.numbers("stated"))));
  }
  return image.biased(image.result(image.op("conv", "_transpose"), inputs, settings));
}

/// The maxima and their positions, from an op that takes only channels first and even padding.
Tensors indexed_maxima(const Call& call, const Dims& window, const Dims& strides,
                       const Dims& paddings) {
  const Image image(call);
  const Settings settings{{"kernel_size", int32s(window)},   {"strides", int32s(strides)},
                          {"paddings", int32s(paddings)},    {"global_pooling", false},
                          {"adaptive", image.is_adaptive()}, {"ceil_mode", call.flag("ceil")}};
  const Tensors found =
      emit_several(image.op("max_pool", "_with_index"), {image.x()}, settings,
                   {image.lifted(call.outputs[0]), image.lifted(call.outputs[1])});
  return {image.restore(found[0]), image.restore(found[1])};
}

/// PIR's `pool2d` has no adaptive maximum.
Tensors write_adaptive_max_pool(const Call& call) {
  const Image image(call);
  Dims window;
  for (const Operand& size : image.per_axis(image.target("adaptive"))) {
    require(!size.is_tensor(), "the size of its result is not constant");
    window.push_back(size.scalar().integer());
  }
  require(!call.flag("channels_last"), "its channels are last");
  return indexed_maxima(call, window, Dims::filled(window.rank(), 1),
                        Dims::filled(window.rank(), 0));
}

Tensors write_max_pool(const Call& call) {
  const Image image(call);
  const Tensor maxima = image.pool("max");
  const Dims paddings = image.paddings();
  if (!call.computed.empty() || call.flag("channels_last") || paddings.rank() > 3 ||
      call.flag("same")) {
    return {maxima, Builder::current().refuse(
                        "its mask needs channels first, constant sizes and even padding",
                        call.inputs, call.outputs.subspan(1))[0]};
  }
  return {maxima,
          indexed_maxima(call, image.per_axis("size"), image.per_axis("stride"), paddings)[1]};
}

Tensor write_avg_pool(const Call& call) {
  const Image image(call);
  const Tensor means = image.pool("avg");
  const double divisor = call.has("divisor") ? call.real("divisor") : 0;
  if (divisor == 0) return means;

  // PIR has no sums of windows, so each mean is multiplied by the count that it was divided by.
  const int rank = call.x().rank() - 2;
  const Dims window = image.per_axis("size");
  const Dims strides = image.per_axis("stride");
  const Dims paddings = image.paddings();
  Tensor gains = scalar(1 / divisor, compute_dtype(means.dtype()));
  for (int i = 0; i < rank; ++i) {
    const int axis = image.first_axis() + i;
    const Tensor size = scalar(size_of(call.x(), axis), DType::Int64);
    const Operand count = size_of(means, axis);
    Tensor before = scalar(paddings[paddings.rank() > rank ? 2 * i : i], DType::Int64);
    if (call.flag("same")) {
      const Tensor reach = (scalar(count, DType::Int64) - 1) * strides[i] + window[i];
      before = floor_divide(maximum(reach - size, 0), 2);
    }
    const Tensor begins = count_to(count) * strides[i] - before;
    const Tensor counted = call.flag("exclusive")
                               ? minimum(begins + window[i], size) - maximum(begins, 0)
                               : minimum(begins + window[i], size + before) - begins;
    gains = gains *
            reshape(cast(counted, gains.dtype()), Shape::filled(means.rank(), 1).replace(axis, -1));
  }
  return cast(means * gains, means.dtype());
}

Tensor write_interpolate(const Call& call) {
  require(!call.flag("antialias") || call.x().rank() == 4, "Paddle antialiases only planes");
  const Image image(call);
  const Tensor& x = call.x();
  const std::string& mode = call.text("mode");
  Numbers sizes = image.numbers("sizes");
  Numbers factors = call.numbers("factors");
  if (factors.size() == 1) factors.resize(static_cast<size_t>(x.rank() - 2), factors[0]);
  if (mode == "area" || call.flag("recompute_factors")) {
    for (int axis = image.first_axis(); const Operand& factor : std::exchange(factors, {})) {
      const Operand size = size_of(x, axis++);
      sizes.push_back(
          size.is_tensor() || factor.is_tensor()
              ? Operand(cast(scalar(size, DType::Float64) * scalar(factor, DType::Float64),
                             DType::Int64))
              : Operand(static_cast<int64_t>(size.scalar().real() * factor.scalar().real())));
    }
  }
  if (mode == "area") return image.pool(sizes, "avg", true);

  // Paddle's bilinear mode has a rule of its own for a result of one pixel, so lines stay lines.
  const bool stays_line = image.is_line() && mode == "linear";
  if (!stays_line) sizes = image.per_axis(sizes);
  if (!stays_line && image.is_line() && !factors.empty()) factors.insert(factors.begin(), 1);
  const std::string method = mode == "nearest" || stays_line ? mode
                             : mode == "cubic"               ? "bicubic"
                             : image.is_volume()             ? "trilinear"
                                                             : "bilinear";
  Tensors late;
  std::array<int32_t, 3> stated{-1, -1, -1};
  const bool is_late = std::ranges::any_of(sizes, &Operand::is_tensor);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (is_late) late.push_back(scalar(sizes[i], DType::Int64));
    if (!sizes[i].is_tensor())
      stated[3 - sizes.size() + i] = static_cast<int32_t>(sizes[i].scalar().integer());
  }
  std::vector<double> scale;
  Tensors late_scale;
  for (const Operand& factor : factors) {
    if (std::ranges::any_of(factors, &Operand::is_tensor)) {
      late_scale.push_back(argument(factor, DType::Float32));
    } else {
      scale.push_back(factor.scalar().real());
    }
  }
  const Inputs inputs{stays_line ? x : image.x(), Tensor(), is_late ? Input(late) : Tensor(),
                      late_scale.empty() ? Tensor() : concat(late_scale, 0)};
  Settings settings{{"out_d", stated[0]},
                    {"out_h", stated[1]},
                    {"out_w", stated[2]},
                    {"scale", scale},
                    {"interp_method", method},
                    {"align_corners", call.flag("align_corners")},
                    {"align_mode", call.flag("half_pixel") ? 0 : 1}};
  // These ops know only two layouts, whatever the rank.
  settings.emplace_back("data_format", call.flag("channels_last") ? "NHWC" : "NCHW");
  const Tensor y = emit(call.flag("antialias") ? "interp_antialias" : method + "_interp", inputs,
                        settings, stays_line ? call.out() : image.lifted(call.out()));
  return stays_line ? y : image.restore(y);
}

Tensor write_shuffle(const Call& call, const char* factor) {
  return Image(call).result(call.type, {call.x()}, {{factor, call.integer("factor")}});
}

Tensor write_grid_sample(const Call& call) {
  require(!call.flag("nearest") || !call.flag("ties_outward"),
          "it rounds as Paddle did before 3.2");
  return emit("grid_sample", {call.x(), call.inputs[1]},
              {{"mode", call.flag("nearest") ? "nearest" : "bilinear"},
               {"padding_mode", call.text("outside")},
               {"align_corners", call.flag("align_corners")}},
              call.out());
}

Settings patches(const Call& call, const Dims& paddings) {
  return {{"kernel_sizes", int32s(call.dims("size"))},
          {"strides", int32s(call.dims("stride"))},
          {"paddings", int32s(paddings)},
          {"dilations", int32s(call.dims("dilation"))}};
}

Tensor write_fold(const Call& call) {
  Settings settings = patches(call, {0, 0, 0, 0});
  const Dims& before = call.dims("before");
  const Dims& sizes = call.dims("sizes");
  // Paddle miscounts the windows under uneven padding, so the margins are folded and then cut off.
  Dims whole = sizes;
  for (int i = 0; i < 2; ++i) whole[i] += before[i] + call.dims("after")[i];
  settings.emplace_back("output_sizes", int32s(whole));
  const Tensor y =
      emit("fold", {call.x()}, settings, {call.out().shape.splice(2, 4, whole), call.out().dtype});
  return whole == sizes ? y : narrow(narrow(y, 2, before[0], sizes[0]), 3, before[1], sizes[1]);
}

Tensor write_deform_conv(const Call& call) {
  require(call.dims("before") == call.dims("after") && !call.flag("same"), "its padding is uneven");
  const Tensor mask = call.inputs.size() > 3 ? call.inputs[3] : Tensor();
  return emit("deformable_conv", {call.x(), call.inputs[1], call.inputs[2], mask},
              {{"strides", int32s(call.dims("stride"))},
               {"paddings", int32s(call.dims("before"))},
               {"dilations", int32s(call.dims("dilation"))},
               {"deformable_groups", call.integer("offset_groups")},
               {"groups", call.integer("groups")},
               {"im2col_step", 1}},
              call.out());
}

/// As a scatter, which takes any rank and layout, and sizes that only a run knows.
Tensor write_max_unpool(const Call& call) {
  require(!call.flag("same"), "its padding is 'SAME'");
  const ImageFormat format{call.x().rank() - 2, call.flag("channels_last")};
  const Tensor x = format.channels_first(call.x());
  Numbers sizes = sizes_of(x);
  const Numbers stated = call.has("stated") ? Image(call).numbers("stated") : Numbers();
  require(stated.empty() || std::ssize(stated) == format.rank,
          "its output_size needs one size for each spatial axis");
  Tensor area = scalar(1, DType::Int64);
  for (int i = 0; i < format.rank; ++i) {
    Operand& size = sizes[static_cast<size_t>(i) + 2];
    const int64_t known = call.out().shape[format.first_axis() + i];
    const int64_t rest = call.dims("size")[i] - call.dims("before")[i] - call.dims("after")[i];
    size = known != kUnknown ? Operand(known)
           : stated.empty()  ? Operand((size - 1) * call.dims("stride")[i] + rest)
                             : stated[static_cast<size_t>(i)];
    area = area * size;
  }
  const Tensor blank = expand_to(scalar(0, x.dtype()), {sizes[0], sizes[1], area});
  const Tensor places = flatten(format.channels_first(call.inputs[1]), 2);
  const Tensor filled = put_along_axis(blank, places, flatten(x, 2), 2, {.broadcast = false});
  return format.restore(reshape_to(filled, sizes));
}

}  // namespace

Rules image_rules() {
  using C = const Call&;
  return {
      {"conv1d conv2d conv3d depthwise_conv2d", write_conv},
      {"conv1d_transpose conv2d_transpose conv3d_transpose depthwise_conv2d_transpose",
       write_conv_transpose},
      {"max_pool1d max_pool2d max_pool3d", write_max_pool},
      {"adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", write_adaptive_max_pool},
      {"avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d "
       "adaptive_avg_pool3d",
       write_avg_pool},
      {"interpolate", write_interpolate},
      {"pixel_shuffle", +[](C c) { return write_shuffle(c, "upscale_factor"); }},
      {"pixel_unshuffle", +[](C c) { return write_shuffle(c, "downscale_factor"); }},
      {"channel_shuffle", +[](C c) { return write_shuffle(c, "groups"); }},
      {"grid_sample", write_grid_sample},
      {"unfold",
       +[](C c) {
         return emit("unfold", {c.x()}, patches(c, c.dims("after").splice(0, 0, c.dims("before"))),
                     c.out());
       }},
      {"fold", write_fold},
      {"deform_conv2d", write_deform_conv},
      {"max_unpool1d max_unpool2d max_unpool3d unpool unpool3d", write_max_unpool},
  };
}

}  // namespace umiak::pir_writer
