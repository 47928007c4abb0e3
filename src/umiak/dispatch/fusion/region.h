#pragma once

#include <string>
#include <vector>

#include "umiak/dispatch/fusion/recipe.h"

namespace umiak {

/// Some of a region's rows: `count` from `first` on, or those that `picks` names.
struct Tile {
  int64_t first = 0;
  int64_t count = 0;
  const int64_t* picks = nullptr;
};

/// The deferred ops behind the inputs of one consumer, planned so that any tile of those inputs can
/// be computed alone. What does not divide into the same rows is computed first, and then read.
class Region {
 public:
  enum class Order : uint8_t {
    /// Each row is read once, in tiles that keep within the last axis of the rows.
    Rising,
    Any,
  };

  /// The inputs' first axes have, or broadcast to, the shape `rows`.
  Region(const Work& consumer, std::vector<Array> inputs, const Shape& rows, int64_t tile_rows,
         Order order);

  /// Whether any op is left to compute in tiles.
  bool fuses() const { return !steps_.empty(); }

  /// "fused(embedding, multiply, sum)", for the profiler.
  std::string name() const;

  /// Once all tiles have been read, gives their values to the storages that will be needed again.
  void finish() const;

  class Reader;

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
  };

  /// Where the tiles of one input come from.
  struct Source {
    enum class Kind : uint8_t { Whole, Sliced, Picked, Computed };

    /// Where a row starts, in elements.
    int64_t offset_of(int64_t row) const;

    Kind kind = Kind::Whole;
    /// Has no data if it is computed.
    Array array;
    /// A tile, but for the size of its first axis. The other axes of the rows have size 1.
    Spec spec;
    Dims strides;
    /// Whether its one row stands for all.
    bool is_shared = false;
    /// The axes of the rows, merged where they can be, from the innermost.
    std::vector<Axis> axes;
    /// The step that computes it.
    size_t step = 0;
    /// Where in a reader's memory its rows are picked to, and what each of the region's takes.
    int64_t buffer = 0;
    int64_t row_bytes = 0;
  };

  /// The inputs of an op, which has `parts` rows of its own for each of the region's.
  struct Inputs {
    std::vector<Source> sources;
    int64_t parts = 1;
  };

  struct Step {
    std::shared_ptr<Storage> storage;
    std::shared_ptr<Recipe> recipe;
    Inputs inputs;
    Shape tile;
    int64_t row_bytes = 0;
    int64_t buffer = 0;
    /// The references to its storage from within the region.
    long uses = 0;
    /// Whether picking its input's rows is all that there is to do.
    bool is_picked = false;
    /// Has data if the values are stored.
    Array stored;
  };

  Inputs plan_inputs(const Work& work, std::vector<Array> arrays, const Shape& rows);
  Source plan_source(Array array, const Shape& rows);
  /// The position of the step that computes `view`'s storage, if its rows are the view's.
  std::optional<size_t> plan_step(const Array& view, const Axis& rows);
  bool is_needed_again(size_t position) const;
  void assign_buffers();

  std::string_view consumer_;
  int64_t rows_;
  /// The rows on the last of their axes.
  int64_t run_;
  int64_t tile_rows_;
  Order order_;
  /// Each comes after those that it reads.
  std::vector<Step> steps_;
  Inputs inputs_;
  int64_t buffer_bytes_ = 0;
};

/// One thread's memory for the tiles of a region.
class Region::Reader {
 public:
  explicit Reader(const Region& region);

  /// The consumer's inputs for a tile. They last until the next call.
  std::span<const Array> read(const Tile& tile);

 private:
  std::span<const Array> load(const Inputs& inputs, const Tile& tile);
  std::byte* pick(const Source& source, int64_t parts, const Tile& tile);
  std::byte* result_of(const Step& step, const Tile& tile) const;

  const Region& region_;
  const Backend& on_;
  Array buffers_;
  std::vector<int64_t> offsets_;
  std::vector<Array> loaded_;
};

/// `shape` with all that its first `axes` count on the first of them.
Shape tile_shape(const Shape& shape, int axes, int64_t count);

}  // namespace umiak
