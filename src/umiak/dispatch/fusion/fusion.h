#pragma once

// Fusion spares memory the values between ops. A large result is *deferred*: its storage gets a
// recipe and no memory. Whoever needs the values computes them, and with them the deferred values
// that they come from, a tile of rows at a time, by the ops' own kernels. See docs/fusion.md.

#include <atomic>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "umiak/kernels/backend.h"

namespace umiak {

class Tensor;

/// How an op's work divides into rows, which are the positions on its first few axes.
struct Fusion {
  enum class Form : uint8_t {
    /// It does not divide.
    None,
    /// Each element comes from the inputs' at that position, to which they broadcast.
    Map,
    /// A Map that only copies its input.
    Copy,
    /// Each position of the index picks a row of the table.
    Lookup,
    /// Each row of the result comes from that row of the input, which has the same shape.
    Rowwise,
    /// Each row of the result comes from that row of each input. It runs at once.
    Fold,
    /// The result is the sum of what the op makes of any parts of the rows. It runs at once.
    Total,
  };

  Form form = Form::None;
  /// How many of the first axes may count rows.
  int axes = kMaxRank;
  /// Which of a Lookup's two inputs is the table.
  size_t table = 0;
  /// Whether it has so much arithmetic that it is not worth doing twice.
  bool is_costly = false;
};

/// An op's `run`, which must do for some rows what it does for all.
using TileKernel = std::function<void(const Backend&, std::span<const Array>, const Array& out)>;

/// Whether static functions and programs turn fusion on.
inline std::atomic<bool> fusion_is_enabled = true;

/// Turns fusion on or off for this thread until the end of the scope. Where it is off, an op still
/// fuses with an input that is deferred.
class FusionGuard {
 public:
  explicit FusionGuard(bool on) : before_(std::exchange(is_on(), on)) {}
  FusionGuard(const FusionGuard&) = delete;
  FusionGuard& operator=(const FusionGuard&) = delete;
  ~FusionGuard() { is_on() = before_; }

  static bool& is_on() {
    constinit thread_local bool on = false;
    return on;
  }

 private:
  bool before_;
};

/// Whether `fuse` may have something to do for a result of this spec.
bool is_worth_fusing(const Spec& result, std::span<const Tensor* const> inputs);

/// The op's result, deferred or computed; or an array without data if it had better run alone.
Array fuse(std::string_view op, const Fusion& how, TileKernel kernel,
           std::span<const Tensor* const> inputs, const Spec& result);

/// `x` with its values in memory.
Array evaluated(Array x);

/// What `on.reshape` gives, for an `x` that may be deferred. A copy may be deferred too.
Array reshaped(const Backend& on, const Array& x, const Shape& shape);

}  // namespace umiak
