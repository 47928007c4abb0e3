// A file of parameters is refused, or gives tensors whose elements are all there.

#include "umiak/formats/tensor_stream.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace umiak;
  for (const bool is_sparse : {false, true}) {
    try {
      for (const Tensor& x : read_tensor_streams({"tensors"}, {data, size}, {is_sparse})) {
        tensor_stream(x);
      }
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
