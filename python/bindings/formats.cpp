#include "bindings/api.h"
#include "bindings/scope.h"
#include "umiak/formats/tensor_stream.h"

namespace umiak::python {
namespace {

const Family kFormats([](Api& api) {
  api.internal(
      "read_tensor_streams(subject, data)",
      "Returns the LoDTensors that the bytes hold. An error begins with `subject`.",
      [](const std::string& subject, nb::handle data) -> nb::object {
        const auto bytes = nb::cast<nb::bytes>(data);
        nb::list tensors;
        for (const Tensor& tensor : read_tensor_streams({subject}, {bytes.c_str(), bytes.size()})) {
          const auto cell = std::make_shared<Cell>();
          cell->write(tensor);
          tensors.append(wrap_cell(cell));
        }
        return tensors;
      });
});

}  // namespace
}  // namespace umiak::python
