#pragma once

// Where Paddle's releases differ in what an operator of one name does.

#include "umiak/graph/operator.h"

namespace umiak {

// As files number them.
inline constexpr int64_t kPaddle2 = 2'000'000;
inline constexpr int64_t kPaddle25 = 2'005'000;
inline constexpr int64_t kPaddle26 = 2'006'000;
inline constexpr int64_t kPaddle3 = 3'000'000;
inline constexpr int64_t kPaddle31 = 3'001'000;
inline constexpr int64_t kPaddle32 = 3'002'000;
inline constexpr int64_t kPaddle33 = 3'003'000;

/// An operator does as in Paddle 1.8 unless its attributes say otherwise. These flags make it do as
/// in a later release.
std::vector<std::string_view> flags_of_release(const OperatorDefinition& definition,
                                               int64_t release);

}  // namespace umiak
