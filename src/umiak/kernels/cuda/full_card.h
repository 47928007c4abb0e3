#pragma once

// A library's handles, plans and code lie outside the pool, and one that lacks room for them may
// give any status. So its failure is put down to memory whenever the card is nearly full.

#include "umiak/core/error.h"
#include "umiak/kernels/cuda/driver.h"

namespace umiak::cuda {

bool is_card_full();

[[noreturn]] inline void throw_from(std::string_view library, std::string_view what) {
  if (is_card_full()) Check{library}.fail(ErrorKind::Memory, "the GPU has no memory left: ", what);
  Check{library}.fail(ErrorKind::Runtime, what);
}

/// Makes the call, and again if the pool can give back room that it may have lacked.
template <class Call>
auto status_of(const Call& call) {
  const auto status = call();
  if (static_cast<int>(status) == 0 || !is_card_full()) return status;
  driver::release_cache();
  return call();
}

}  // namespace umiak::cuda
