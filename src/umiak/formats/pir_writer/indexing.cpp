// Reading and writing by index. As in `ops/`, any index is slices and at most one gather or
// scatter.

#include <charconv>
#include <ranges>

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/indexing/subscript.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// Paddle's bound for a slice that runs to the end.
constexpr int64_t kEnd = std::numeric_limits<int32_t>::max();

/// The index that `IndexPattern::text` describes.
Index parse_index(std::string_view text, TensorList tensors) {
  const auto take = [&](std::string_view word) {
    const bool found = text.starts_with(word);
    if (found) text.remove_prefix(word.size());
    return found;
  };
  size_t next = 0;
  const auto bound = [&]() -> Bound {
    if (take("?")) return tensors[next++];
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    return error == std::errc() ? Bound(value) : Bound();
  };
  Index index;
  for (take("["); !take("]"); take(", ")) {
    if (take("None")) {
      index.emplace_back(NewAxis{});
    } else if (take("...")) {
      index.emplace_back(Ellipsis{});
    } else if (const Bound first = bound(); take(":")) {
      index.emplace_back(Slice{first, bound(), take(":") ? bound() : Bound()});
    } else if (const auto* tensor = std::get_if<Tensor>(&first)) {
      index.emplace_back(*tensor);
    } else {
      index.emplace_back(std::get<int64_t>(first));
    }
  }
  return index;
}

int axes_taken(const IndexItem& item) {
  if (const auto* key = std::get_if<Tensor>(&item))
    return key->dtype() == DType::Bool ? key->rank() : 1;
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<Slice>(item) ? 1 : 0;
}

/// Applies an index's integers, slices and new axes, from left to right.
class Cutter {
 public:
  Cutter(Tensor x, const Index& index) : x_(std::move(x)), untouched_(x_.rank()) {
    for (const IndexItem& item : index) untouched_ -= axes_taken(item);
    for (const IndexItem& item : index) std::visit([&](const auto& kind) { take(kind); }, item);
  }

  const Tensor& view() const { return x_; }
  /// The axes of the view that masks and index tensors address.
  const Dims& keyed() const { return keyed_; }

 private:
  void take(Ellipsis /*item*/) { axis_ += untouched_; }
  void take(NewAxis /*item*/) { x_ = unsqueeze(x_, {axis_++}); }

  void take(int64_t position) {
    cut(position, position == -1 ? kEnd : position + 1, x_.shape().erase(axis_));
  }

  void take(const Tensor& key) {
    if (key.dtype() != DType::Bool && key.rank() == 0) {
      x_ = gather(x_, key, axis_);
      return;
    }
    if (key.rank() == 0) x_ = unsqueeze(x_, {axis_});
    for (int i = 0; i < std::max(axes_taken(key), 1); ++i) keyed_.push_back(axis_++);
  }

  void take(const Slice& slice) {
    require(!std::holds_alternative<Tensor>(slice.step), "a slice's step is a variable");
    const auto* given = std::get_if<int64_t>(&slice.step);
    const int64_t step = given != nullptr ? std::clamp(*given, -kEnd, kEnd) : 1;
    // Position i, counted from either end, is position -1 - i of the reversed axis.
    const auto position = [&](const Bound& bound, int64_t fallback) -> Operand {
      if (const auto* tensor = std::get_if<Tensor>(&bound))
        return step > 0 ? *tensor : -1 - *tensor;
      const auto* at = std::get_if<int64_t>(&bound);
      return at == nullptr ? fallback : std::clamp(step > 0 ? *at : -1 - *at, -kEnd, kEnd);
    };
    const auto shape_after = [&](const Slice& part) {
      Index index(static_cast<size_t>(axis_), Slice{});
      index.emplace_back(part);
      return Selection({"getitem"}, x_.shape(), index).cut.shape;
    };
    if (step < 0) x_ = flip(x_, {axis_});
    if (slice.start.index() != 0 || slice.stop.index() != 0) {
      const Operand start = position(slice.start, 0);
      const Operand stop = position(slice.stop, kEnd);
      cut(start, stop, shape_after({bound_of(start), bound_of(stop)}));
    }
    if (const int64_t stride = std::abs(step); stride > 1) {
      x_ = emit("strided_slice",
                {x_, vector_of(Dims{0}), vector_of(Dims{kEnd}), vector_of(Dims{stride})},
                {{"axes", std::vector{axis_}}}, {shape_after({{}, {}, stride}), x_.dtype()});
    }
    ++axis_;
  }

  void cut(const Operand& start, const Operand& stop, const Shape& shape) {
    const bool is_late = start.is_tensor() || stop.is_tensor();
    x_ = emit("slice", {x_, vector_of(Numbers{start}), vector_of(Numbers{stop})},
              {{"axes", int64s({axis_})},
               {"infer_flags", int64s({is_late ? -1 : 1})},
               {"decrease_axis", int64s(shape.rank() < x_.rank() ? Dims{axis_} : Dims{})}},
              {shape, x_.dtype()});
  }

  Tensor x_;
  int untouched_;
  int axis_ = 0;
  Dims keyed_;
};

Tensor write_getitem(const Call& call) {
  const Index index = parse_index(call.text("index"), call.inputs.subspan(1));
  const Cutter cutter(call.x(), index);
  const Dims& keyed = cutter.keyed();
  if (keyed.empty()) return cutter.view();
  const Selection selection({call.type}, call.x().shape(), index);
  const Tensor view = moveaxis(cutter.view(), keyed, axes_from(selection.axis, selection.end_axis));
  return gather_at({"gather", selection.axis}, view, selection.indices());
}

/// The indices as points, whose coordinates lie along the last axis.
Tensor points_of(Tensors indices) {
  for (Tensor& index : indices) index = cast(index, DType::Int64);
  return stack(broadcast(indices), -1);
}

/// Moves `count` axes, which start at `from`, to start at `to`.
Tensor move_axes(const Tensor& x, int count, int from, int to) {
  return moveaxis(x, axes_from(from, from + count), axes_from(to, to + count));
}

Tensor write_gather(const Call& call) {
  const int axis = call.integer("axis");
  const Tensors indices = call.inputs_from(1);
  const auto count = static_cast<int>(indices.size());
  if (count == 1 && indices[0].rank() <= 1) {
    return emit("gather", {call.x(), indices[0], argument(axis)}, {}, call.out());
  }
  const Tensor x = move_axes(call.x(), count, axis, 0);
  const Tensor points = points_of(indices);
  const int rank = points.rank() - 1;
  const Spec spec{x.shape().splice(0, count, points.shape().slice(0, rank)), x.dtype()};
  return move_axes(emit("gather_nd", {x, points}, {}, spec), rank, 0, axis);
}

/// Each element's place in row-major order.
Tensor positions_in(const Numbers& sizes) {
  Tensor count = scalar(1, DType::Int64);
  for (const Operand& size : sizes) count = count * size;
  return reshape_to(count_to(count), sizes);
}

/// The first `count` axes as one.
Tensor as_rows(const Tensor& x, int count) {
  return count == 0 ? unsqueeze(x, {0}) : flatten(x, 0, count - 1);
}

Tensor write_scatter(const Call& call) {
  const std::string& combine = call.text("combine");
  require(combine == "assign" || combine == "add", "it reduces by " + combine);
  const int axis = call.integer("axis");
  if (call.x().dtype() < DType::Int32) {
    const Tensor wide = scatter_at({"scatter", axis}, cast(call.x(), DType::Int32),
                                   call.inputs.subspan(2), cast(call.inputs[1], DType::Int32),
                                   combine == "add" ? Combine::Add : Combine::Assign);
    return cast(wide, call.x().dtype());
  }
  const Tensors indices = broadcast(call.inputs.subspan(2));
  const auto count = static_cast<int>(indices.size());
  const int rank = indices[0].rank();

  Numbers selected = sizes_of(call.x());
  const Numbers addressed(selected.begin() + axis, selected.begin() + axis + count);
  const Numbers common = sizes_of(indices[0]);
  selected.insert(selected.erase(selected.begin() + axis, selected.begin() + axis + count),
                  common.begin(), common.end());
  const Tensor values =
      as_rows(move_axes(expand_to(call.inputs[1], selected), rank, axis, 0), rank);
  const Tensor places =
      flatten(count == 1 ? indices[0] : gather_at({"gather"}, positions_in(addressed), indices));

  const Tensor x = move_axes(call.x(), count, axis, 0);
  const Tensor rows = as_rows(x, count);
  const Tensor out =
      combine == "add"
          ? emit("scatter_nd_add", {rows, unsqueeze(places, {1}), values}, {}, rows.spec())
          : emit("scatter", {rows, places, values}, {{"overwrite", true}}, rows.spec());
  return move_axes(count == 1 ? out : reshape_to(out, sizes_of(x)), count, 0, axis);
}

/// `value` in the shape of `like`, without the extra leading axes that it may have.
Tensor fitted(const Tensor& value, const Tensor& like) {
  const int extra = value.rank() - like.rank();
  return expand_to(extra > 0 ? squeeze(value, axes_from(0, extra)) : value, sizes_of(like));
}

Tensor put(const Tensor& x, const Index& index, const Tensor& value, Combine combine) {
  const Numbers sizes = sizes_of(x);
  const Tensor places = getitem(positions_in(sizes), index);
  return reshape_to(scatter_at({"scatter"}, flatten(x), Tensors{flatten(places)},
                               flatten(fitted(value, places)), combine),
                    sizes);
}

Tensor write_set_value(const Call& call) {
  const Tensor& x = call.x();
  const Tensor value = cast(call.inputs[1], x.dtype());
  const std::string& text = call.text("index");
  if (text == "[]" || text == "[...]" || text == "[:]") return fitted(value, x);
  if (text == "[?]" && call.inputs[2].dtype() == DType::Bool && value.size() == 1) {
    const Tensor& mask = call.inputs[2];
    return where(unsqueeze(mask, axes_from(mask.rank(), x.rank())), scalar(value, x.dtype()), x);
  }
  return put(x, parse_index(text, call.inputs.subspan(2)), value, Combine::Assign);
}

/// `x` cut down to `size` positions on an axis, if it has more.
Tensor leading(const Tensor& x, int axis, const Operand& size) {
  Index index(static_cast<size_t>(axis), Slice{});
  index.emplace_back(Slice{{}, bound_of(size)});
  return getitem(x, index);
}

/// `x` broadcast against `other` on every axis but one.
Tensor matched_beside(const Tensor& x, const Tensor& other, int axis) {
  const Shape rest = x.shape().erase(axis);
  if (rest == other.shape().erase(axis) && !rest.contains(kUnknown)) return x;
  Numbers sizes = sizes_of(x);
  for (int i = 0; i < x.rank(); ++i) {
    Operand& size = sizes[static_cast<size_t>(i)];
    if (i == axis || other.shape(i) == 1 || !agree(x.shape(i), 1)) continue;
    size = size.is_tensor() ? where(equal(size, 1), size_of(other, i), size) : size_of(other, i);
  }
  return expand_to(x, sizes);
}

Tensor write_take_along_axis(const Call& call) {
  const int axis = call.integer("axis");
  const Tensor& x = call.x();
  const Tensor& index = call.inputs[1];
  const Inputs inputs = call.flag("broadcast")
                            ? Inputs{matched_beside(x, index, axis), matched_beside(index, x, axis)}
                            : Inputs{x, index};
  return emit("take_along_axis", inputs, {{"axis", axis}}, call.out());
}

Tensor write_put_along_axis(const Call& call) {
  const int axis = call.integer("axis");
  const bool broadcasts = call.flag("broadcast");
  const Tensor index = broadcasts ? matched_beside(call.inputs[1], call.x(), axis) : call.inputs[1];
  Tensor values = call.inputs[2];
  for (int i = 0; !broadcasts && values.size() != 1 && i < values.rank(); ++i) {
    values = leading(values, i, size_of(index, i));
  }
  return emit("put_along_axis", {call.x(), index, fitted(values, index)},
              {{"axis", axis},
               {"reduce", call.flag("average") ? "mean" : call.text("combine")},
               {"include_self", call.flag("include_self")}},
              call.out());
}

Tensor write_repeat_interleave(const Call& call) {
  const Tensor& x = call.x();
  const int axis = call.integer("axis");
  const Tensor& repeats = call.inputs[1];
  if (repeats.size() == 1) {
    Numbers sizes = sizes_of(x);
    sizes.insert(sizes.begin() + axis + 1, call.integer("each") != kUnknown
                                               ? call.number("each")
                                               : scalar(repeats, DType::Int64));
    return flatten(expand_to(unsqueeze(x, {axis + 1}), sizes), axis, axis + 1);
  }
  return emit("repeat_interleave_with_tensor_index", {x, expand_to(repeats, {size_of(x, axis)})},
              {{"axis", axis}, {"output_size", int64_t{-1}}}, call.out());
}

Tensor write_embedding(const Call& call) {
  // With a `max_norm`, a gather and a scatter of this name rescale the rows first.
  if (call.has("axis")) return call.has("combine") ? write_scatter(call) : write_gather(call);
  int64_t padding = call.has("padding_index") ? call.integer("padding_index") : -1;
  if (call.has("padding_index") && padding < 0) {
    require(call.inputs[1].shape(0) != kUnknown, "the height of its table is unknown");
    padding += call.inputs[1].shape(0);
  }
  return emit("embedding", {call.x(), call.inputs[1]},
              {{"padding_idx", padding}, {"sparse", false}}, call.out());
}

Tensor write_one_hot(const Call& call) {
  const Operand depth = call.number("num_classes");
  require(depth.is_tensor() || depth.scalar().integer() != kUnknown, "it needs its num_classes");
  return emit("one_hot", {call.x(), argument(depth)}, {}, call.out());
}

}  // namespace

Rules indexing_rules() {
  using C = const Call&;
  return {
      {"getitem", write_getitem},
      {"narrow",
       +[](C c) {
         Index index(static_cast<size_t>(c.integer("axis")), Slice{});
         const int64_t start = c.integer("start");
         index.emplace_back(Slice{start, start + c.integer("length")});
         return getitem(c.x(), index);
       }},
      {"gather index_select gather_nd send_uv", write_gather},
      {"take_along_axis", write_take_along_axis},
      {"masked_select",
       +[](C c) {
         const Tensors both = broadcast(c.inputs);
         return gather(flatten(both[0]), flat_nonzero(both[1]));
       }},
      {"flat_nonzero", +[](C c) { return flatten(nonzero(flatten(c.x()))); }},
      {"repeat_interleave", write_repeat_interleave},
      {"embedding", write_embedding},
      {"one_hot", write_one_hot},
      {"set_value", write_set_value},
      {"index_put",
       +[](C c) {
         return put(c.x(), {c.inputs.begin() + 2, c.inputs.end()}, c.inputs[1], Combine::Add);
       }},
      {"scatter scatter_nd_add index_add index_fill", write_scatter},
      {"first_rows",
       +[](C c) {
         const bool are_rows = c.x().rank() > 0 && c.inputs[1].rank() > 0;
         return are_rows ? leading(c.x(), 0, size_of(c.inputs[1], 0)) : c.x();
       }},
      {"put_along_axis", write_put_along_axis},
  };
}

}  // namespace umiak::pir_writer
