#pragma once

#include <string_view>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The products and sums that an equation such as "bij,bjk->bik" states, with a letter for each
/// axis. "..." stands for the remaining axes, and sizes of 1 broadcast. Without "->", the result
/// has those remaining axes, then the letters that occur once, in order of their codes.
Tensor einsum(std::string_view equation, TensorList operands);

}  // namespace umiak
