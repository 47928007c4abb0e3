// A program's file, in protobuf or JSON, is imported or refused.

#include "umiak/formats/model.h"
#include "umiak/formats/quantized_parameters.h"
#include "umiak/named_ops/operators.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace umiak;
  register_builtin_operators();
  const Check check{"program"};
  try {
    ProgramDescription description = parse_program(check, {data, size});
    const QuantizedParameters quantized(description);
    import_model(check, description);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
