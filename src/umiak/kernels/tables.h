#pragma once

// The kernels of embedding tables.

#include <bit>
#include <memory>

#include "umiak/core/generator.h"
#include "umiak/core/selected_rows.h"
#include "umiak/kernels/optimizer.h"
#include "umiak/kernels/roster.h"

namespace umiak {

/// A new row is `center + scale * x`, where x is uniform in [-1, 1) or else standard normal, and
/// depends only on the seed and the id.
struct FirstRows {
  uint64_t seed = 0;
  double scale = 0.01;
  double center = 0;
  bool is_normal = false;

  /// The four values from column `4 * block` on.
  UMIAK_PORTABLE std::array<float, 4> values(int64_t id, int64_t block) const {
    const std::array<uint32_t, 4> words =
        RandomStream{seed, static_cast<uint64_t>(id)}.block(static_cast<uint64_t>(block));
    std::array<float, 4> x{};
    for (size_t k = 0; k < 4; ++k) x[k] = static_cast<float>(words[k] >> 8) * 0x1p-23F - 1;
    for (size_t k = 0; is_normal && k < 4; k += 2) {  // Box and Muller's transform
      const float radius = math::sqrt(-2 * math::log((1 - x[k]) / 2));
      const float angle = 3.14159265F * x[k + 1];
      x[k] = radius * math::cos(angle);
      x[k + 1] = radius * math::sin(angle);
    }
    for (float& value : x) value = value * static_cast<float>(scale) + static_cast<float>(center);
    return x;
  }
};

/// Rounds to one of the two nearest numbers of a 16-bit dtype, the nearer one the more often, so
/// that small steps add up on average. The choice follows from the key, the id, the value and its
/// column, and so does not depend on which row, rank or thread has the value.
struct StochasticRounding {
  uint32_t key = 0;

  constexpr StochasticRounding of(int64_t id) const { return {key ^ IndexEntry::tag_of(id)}; }

  UMIAK_PORTABLE float operator()(float value, uint32_t column, DType dtype) const {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t digits = dtype == DType::Float16 ? 10 : 7;
    const uint32_t least = dtype == DType::Float16 ? 113 : 9;
    const uint32_t exponent = bits >> 23 & 0xFFU;
    const uint32_t spacing = (exponent > least ? exponent : least) - digits;
    const float units = value * std::bit_cast<float>((254 - spacing) << 23);
    const float below = math::floor(units);
    uint32_t noise = (bits ^ key) * 0x9E3779B1U + column * 0x7FEB352DU;
    noise = (noise ^ noise >> 16) * 0x85EBCA6BU;
    noise = (noise ^ noise >> 13) * 0xC2B2AE35U;
    const float draw = static_cast<float>(static_cast<int32_t>(noise >> 8)) * 0x1p-24F;
    return (draw < units - below ? below + 1 : below) * std::bit_cast<float>(spacing << 23);
  }
};

/// The same for each row of a table.
struct RowRounding {
  StochasticRounding step;
  /// Each row's id, at any stride.
  Array ids;
};

/// Bag b is the table's `rows` from position `starts[b]` up to `starts[b + 1]`, each times its
/// weight if those have data. All are contiguous vectors, and weights have the compute dtype.
struct Bags {
  Array rows;
  Array starts;
  Array weights;

  int64_t size() const { return starts.size() - 1; }

  static constexpr bool is_sound(const int64_t* starts, int64_t bag, int64_t bags, int64_t ids) {
    return starts[bag] >= 0 && starts[bag] <= starts[bag + 1] && starts[bag + 1] <= ids &&
           (bag + 1 < bags || starts[bags] == ids);
  }

  [[noreturn]] static void refuse(const Check& check, int64_t ids) {
    check.fail(ErrorKind::Value,
               "the lengths of the bags must not be negative, and must add up to ",
               "the number of ids, ", ids);
  }
};

/// Matrices are contiguous, and lists of rows are those of a Roster.
struct TableKernels {
  /// `records` lie on the host, and have distinct ids.
  Kernel<std::unique_ptr<Roster>(const RosterSettings& settings, const Array& records)> make_roster{
      "make_roster"};

  // These three write some rows of `column`.
  Kernel<void(const Array& column, const IdRows& which, const FirstRows& how)> draw_rows{
      "draw_rows"};
  Kernel<void(const Array& column, const Array& rows, double value)> fill_rows{"fill_rows"};
  Kernel<void(const Array& column, const Array& rows, const Array& source)> copy_rows{"copy_rows"};

  /// Writes the sum of each bag, in the compute dtype. Throws if the starts are not sound.
  Kernel<void(const Array& table, const Bags& bags, const Array& out)> pool_bags{"pool_bags"};

  /// The table's gradient, given that of the sums. Row 0 gets none, though a GPU leaves it slots.
  Kernel<SelectedRows(const Array& grad, const Bags& bags, int64_t height)> pool_bags_grad{
      "pool_bags_grad"};
};

const TableKernels& table_kernels(Place place);

}  // namespace umiak
