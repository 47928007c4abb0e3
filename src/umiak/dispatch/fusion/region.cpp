#include "umiak/dispatch/fusion/region.h"

#include <algorithm>
#include <map>

#include "umiak/core/subnormals.h"

namespace umiak {
namespace {

/// Memory that the region holds. Without a storage, threads share no count of references.
Array borrowed(std::byte* data, const Spec& spec, const Dims& strides) {
  return {nullptr, data, spec, strides};
}

/// The fewest first axes whose positions are a multiple of `rows`, if `most` are enough.
std::optional<Shape> axes_for(int64_t rows, const Shape& shape, int most) {
  for (int axes = 1; axes <= std::min(most, shape.rank()); ++axes) {
    if (element_count(shape.slice(0, axes)) % rows == 0) return shape.slice(0, axes);
  }
  return std::nullopt;
}

}  // namespace

Shape tile_shape(const Shape& shape, int axes, int64_t count) {
  return shape.splice(0, axes, Dims::filled(axes, 1).replace(0, count));
}

Region::Region(const Work& consumer, std::vector<Array> inputs, const Shape& rows,
               int64_t tile_rows, Order order)
    : consumer_(consumer.op),
      rows_(element_count(rows)),
      run_(rows.back()),
      tile_rows_(tile_rows),
      order_(order) {
  inputs_ = plan_inputs(consumer, std::move(inputs), rows);
  for (size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    if (order == Order::Rising && is_needed_again(i))
      step.stored = Array(step.recipe->spec, Place{});
    ++step.recipe->runs;
  }
  assign_buffers();
}

Region::Inputs Region::plan_inputs(const Work& work, std::vector<Array> arrays, const Shape& rows) {
  Inputs inputs{{}, element_count(rows) / rows_};
  for (size_t i = 0; i < arrays.size(); ++i) {
    inputs.sources.push_back(work.is_table(i) ? Source{.array = evaluated(std::move(arrays[i]))}
                                              : plan_source(std::move(arrays[i]), rows));
  }
  return inputs;
}

Region::Source Region::plan_source(Array array, const Shape& rows) {
  const int count = rows.rank();
  Source source{.spec = {tile_shape(array.shape(), count, 1), array.dtype()},
                .strides = array.strides(),
                .is_shared = element_count(array.shape().slice(0, count)) == 1};
  for (int axis = count - 1; axis >= 0; --axis) {
    if (rows[axis] == 1) continue;
    const int64_t stride = array.shape(axis) == 1 ? 0 : array.stride(axis);
    if (!source.axes.empty() && stride == source.axes.back().stride * source.axes.back().size) {
      source.axes.back().size *= rows[axis];
    } else {
      source.axes.push_back({rows[axis], stride});
    }
  }
  const Axis inner = source.axes.front();
  const bool is_even = source.axes.size() == 1;
  source.strides[0] = inner.stride;

  if (const std::optional<size_t> step = is_even ? plan_step(array, inner) : std::nullopt) {
    source.kind = Source::Kind::Computed;
    source.step = *step;
    return source;
  }
  source.array = evaluated(std::move(array));
  const int64_t parts = element_count(rows) / rows_;
  if (order_ == Order::Any ? is_even && inner.stride == 0 : inner.size % (run_ * parts) == 0) {
    source.kind = Source::Kind::Sliced;
  } else {
    source.kind = Source::Kind::Picked;
    source.strides = contiguous_strides(source.spec.shape);
    source.row_bytes = parts * source.strides[0] * item_size(source.spec.dtype);
  }
  return source;
}

std::optional<size_t> Region::plan_step(const Array& view, const Axis& rows) {
  std::shared_ptr<Recipe> recipe = view.storage()->recipe();
  if (recipe == nullptr || recipe->flushes_subnormals != FlushSubnormals::is_on())
    return std::nullopt;
  const auto& [shape, dtype] = recipe->spec;
  const int64_t size = element_count(shape);
  const std::optional<Shape> own_rows = axes_for(rows_, shape, recipe->work.how.axes);
  if (rows.size * rows.stride != size || !own_rows) return std::nullopt;

  auto step = std::ranges::find(steps_, view.storage(), &Step::storage);
  if (step == steps_.end()) {
    Inputs inputs = plan_inputs(recipe->work, recipe->read_inputs(), *own_rows);
    step = steps_.insert(steps_.end(),
                         {view.storage(), recipe, std::move(inputs),
                          tile_shape(shape, own_rows->rank(), 1), size / rows_ * item_size(dtype)});
  }
  ++step->uses;
  return step - steps_.begin();
}

bool Region::is_needed_again(size_t position) const {
  const Step& step = steps_[position];
  const bool has_other_users = step.storage.use_count() > step.uses + 1;
  const bool is_input = std::ranges::any_of(inputs_.sources, [&](const Source& source) {
    return source.kind == Source::Kind::Computed && source.step == position;
  });
  // A table that only the recipe and its source keep alive may be larger than the rows from it.
  const auto is_dear = [&](const Source& source) {
    return source.kind == Source::Kind::Whole && source.array.storage().use_count() <= 2 &&
           source.array.byte_size() > step.row_bytes * rows_;
  };
  return step.recipe->is_worth_storing(has_other_users, is_input) ||
         (has_other_users && std::ranges::any_of(step.inputs.sources, is_dear));
}

// A buffer is used again once its last reader has run, which keeps a tile's memory in the cache.
void Region::assign_buffers() {
  std::multimap<int64_t, int64_t> idle;  // the starts of buffers, by the bytes of a row
  const auto take = [&](int64_t row_bytes) {
    if (const auto found = idle.extract(row_bytes)) return found.mapped();
    const size_t bytes = round_up(static_cast<size_t>(row_bytes * tile_rows_), kAlignment);
    return std::exchange(buffer_bytes_, buffer_bytes_ + static_cast<int64_t>(bytes));
  };
  const auto take_picked = [&](Inputs& inputs) {
    for (Source& source : inputs.sources) {
      if (source.kind == Source::Kind::Picked) source.buffer = take(source.row_bytes);
    }
  };
  for (Step& step : steps_) {
    take_picked(step.inputs);
    const Source& first = step.inputs.sources[0];
    step.is_picked = step.recipe->work.how.form == Fusion::Form::Copy &&
                     first.kind == Source::Kind::Picked && first.row_bytes == step.row_bytes &&
                     !step.stored.has_data();
    if (step.is_picked) {
      step.buffer = first.buffer;
      continue;
    }
    if (!step.stored.has_data()) step.buffer = take(step.row_bytes);
    for (const Source& source : step.inputs.sources) {
      if (source.kind == Source::Kind::Picked) idle.emplace(source.row_bytes, source.buffer);
      if (source.kind != Source::Kind::Computed) continue;
      Step& before = steps_[source.step];
      if (--before.uses == 0 && !before.stored.has_data())
        idle.emplace(before.row_bytes, before.buffer);
    }
  }
  take_picked(inputs_);
}

std::string Region::name() const {
  std::string text = "fused(";
  for (const Step& step : steps_) text.append(step.recipe->work.op).append(", ");
  return text.append(consumer_).append(")");
}

void Region::finish() const {
  for (const Step& step : steps_) {
    if (step.stored.has_data()) step.storage->fulfil(*step.stored.storage());
  }
}

int64_t Region::Source::offset_of(int64_t row) const {
  int64_t offset = 0;
  for (const Axis& axis : std::span(axes).first(axes.size() - 1)) {
    offset += row % axis.size * axis.stride;
    row /= axis.size;
  }
  return offset + row * axes.back().stride;
}

Region::Reader::Reader(const Region& region)
    : region_(region),
      on_(backend_for({})),
      buffers_({{region.buffer_bytes_}, DType::UInt8}, Place{}) {}

std::span<const Array> Region::Reader::read(const Tile& tile) {
  for (const Step& step : region_.steps_) {
    const std::span<const Array> inputs = load(step.inputs, tile);
    if (step.is_picked) continue;
    Spec spec{step.tile, step.recipe->spec.dtype};
    spec.shape[0] = tile.count * step.inputs.parts;
    step.recipe->work.kernel(on_, inputs,
                             borrowed(result_of(step, tile), spec, contiguous_strides(spec.shape)));
  }
  return load(region_.inputs_, tile);
}

std::span<const Array> Region::Reader::load(const Inputs& inputs, const Tile& tile) {
  loaded_.clear();
  for (const Source& source : inputs.sources) {
    const Array& array = source.array;
    if (source.kind == Source::Kind::Whole) {
      loaded_.push_back(borrowed(array.data(), array.spec(), array.strides()));
      continue;
    }
    std::byte* data = nullptr;
    if (source.kind == Source::Kind::Computed) {
      data = result_of(region_.steps_[source.step], tile);
    } else if (source.kind == Source::Kind::Sliced) {
      data = array.data() + source.offset_of(tile.first * inputs.parts) * array.item_size();
    } else {
      data = pick(source, inputs.parts, tile);
    }
    Spec spec = source.spec;
    if (!source.is_shared) spec.shape[0] = tile.count * inputs.parts;
    loaded_.push_back(borrowed(data, spec, source.strides));
  }
  return loaded_;
}

std::byte* Region::Reader::pick(const Source& source, int64_t parts, const Tile& tile) {
  offsets_.resize(static_cast<size_t>(tile.count * parts));
  int64_t* offset = offsets_.data();
  if (tile.picks != nullptr && parts == 1 && source.axes.size() == 1) {
    const int64_t stride = source.axes[0].stride;
    std::transform(tile.picks, tile.picks + tile.count, offset,
                   [=](int64_t row) { return row * stride; });
  } else {
    for (int64_t i = 0; i < tile.count; ++i) {
      const int64_t row = tile.picks != nullptr ? tile.picks[i] : tile.first + i;
      for (int64_t part = 0; part < parts; ++part) *offset++ = source.offset_of(row * parts + part);
    }
  }
  // A table in which a row starts at every element turns offsets into indices.
  const Array& array = source.array;
  Spec spec = source.spec;
  spec.shape[0] = source.offset_of(region_.rows_ * parts - 1) + 1;
  const Array table = borrowed(array.data(), spec, array.strides().replace(0, 1));
  spec.shape[0] = std::ssize(offsets_);
  const Array index =
      borrowed(reinterpret_cast<std::byte*>(offsets_.data()), {{spec.shape[0]}, DType::Int64}, {1});
  std::byte* const buffer = buffers_.data() + source.buffer;
  on_.gather(table, {"fused", 0, {&index, 1}}, borrowed(buffer, spec, source.strides));
  return buffer;
}

std::byte* Region::Reader::result_of(const Step& step, const Tile& tile) const {
  return step.stored.has_data() ? step.stored.data() + tile.first * step.row_bytes
                                : buffers_.data() + step.buffer;
}

}  // namespace umiak
