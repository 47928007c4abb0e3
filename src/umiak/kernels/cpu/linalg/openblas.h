#pragma once

// OpenBLAS, which is loaded on first use, because it starts threads of its own.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "umiak/core/dtype.h"

namespace umiak::cpu {

/// A Fortran routine of BLAS or LAPACK, which runs on up to `thread_count()` threads.
class Routine {
 public:
  /// `name` lacks the first letter, which the dtype gives.
  Routine(DType dtype, std::string_view name);

  /// Takes arrays as pointers, and `int`s and `char`s as they are. Fortran wants the addresses of
  /// those, and after all arguments the length of each text; no routine here has more than four.
  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    const auto address = []<class T>(T& argument) -> const void* {
      if constexpr (std::is_pointer_v<T>) {
        return argument;
      } else {
        static_assert(std::is_same_v<T, int> || std::is_same_v<T, char>);
        return &argument;
      }
    };
    using Function = void(decltype(address(arguments))..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function*>(symbol_)(address(arguments)..., 1, 1, 1, 1);
  }

  /// Throws unless the size fits a routine's integer.
  static int narrow(int64_t size);

 private:
  void* symbol_;
};

}  // namespace umiak::cpu
