#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace umiak {

/// For a scope, this thread and the kernels that it starts may take subnormal numbers for zero.
/// Weight decay leaves such numbers in trained weights, and Intel's cores take some hundred cycles
/// over each product with one.
class FlushSubnormals {
 public:
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

#ifdef __SSE__
  /// A thread that was started within such a scope begins by flushing, so `false` turns that off.
  explicit FlushSubnormals(bool wanted = true) : changes_(wanted != is_on()) {
    if (changes_) set(wanted);
  }
  ~FlushSubnormals() {
    if (changes_) set(!is_on());
  }
  static bool is_on() { return (_mm_getcsr() & kBits) != 0; }

 private:
  /// Flush to zero, and denormals are zero.
  static constexpr unsigned kBits = 0x8040;
  static void set(bool on) { _mm_setcsr((_mm_getcsr() & ~kBits) | (on ? kBits : 0)); }

  bool changes_;
#else
  explicit FlushSubnormals(bool /*wanted*/ = true) {}
  static bool is_on() { return false; }
#endif
};

}  // namespace umiak
