// A step is one product, and one kernel with a thread for each unit of each sequence.

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/walk.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {
namespace {

using element::sigmoid;

/// One unit's elements in several vectors that lie one after the other.
template <class T>
struct Slots {
  T* first;
  int64_t gap;

  constexpr T& operator[](int64_t slot) const { return first[slot * gap]; }

  template <class... Values>
  constexpr void put(Values... values) const {
    int slot = 0;
    (((*this)[slot++] = values), ...);
  }

  constexpr void clear(int64_t count) const {
    for (int64_t slot = 0; slot < count; ++slot) (*this)[slot] = 0;
  }
};

/// A contiguous array [steps, batch, vectors * units].
template <class T>
class Steps {
 public:
  Steps(const Array& x, int64_t units)
      : data_(pointer<T>(x)), batch_(x.shape(1)), width_(x.shape(2)), units_(units) {}

  constexpr Slots<T> at(int64_t step, int64_t sequence, int64_t unit) const {
    return {data_ + (step * batch_ + sequence) * width_ + unit, units_};
  }

 private:
  T* data_;
  int64_t batch_;
  int64_t width_;
  int64_t units_;
};

/// `state` has the hidden state, and then LSTM's memory.
template <class T>
UMIAK_DEVICE void advance(CellKind kind, Slots<T> drive, Slots<T> product, Slots<T> bias,
                          Slots<T> state, Slots<T> trace) {
  const auto feedback = [&](int gate) { return product[gate] + bias[gate]; };
  const auto sum = [&](int gate) { return drive[gate] + feedback(gate); };
  const T before = state[0];
  if (kind == CellKind::Lstm) {
    const T input = sigmoid(sum(0));
    const T forget = sigmoid(sum(1));
    const T candidate = math::tanh(sum(2));
    const T output = sigmoid(sum(3));
    const T kept = forget * state[1] + input * candidate;
    const T shown = math::tanh(kept);
    trace.put(before, input, forget, candidate, output, state[1], shown);
    state.put(output * shown, kept);
  } else if (kind == CellKind::Gru) {
    const T reset = sigmoid(sum(0));
    const T update = sigmoid(sum(1));
    const T echo = feedback(2);
    const T candidate = math::tanh(reset * echo + drive[2]);
    trace.put(before, reset, update, candidate, echo);
    state.put((before - candidate) * update + candidate);
  } else {
    const T total = sum(0);
    const T after = kind == CellKind::Tanh ? math::tanh(total) : total < 0 ? 0 : total;
    trace.put(before, after);
    state.put(after);
  }
}

/// The gradient of a step, but for the part that passes through the weight.
template <class T>
UMIAK_DEVICE void retreat(CellKind kind, Slots<T> trace, T out, Slots<T> state, Slots<T> drive,
                          Slots<T> feedback) {
  const auto sigmoid_slope = [](T y) { return y - y * y; };
  const auto tanh_slope = [](T y) { return 1 - y * y; };
  const T grad = state[0] + out;
  if (kind == CellKind::Lstm) {
    const T input = trace[1];
    const T forget = trace[2];
    const T candidate = trace[3];
    const T output = trace[4];
    const T shown = trace[6];
    const T kept = grad * output * tanh_slope(shown) + state[1];
    drive.put(kept * candidate * sigmoid_slope(input), kept * trace[5] * sigmoid_slope(forget),
              kept * input * tanh_slope(candidate), grad * shown * sigmoid_slope(output));
    state.put(T{0}, kept * forget);
  } else if (kind == CellKind::Gru) {
    const T reset = trace[1];
    const T update = trace[2];
    const T candidate = trace[3];
    const T to_candidate = (grad - grad * update) * tanh_slope(candidate);
    const T to_reset = to_candidate * trace[4] * sigmoid_slope(reset);
    const T to_update = grad * (trace[0] - candidate) * sigmoid_slope(update);
    drive.put(to_reset, to_update, to_candidate);
    feedback.put(to_reset, to_update, to_candidate * reset);
    state.put(grad * update);
  } else {
    const T after = trace[1];
    drive.put(kind == CellKind::Tanh ? grad * tanh_slope(after) : after > 0 ? grad : 0);
    state.put(T{0});
  }
}

template <class T>
void recur_as(Recurrence how, const Array& drive, const Array& weight, const Array& bias,
              const Array& lengths, const Array& state, const Array& out, const Array& trace) {
  const int64_t count = out.shape(0);
  const int64_t size = out.shape(1) * out.shape(2);
  const Divisor units(out.shape(2));
  const Array product = fresh(drive.shape().replace(0, 1), out.dtype());
  const Steps<T> drives(drive, units.value());
  const Steps<T> products(product, units.value());
  const Steps<T> traces(trace, units.value());
  const int64_t* length = pointer<int64_t>(lengths);
  T* biases = pointer<T>(bias);
  T* states = pointer<T>(state);
  T* outs = pointer<T>(out);
  for (int64_t done = 0; done < count; ++done) {
    const int64_t t = how.reverse ? count - 1 - done : done;
    kernels().gate_matmul(state.select(0, 0), weight.move_axis(0, 1), nullptr,
                          product.select(0, 0));
    launch(size, [=, traced = how.traced()] UMIAK_DEVICE(int64_t item) {
      const auto [n, unit] = units.divide(item);
      const bool is_live = t < length[n];
      if (is_live) {
        advance<T>(how.kind, drives.at(t, n, unit), products.at(0, n, unit),
                   {biases + unit, units.value()}, {states + item, size}, traces.at(t, n, unit));
      } else {
        traces.at(t, n, unit).clear(traced);
      }
      outs[t * size + item] = is_live ? states[item] : 0;
    });
  }
}

template <class T>
void recur_grad_as(Recurrence how, const Array& trace, const Array& weight, const Array& lengths,
                   const Array& out, const Array& state, const Array& drive,
                   const Array& feedback) {
  const int64_t count = out.shape(0);
  const int64_t size = out.shape(1) * out.shape(2);
  const Divisor units(out.shape(2));
  const Steps<T> traces(trace, units.value());
  const Steps<T> drives(drive, units.value());
  const Steps<T> feedbacks(feedback, units.value());
  const int64_t* length = pointer<int64_t>(lengths);
  const T* outs = pointer<T>(out);
  T* states = pointer<T>(state);
  const Array hidden = state.select(0, 0);
  for (int64_t done = 0; done < count; ++done) {
    const int64_t t = how.reverse ? done : count - 1 - done;
    launch(size, [=, gates = how.gates()] UMIAK_DEVICE(int64_t item) {
      const auto [n, unit] = units.divide(item);
      if (t < length[n]) {
        retreat<T>(how.kind, traces.at(t, n, unit), outs[t * size + item], {states + item, size},
                   drives.at(t, n, unit), feedbacks.at(t, n, unit));
      } else {
        drives.at(t, n, unit).clear(gates);
        feedbacks.at(t, n, unit).clear(gates);
      }
    });
    kernels().gate_matmul(feedback.select(0, t), weight, &hidden, hidden);
  }
}

void recur(Recurrence how, const Array& drive, const Array& weight, const Array& bias,
           const Array& lengths, const Array& state, const Array& out, const Array& trace) {
  const Backend& on = kernels();
  visit_real(out.dtype(), [&]<class T>() {
    recur_as<T>(how, on.contiguous(drive), on.contiguous(weight), on.contiguous(bias),
                on.contiguous(lengths), state, out, trace);
  });
}

void recur_grad(Recurrence how, const Array& trace, const Array& weight, const Array& lengths,
                const Array& out, const Array& state, const Array& drive, const Array& feedback) {
  const Backend& on = kernels();
  visit_real(out.dtype(), [&]<class T>() {
    recur_grad_as<T>(how, on.contiguous(trace), on.contiguous(weight), on.contiguous(lengths),
                     on.contiguous(out), state, drive, feedback);
  });
}

template <class T>
void open_gru_as(const Array& drive, const Array& hidden, const Array& gates) {
  const Divisor units(hidden.shape(1));
  const T* drives = pointer<T>(drive);
  const T* states = pointer<T>(hidden);
  T* sums = pointer<T>(gates);
  launch(hidden.size(), [=] UMIAK_DEVICE(int64_t item) {
    const int64_t h = units.value();
    const auto [n, unit] = units.divide(item);
    const Slots<const T> given{drives + 3 * n * h + unit, h};
    const Slots<T> own{sums + 2 * n * h + unit, h};
    own.put(sigmoid(own[0] + given[0]), sigmoid(own[1] + given[1]) * states[item]);
  });
}

template <class T>
void close_gru_as(const Array& drive, const Array& hidden, const Array& gates, bool keeps_old,
                  const Array& out) {
  const Divisor units(hidden.shape(1));
  const T* drives = pointer<T>(drive);
  const T* states = pointer<T>(hidden);
  const T* updates = pointer<T>(gates);
  T* outs = pointer<T>(out);
  launch(hidden.size(), [=] UMIAK_DEVICE(int64_t item) {
    const int64_t h = units.value();
    const auto [n, unit] = units.divide(item);
    const T candidate = math::tanh(outs[item] + drives[(3 * n + 2) * h + unit]);
    const T from = keeps_old ? candidate : states[item];
    const T to = keeps_old ? states[item] : candidate;
    outs[item] = from + updates[2 * n * h + unit] * (to - from);
  });
}

void open_gru(const Array& drive, const Array& hidden, const Array& gates) {
  visit_real(gates.dtype(), [&]<class T>() { open_gru_as<T>(drive, hidden, gates); });
}

void close_gru(const Array& drive, const Array& hidden, const Array& gates, bool keeps_old,
               const Array& out) {
  visit_real(out.dtype(),
             [&]<class T>() { close_gru_as<T>(drive, hidden, gates, keeps_old, out); });
}

}  // namespace

void install(RecurrentKernels& table) {
  table.recur.function = recur;
  table.recur_grad.function = recur_grad;
  table.open_gru.function = open_gru;
  table.close_gru.function = close_gru;
}

}  // namespace umiak::cuda
