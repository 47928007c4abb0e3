#include "umiak/kernels/cpu/linalg/openblas.h"

#include <dlfcn.h>

#include <string>
#include <utility>

#include "umiak/core/error.h"
#include "umiak/core/parallel.h"

namespace umiak::cpu {
namespace {

constexpr const char* kLibrary = "libopenblas.so.0";
constexpr Check kCheck{"OpenBLAS"};

void* open() {
  void* handle = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) kCheck.fail(ErrorKind::Runtime, dlerror(), "; install libopenblas0");
  return handle;
}

void* find(const std::string& name) {
  static void* const handle = open();
  void* symbol = dlsym(handle, name.c_str());
  if (symbol == nullptr) kCheck.fail(ErrorKind::Runtime, kLibrary, " has no ", name);
  return symbol;
}

char letter_of(DType dtype) {
  return "sdcz"[static_cast<int>(dtype) - static_cast<int>(DType::Float32)];
}

}  // namespace

Routine::Routine(DType dtype, std::string_view name)
    : symbol_(find(letter_of(dtype) + std::string(name) + '_')) {
  static const auto set_threads = reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"));
  set_threads(thread_count());
}

int Routine::narrow(int64_t size) {
  kCheck.value(std::in_range<int>(size), "needs sizes below 2^31, got ", size);
  return static_cast<int>(size);
}

}  // namespace umiak::cpu
