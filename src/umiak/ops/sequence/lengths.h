#pragma once

#include "umiak/ops/sequence/ragged.h"

namespace umiak {

/// The lengths of a padded batch's sequences, each of which must lie in a closed range.
inline Positions read_lengths(const Check& check, const Tensor& tensor, std::string_view whose,
                              int64_t least, int64_t most) {
  Positions lengths = read_integers(check, tensor);
  for (const int64_t length : lengths) {
    check.value(length >= least && length <= most, whose, " length must be from ", least, " to ",
                most, ", got ", length);
  }
  return lengths;
}

}  // namespace umiak
