#include "umiak/dispatch/fusion/tiles.h"

#include <algorithm>

#include "umiak/core/parallel.h"

namespace umiak {
namespace {

using Form = Fusion::Form;

/// Rows that cannot be cut further may make a tile so many times as large as is best.
constexpr int64_t kMostOversize = 8;

/// With fewer rows in a tile, a Total's partial sums would be nearly as large as its input.
constexpr int64_t kLeastSummedRows = 8;

/// The tiles that are worth a thread.
constexpr int64_t kGrain = 2;

/// Rows, and the tiles that each stretch along their last axis is cut into.
struct Tiling {
  Shape rows;
  int64_t tile_rows;

  int64_t per_run() const { return (rows.back() + tile_rows - 1) / tile_rows; }
  int64_t count() const { return element_count(rows) / rows.back() * per_run(); }

  Tile operator[](int64_t index) const {
    const int64_t start = index % per_run() * tile_rows;
    return {index / per_run() * rows.back() + start, std::min(tile_rows, rows.back() - start)};
  }
};

/// Counts rows on the fewest axes that leave them no wider than a tile.
std::optional<Tiling> tiling_for(const Work& work, std::span<const Array> inputs,
                                 const Array& out) {
  const bool is_total = work.how.form == Form::Total;
  const Shape& shape = is_total ? inputs[0].shape() : out.shape();
  int64_t width = out.size();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!work.is_table(i)) width = std::max(width, inputs[i].size());
  }
  int axes = 0;
  while (axes < std::min(work.how.axes, shape.rank()) && width > fusion_sizes.tile) {
    width /= shape[axes++];
  }
  if (axes == 0 || width > kMostOversize * fusion_sizes.tile) return std::nullopt;
  const Tiling tiling{shape.slice(0, axes), grain_for(fusion_sizes.tile, width)};
  const bool pays =
      element_count(tiling.rows) > 1 &&
      (!is_total || tiling.count() * out.size() * kLeastSummedRows <= inputs[0].size());
  return pays ? std::optional(tiling) : std::nullopt;
}

/// `out` has the rows of the tiling, or for a Total a row for each tile.
void run_tiles(const Work& work, const Region& region, const Tiling& tiling, const Array& out) {
  const bool is_total = work.how.form == Form::Total;
  const int axes = is_total ? 1 : tiling.rows.rank();
  const int64_t row_bytes = out.byte_size() / element_count(out.shape().slice(0, axes));
  parallel_for(tiling.count(), kGrain, [&](int64_t begin, int64_t end) {
    Region::Reader reader(region);
    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiling[index];
      const Shape shape =
          is_total ? out.shape().erase(0) : tile_shape(out.shape(), axes, tile.count);
      work.kernel(backend_for({}), reader.read(tile),
                  {nullptr,
                   out.data() + (is_total ? index : tile.first) * row_bytes,
                   {shape, out.dtype()},
                   contiguous_strides(shape)});
    }
  });
}

}  // namespace

void run_in_tiles(const Work& work, std::vector<Array> inputs, const Array& out) {
  const bool may_fuse = std::ranges::any_of(inputs, &Array::is_deferred) && out.size() > 0;
  const std::optional<Tiling> tiling = may_fuse ? tiling_for(work, inputs, out) : std::nullopt;
  if (!tiling) return run_alone(work, std::move(inputs), out);
  const Region region(work, std::move(inputs), tiling->rows, tiling->tile_rows,
                      Region::Order::Rising);
  const Stopwatch timing(Event::Kind::Fused, Stopwatch::is_on() ? region.name() : "");
  if (work.how.form == Form::Total) {
    const Array partials({out.shape().insert(0, tiling->count()), out.dtype()}, Place{});
    run_tiles(work, region, *tiling, partials);
    backend_for({}).reduce(Reduction::Sum, partials, {0}, out);
  } else {
    run_tiles(work, region, *tiling, out);
  }
  region.finish();
}

DeferredRows::DeferredRows(std::string_view consumer, const Array& x, int axes) {
  const std::shared_ptr<Recipe> recipe = x.is_deferred() ? x.storage()->recipe() : nullptr;
  if (recipe == nullptr || !x.place().is_cpu() || recipe->cost != Recipe::Cost::Less ||
      !x.is_contiguous() || (x.dtype() != DType::Float32 && x.dtype() != DType::Float64)) {
    return;
  }
  const int64_t count = element_count(x.shape().slice(0, axes));
  const int64_t width = x.size() / count;
  if (count < 2 || width * x.item_size() < int64_t{kAlignment} || width > fusion_sizes.tile) return;

  const int64_t batch = std::max(fusion_sizes.tile / width, ComputedRows::kLeastBatch);
  const Region& region =
      region_.emplace(Work{consumer}, std::vector{x.strided({count, width}, {width, 1})},
                      Shape{count}, batch, Region::Order::Any);
  if (!region.fuses()) return;
  const auto open = [&region]() -> ComputedRows::Reader {
    return [reader = Region::Reader(region)](std::span<const int64_t> rows) mutable {
      return reader.read({0, std::ssize(rows), rows.data()})[0].data();
    };
  };
  rows_ = {x.spec(), batch, open};
  timing_.emplace(Event::Kind::Fused, Stopwatch::is_on() ? region.name() : "");
}

}  // namespace umiak
