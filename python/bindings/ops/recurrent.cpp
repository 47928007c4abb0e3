#include "umiak/ops/sequence/recurrent.h"

#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

CellKind kind_of(const std::string& mode) {
  if (mode == "LSTM") return CellKind::Lstm;
  if (mode == "GRU") return CellKind::Gru;
  Check{"rnn"}.value(mode == "RNN_TANH" || mode == "RNN_RELU", "there is no mode '", mode, "'");
  return mode == "RNN_TANH" ? CellKind::Tanh : CellKind::Relu;
}

const Family kRecurrent([](Api& api) {
  api.internal(
      "rnn(x, weights, initial, lengths, mode, reverse, time_major)",
      "Runs one cell over sequences. Returns its outputs, and then each of its last states.",
      [](const Tensor& x, const Tensors& weights, const Tensors& initial,
         const std::optional<Tensor>& lengths, const std::string& mode, bool reverse,
         bool time_major) {
        return rnn(x, weights, initial, lengths.value_or(Tensor()),
                   {{kind_of(mode), reverse}, time_major});
      });
});

}  // namespace
}  // namespace umiak::python
