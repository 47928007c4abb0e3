#include "umiak/dispatch/fusion/fusion.h"

#include <algorithm>

#include "umiak/dispatch/fusion/recipe.h"
#include "umiak/dispatch/fusion/streams.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {
namespace {

using Form = Fusion::Form;

/// Whether a kernel that sees all of `x` reads it better than tiles of rows can.
bool runs_across_rows(const Array& x) {
  int axis = x.rank() - 1;
  while (axis >= 0 && x.shape(axis) == 1) --axis;
  return axis > 0 && x.stride(axis) * x.item_size() >= int64_t{kAlignment};
}

bool runs_backwards(const Array& x) {
  return std::ranges::any_of(x.strides(), [](int64_t stride) { return stride < 0; });
}

Array with_rank(const Array& x, int rank) {
  const int added = rank - x.rank();
  return x.strided(x.shape().splice(0, 0, Dims::filled(added, 1)),
                   x.strides().splice(0, 0, Dims::filled(added, 0)));
}

/// Raises what the lookup would, by one in a table without columns.
void check_indices(const Work& work, std::vector<Array> inputs) {
  Array& table = inputs[work.how.table];
  table = table.strided({table.shape(0), 0}, {0, 0});
  const Shape& picks = inputs[1 - work.how.table].shape();
  const Place place = table.place();
  work.kernel(backend_for(place), inputs, {{picks.insert(picks.rank(), 0), table.dtype()}, place});
}

/// Whether the result can wait. Errors cannot, and only integers have any.
bool can_wait(const Spec& result) {
  return element_count(result.shape) >= fusion_sizes.least &&
         (is_floating(result.dtype) || result.dtype == DType::Bool);
}

/// Another library may write to its memory unseen. Returns whether the inputs are safe from that,
/// once the small ones have been copied.
bool secure(std::span<Array> inputs, const Spec& result) {
  const auto is_external = [](const Array& x) { return x.storage()->is_external(); };
  for (Array& input : inputs) {
    if (is_external(input) && 4 * input.size() <= element_count(result.shape)) {
      input = backend_for(input.place()).copy_of(input);
    }
  }
  return std::ranges::none_of(inputs, is_external);
}

/// A result must follow a hidden layout, and a GPU's lookup in an empty table has yet to raise.
bool fuses_on_gpu(const Tensor* x) {
  return x->place().is_gpu() && !x->has_hidden_layout() && !is_complex(x->dtype()) && x->size() > 0;
}

int64_t bytes_behind(const Array& x) { return static_cast<int64_t>(x.storage()->size()); }

/// What an input keeps alive, unless it is a parameter or a view of one.
int64_t bytes_behind(const Tensor& x) {
  const Tensor base = x.base();
  return base.is_leaf() && base.needs_gradient() ? 0 : bytes_behind(x.stored());
}

Array fuse_arrays(Work work, std::vector<Array> inputs, const Spec& result, Footprint held) {
  const Form form = work.how.form;
  const Place place = inputs[0].place();
  if (form == Form::None || std::ranges::any_of(inputs, runs_backwards)) return {};
  if (form == Form::Lookup) {
    for (Array& input : inputs) input = evaluated(std::move(input));
    if (!can_wait(result) || !secure(inputs, result)) return {};
    check_indices(work, inputs);
    return defer(std::move(work), std::move(inputs), result, held);
  }
  const bool is_map = form == Form::Map || form == Form::Copy;
  if (is_map) {
    if (std::ranges::any_of(inputs, runs_across_rows)) return {};
    for (Array& input : inputs) input = with_rank(input, result.shape.rank());
  }
  const bool has_rows = is_map || (form == Form::Rowwise && work.how.axes > 0 && place.is_cpu());
  if (has_rows && can_wait(result) && secure(inputs, result)) {
    return defer(std::move(work), std::move(inputs), result, held);
  }
  if (std::ranges::none_of(inputs, &Array::is_deferred)) return {};
  // A GPU's kernels end in a deferred op or a sum.
  if (place.is_gpu() && form != Form::Fold && form != Form::Total) return {};
  Array out(result, place);
  run_fused(work, std::move(inputs), out);
  return out;
}

}  // namespace

bool is_worth_fusing(const Spec& result, std::span<const Tensor* const> inputs) {
  const auto is_on_cpu = [](const Tensor* x) { return x->place().is_cpu(); };
  return (std::ranges::any_of(inputs, &Tensor::is_deferred) ||
          (FusionGuard::is_on() && can_wait(result))) &&
         (std::ranges::all_of(inputs, is_on_cpu) ||
          (std::ranges::all_of(inputs, fuses_on_gpu) && gpu_can_defer()));
}

Array fuse(std::string_view op, const Fusion& how, TileKernel kernel,
           std::span<const Tensor* const> inputs, const Spec& result) {
  Work work{op, how, std::move(kernel)};
  std::vector<Array> arrays;
  Footprint held;
  for (const Tensor* input : inputs) {
    if (work.is_table(arrays.size())) {
      held.tables += bytes_behind(*input);
    } else if (!input->is_deferred()) {
      held.operands += bytes_behind(*input);
    }
    arrays.emplace_back(input->stored()).attach();
  }
  return fuse_arrays(std::move(work), std::move(arrays), result, held);
}

Array reshaped(const Backend& on, const Array& x, const Shape& shape) {
  if (std::optional<Array> view = x.reshape(shape)) return *std::move(view);
  const auto kernel = [](const Backend& by, std::span<const Array> in, const Array& out) {
    by.copy(in[0], out);
  };
  // The gradient of a sum reaches a lookup as a broadcast, which need never be written out.
  Array copy;
  if (x.place().is_cpu() && (x.is_deferred() || (FusionGuard::is_on() && x.repeats_elements()))) {
    copy = fuse_arrays({"reshape", {Form::Copy}, kernel}, {x}, x.spec(),
                       {x.is_deferred() ? 0 : bytes_behind(x)});
  }
  if (!copy.has_data()) copy = on.copy_of(evaluated(x));
  return copy.strided(shape, contiguous_strides(shape));
}

}  // namespace umiak
